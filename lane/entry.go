package lane

import (
	"errors"
	"slices"

	"sidedoor/inbox"
)

// A Fate says how far a line has come.
type Fate string

// The fates of a line.
const (
	Waiting   Fate = "waiting" // stored, and no more
	Rung      Fate = "rung"    // pushed to a host, which may have dropped it
	Read      Fate = "read"
	Forwarded Fate = "forwarded" // by a bridge, to the lane's own machine
	Blocked   Fate = "blocked"   // by the allowlist
	Skipped   Fate = "skipped"   // oversized, not text, or refused by a bridge
)

// An Entry is one line of the traffic between lanes.
type Entry struct {
	Lane   inbox.Name // whose inbox holds it
	Offset int64
	Fate   Fate
	Sender string // as Sender gives it
	// Message holds only the time of a blocked line: an agent can run any
	// command, and must not come by that text here.
	Message inbox.Message
	Fault   error // why a line was skipped
}

// fates holds what decides the fate of each of a lane's lines.
type fates struct {
	view
	read, rung int64
}

func (v view) fates(file *inbox.File) (fates, error) {
	place, err := v.readPlace()
	if err != nil {
		return fates{}, err
	}
	rung, _, _ := v.RungJournal().Load() // a ringer that cannot load it has rung nothing either
	if rung, err = file.Fit(rung); err != nil {
		return fates{}, err
	}
	read, err := file.Fit(place.cursor)
	return fates{v, read.Offset, rung.Offset}, err
}

func (f fates) entries(lines []inbox.Line) []Entry {
	entries := make([]Entry, len(lines))
	for i, line := range lines {
		message := inbox.Parse(line.Text)
		e := Entry{Lane: f.Lane, Offset: line.Offset, Sender: Sender(message), Message: message}
		switch {
		case line.Fault != nil:
			e.Fate, e.Fault = Skipped, line.Fault
		case !f.gate.Admits(message.From()):
			if e.Fate, e.Message = Blocked, (inbox.Message{}); !message.Time().IsZero() {
				e.Message.TS = message.TS
			}
		case f.remote() != nil && slices.Contains(f.remote().Refused, e.Sender):
			e.Fate, e.Fault = Skipped, errors.New("NATS does not let this machine send as that lane; permit it, and send the message again")
		case line.Offset < f.read && f.remote() != nil:
			e.Fate = Forwarded
		case line.Offset < f.read:
			e.Fate = Read
		case line.Offset < f.rung:
			e.Fate = Rung
		default:
			e.Fate = Waiting
		}
		entries[i] = e
	}
	return entries
}

// entriesOf judges a lane's lines. It opens the inbox anew, since reading the
// file that the lines came from would spoil them.
func (l *Lane) entriesOf(name inbox.Name, lines []inbox.Line) ([]Entry, error) {
	v, file, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fate, err := v.fates(file)
	if err != nil {
		return nil, err
	}
	return fate.entries(lines), nil
}
