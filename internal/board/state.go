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

func stateOf(version uint64, o traffic.Overview, err error) state {
	s := state{Folder: o.Folder, Version: strconv.FormatUint(version, 36), Lanes: o.JSON()}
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

// slowSurvey is how long the first screen waits for the asks. Only the first
// look at a very large inbox takes longer.
const slowSurvey = 100 * time.Millisecond

// events streams the state, whenever it differs from the last.
func (b *Board) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	send := func(s state) error {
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
		if err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	var known titles
	_ = traffic.Changes(r.Context(), b.human.Folder, func(version uint64) error { // it fails only if the page has gone
		looked := make(chan state, 1)
		go func() {
			overview, err := traffic.Look(b.human.Settings)
			s := stateOf(version, overview, err)
			s.Senders, s.Work = b.senders.in(b.human.Folder), workIn(overview.Survey.Debts)
			known = known.give(b.human.Folder, s.Work)
			looked <- s
		}()
		if last == nil {
			select {
			case s := <-looked:
				return send(s)
			case <-time.After(slowSurvey):
				roster, err := mailbox.Roster(b.human.Folder)
				s := stateOf(version, traffic.Overview{Folder: b.human.Folder, Roster: roster}, err)
				s.Partial = true
				_ = send(s) // the next one fails too
			}
		}
		return send(<-looked)
	})
}
