package store

import (
	"encoding/json/v2"
	"slices"
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// An EventKind is what an Event tells of.
type EventKind string

// What can happen to the lines between two offsets.
const (
	WasRead      EventKind = "read"      // and those that Allow does not admit were blocked
	WasPutBack   EventKind = "put-back"  // they are unread again
	WasForwarded EventKind = "forwarded" // by a bridge
	WasRefused   EventKind = "refused"   // by a bridge: the lines of the senders in Allow
	WasClosed    EventKind = "closed"    // the line is an ask
)

// An Event is one line of a lane's record. The read journal sums the reads up,
// so that finding unread mail never takes the record.
type Event struct {
	At      time.Time      `json:"at"`
	What    EventKind      `json:"what"`
	Edition int            `json:"edition,omitzero"`
	From    int64          `json:"from"`
	To      int64          `json:"to"`
	Allow   allowlist.List `json:"allow,omitzero"`
	Why     string         `json:"why,omitzero"`
	Closing
	// Undoes is the time of the read that was put back.
	Undoes time.Time `json:"undoes,omitzero"`
	// Reach is the furthest To so far, by which a search knows where to stop.
	Reach int64 `json:"reach"`
}

// A Closing says how an ask has ended.
type Closing struct {
	Ask     Key    `json:"ask,omitzero"`
	Outcome string `json:"outcome,omitzero"` // answered, declined or withdrawn
	// By is the answer, and Lane where it went. Of an ask that was withdrawn, Lane is who holds it now, if anyone does.
	By   Key        `json:"by,omitzero"`
	Lane inbox.Name `json:"lane,omitzero"`
	// ReplyTo is that of an answer which has no time and crosses a bridge. Its key is another over there.
	ReplyTo string `json:"reply_to,omitzero"`
}

// A Key tells one message from all others, though a script may use its id again.
// It is the sender, the time or else the position, and the id, with a space between them.
type Key string

// Record returns the file of events. Add to it only inside an Update of the read journal.
func (b Box) Record() Record {
	return Record{inbox.Box{Folder: b.Folder, Lane: b.Lane, Path: b.path(recordFile)}}
}

// A Record is what has happened to an inbox's lines, in order.
type Record struct{ box inbox.Box }

// Add adds events. It syncs those of which the read journal knows nothing.
func (r Record) Add(events []Event) error {
	var lines []byte
	write := r.box.AppendUnsynced
	for _, event := range events {
		line, err := json.Marshal(event, sanitize.Lenient)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
		if event.What == WasRefused || event.What == WasClosed {
			write = r.box.Append
		}
	}
	if lines == nil {
		return nil
	}
	return write(lines)
}

// From returns, oldest first, the events of an edition that can concern the lines
// from an offset on. Its cost does not depend on the events before.
func (r Record) From(edition int, offset int64) (events []Event, err error) {
	file, err := r.box.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = file.Backward(func(line inbox.Line) bool {
		var event Event
		if json.Unmarshal(line.Text, &event) != nil || event.Edition > edition { // a crash can leave half a line
			return true
		}
		if event.Edition < edition || event.Reach <= offset {
			return false
		}
		events = append(events, event)
		return true
	})
	slices.Reverse(events)
	return events, err
}

// LastClosing returns the latest that matches, among those whose line may hold a word.
func (r Record) LastClosing(word string, matches func(Closing) bool) (c Closing, found bool) {
	file, err := r.box.Open()
	if err != nil {
		return c, false
	}
	defer file.Close()
	_, _ = file.Backward(func(line inbox.Line) bool { // what cannot be read is not found
		c, found = closingIn(line, word)
		found = found && matches(c)
		return !found
	})
	return c, found
}

func closingIn(line inbox.Line, word string) (c Closing, ok bool) {
	ok = line.MaySay("outcome") && line.MaySay(word) && json.Unmarshal(line.Text, &c) == nil && c.Ask != ""
	return c, ok
}

// Closings shows visit those after a cursor whose line may hold a word, and returns the end.
func (r Record) Closings(from inbox.Cursor, word string, visit func(Closing)) (inbox.Cursor, error) {
	file, err := r.box.Open()
	if err != nil {
		return from, err
	}
	defer file.Close()
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		if c, ok := closingIn(line, word); ok {
			visit(c)
		}
		return true
	})
	return stop.Cursor, err
}
