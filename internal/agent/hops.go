package agent

import "time"

const (
	// workPause counts as work, where the host does not tell of any.
	workPause = 30 * time.Second
	// longPause does so on every host. An orchestrator that only relays never
	// works, and one chatty exchange must not count against it for ever.
	longPause = 10 * time.Minute
)

// Hops is the highest count among the mail that an agent has taken in since it last did work.
type Hops struct {
	Highest int       `json:"highest"`
	At      time.Time `json:"at"`
}

func (h *Hops) took(highest int, now time.Time) {
	if highest == fromPerson {
		*h = Hops{}
	} else if highest > 0 && highest >= h.within(longPause, now) {
		*h = Hops{highest, now}
	}
}

func (h Hops) within(pause time.Duration, now time.Time) int {
	if now.Sub(h.At) >= pause {
		return 0
	}
	return h.Highest
}
