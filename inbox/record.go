package inbox

import (
	"encoding/json/v2"
	"os"
	"time"

	"sidedoor/allowlist"
	"sidedoor/sanitize"
)

// A Happening is what an Event tells of.
type Happening string

// What can happen to the lines between two offsets.
const (
	WasRead      Happening = "read"      // and those that Allow does not admit were blocked
	WasForwarded Happening = "forwarded" // by a bridge
	WasRefused   Happening = "refused"   // by a bridge: the lines of the senders in Allow
	WasPutBack   Happening = "put-back"  // they are unread again
)

// An Event is one line of a lane's record. The read journal sums the events up,
// so that finding unread mail never takes the record.
type Event struct {
	At      time.Time      `json:"at"`
	What    Happening      `json:"what"`
	Edition int            `json:"edition,omitzero"`
	From    int64          `json:"from"`
	To      int64          `json:"to"`
	Allow   allowlist.List `json:"allow,omitzero"`
	Why     string         `json:"why,omitzero"`
	// Undoes is the time of the read that was put back.
	Undoes time.Time `json:"undoes,omitzero"`
	// Reach is the furthest To so far, by which a search knows where to stop.
	Reach int64 `json:"reach"`
}

func (b Box) record() Box { return Box{Folder: b.Folder, Lane: b.Lane, Path: b.path(kindRecord)} }

// Note adds events to the record. Hold LockRecord for it. Only a refusal is
// synced: of the others, the read journal keeps all but the time.
func (b Box) Note(events ...Event) error {
	var lines []byte
	d := unsynced
	for _, event := range events {
		line, err := json.Marshal(event, sanitize.Lenient)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
		if event.What == WasRefused {
			d = synced
		}
	}
	record := b.record()
	file, _, err := b.Folder.open(record.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = record.writeOnNewLine(file, lines, false); err == nil && d == synced {
		err = file.Sync()
	}
	return explain(err)
}

// Events shows visit, oldest first, the events of an edition that can concern
// the lines from an offset on. Its cost does not depend on the events before.
func (b Box) Events(edition int, offset int64, visit func(Event)) error {
	file, err := b.record().Open()
	if err != nil {
		return err
	}
	defer file.Close()
	from, err := file.Rewind(1, func(line Line) bool {
		event, ok := parseEvent(line)
		return ok && (event.Edition < edition || event.Edition == edition && event.Reach <= offset)
	})
	if err == nil {
		_, err = file.Scan(from, func(line Line) bool {
			if event, ok := parseEvent(line); ok && event.Edition == edition {
				visit(event)
			}
			return true
		})
	}
	return err
}

// parseEvent reports false for what a crash left half written.
func parseEvent(line Line) (event Event, ok bool) {
	err := json.Unmarshal(line.Text, &event)
	return event, err == nil
}
