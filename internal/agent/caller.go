package agent

import (
	"slices"
	"time"
)

// callTime is how far apart a call and its report may be, if no id ties them together.
const callTime = 2 * time.Second

// Stranger stands for a caller who is in doubt, so that the mail stays unread.
const Stranger = "stranger"

// A Caller is the conversation that a tool call comes from.
type Caller struct {
	Guest bool
	Name  string // tells apart the conversations that share one server
}

// Claim returns who has made a call of check_inbox, if a hook or plugin has told
// of it. With no id, the call is taken for the oldest that is told of.
func (a *Agent) Claim(id string) (by string, found bool) {
	_, _ = a.visit(func(v *visit) { by, found = v.claim(id, time.Now()) }) // unsaved, it lapses
	return by, found
}

// AwaitClaim is Claim for a call with no id, whose report may come after it.
func (a *Agent) AwaitClaim() string {
	for start := time.Now(); time.Since(start) < callTime/2; time.Sleep(5 * time.Millisecond) {
		if by, found := a.Claim(""); found {
			return by
		}
	}
	return Stranger
}

func (s *State) claim(id string, now time.Time) (by string, found bool) {
	calls := slices.DeleteFunc(slices.Clone(s.Calls), func(c Call) bool { return c.ID == "" && now.Sub(c.At) > callTime })
	at := slices.IndexFunc(calls, func(c Call) bool { return c.ID == id })
	if at < 0 {
		return "", false
	}
	if id == "" && slices.ContainsFunc(calls, func(c Call) bool { return c.By != calls[at].By }) { // they may come in any order
		for i := range calls {
			calls[i].By = Stranger
		}
	}
	by = calls[at].By
	s.Calls = slices.Delete(calls, at, at+1)
	return by, true
}
