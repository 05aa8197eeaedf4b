package board

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/traffic"
	"sidedoor/sanitize"
)

// A state is all that the page shows but the messages. It fetches those when Version changes.
type state struct {
	Folder  inbox.Folder       `json:"folder"`
	Version string             `json:"version"`
	Lanes   []traffic.LaneJSON `json:"lanes"`
	Senders []inbox.Name       `json:"senders"`
	Alerts  []alert            `json:"alerts"`
	Work    []work             `json:"work"`
	Error   string             `json:"error,omitzero"`
	// Partial is set while the asks are still being looked up.
	Partial bool `json:"partial,omitzero"`
}

type alert struct {
	traffic.Alert
	Key string `json:"key"`
	Ask *ref   `json:"ask,omitzero"`
}

// slowSurvey is how long the first screen waits for the asks. Only the first
// look at a very large inbox takes longer.
const slowSurvey = 100 * time.Millisecond

// events streams the state, whenever it differs from the last.
func (b *Board) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	send := func(s state, version uint64) error {
		s.Folder, s.Version = b.human.Folder, strconv.FormatUint(version, 36)
		data, err := json.Marshal(s, sanitize.Lenient)
		if err != nil {
			return err
		}
		if bytes.Equal(data, last) {
			_, err = fmt.Fprint(w, "event: beat\ndata:\n\n") // by which the page knows that we are there
		} else {
			_, err = fmt.Fprintf(w, "retry: 500\ndata: %s\n\n", data)
		}
		last = data
		return cmp.Or(err, http.NewResponseController(w).Flush())
	}
	seen := newSenders()
	_ = traffic.Changes(r.Context(), b.human.Folder, func(version uint64) error { // it fails only if the page has gone
		looked := make(chan state, 1)
		go func() { looked <- b.look(seen) }()
		if last == nil {
			select {
			case s := <-looked:
				return send(s, version)
			case <-time.After(slowSurvey):
				roster, _ := mailbox.Roster(b.human.Folder) // the next state has any error
				_ = send(state{Lanes: traffic.Overview{Folder: b.human.Folder, Roster: roster}.JSON(), Partial: true}, version)
			}
		}
		return send(<-looked, version)
	})
}

func (b *Board) look(seen senders) state {
	o, err := traffic.Look(b.human.Settings)
	s := state{Lanes: o.JSON(), Senders: seen.in(o.Folder), Work: workIn(o.Folder, o.Survey.Debts)}
	for _, a := range o.Alerts() {
		a.Text = cmp.Or(a.Brief, a.Text)
		shown := alert{Alert: a, Key: a.Key}
		if a.Ask != nil {
			shown.Ask = new(refToAsk(a.Ask))
		}
		s.Alerts = append(s.Alerts, shown)
	}
	if err != nil {
		s.Error = err.Error()
	}
	return s
}
