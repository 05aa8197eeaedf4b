package board

import (
	"bytes"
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
	Alerts  []alert            `json:"alerts"`
	Error   string             `json:"error,omitzero"`
}

type alert struct {
	traffic.Alert
	Key string `json:"key"`
	Ask string `json:"ask,omitzero"`
}

// slowSurvey is how long the first screen waits for the asks. Only the first
// look at a very large inbox takes longer.
const slowSurvey = 100 * time.Millisecond

// events streams the state, whenever it differs from the last.
func (b *Board) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	send := func(version uint64, o traffic.Overview, err error) error {
		s := state{Folder: o.Folder, Version: strconv.FormatUint(version, 36), Lanes: o.JSON()}
		for _, a := range o.Alerts() {
			s.Alerts = append(s.Alerts, alert{a, a.Key, a.Ask})
		}
		if err != nil {
			s.Error = err.Error()
		}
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
	_ = traffic.Changes(r.Context(), b.human.Folder, func(version uint64) error { // it fails only if the page has gone
		var overview traffic.Overview
		looked := make(chan error, 1)
		go func() {
			var err error
			overview, err = traffic.Look(b.human.Settings)
			looked <- err
		}()
		if last == nil {
			select {
			case err := <-looked:
				return send(version, overview, err)
			case <-time.After(slowSurvey):
				roster, err := mailbox.Roster(b.human.Folder)
				_ = send(version, traffic.Overview{Folder: b.human.Folder, Roster: roster}, err) // the next one fails too
			}
		}
		err := <-looked
		return send(version, overview, err)
	})
}
