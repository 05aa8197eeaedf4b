package store

import (
	"slices"
	"time"

	"sidedoor/inbox"
)

// This file is what a bridge stores, and others read.

// Standing is how a lane stands on its own machine.
type Standing struct {
	Host     string    `json:"host"`
	State    string    `json:"state"` // empty until that machine has been heard from
	Unread   int       `json:"unread"`
	More     bool      `json:"more"`
	Quiet    int       `json:"quiet,omitzero"` // how many of the unread wake nobody
	Oldest   time.Time `json:"oldest,omitzero"`
	Presence Presence  `json:"presence,omitzero"`
	Awaits   bool      `json:"awaits,omitzero"` // Box.AwaitsReply there
}

// Remote is what a bridge knows of a lane on another machine.
type Remote struct {
	Standing
	// Reaches are the lanes here to which its mail is carried. It is nil until that is known.
	Reaches []inbox.Name `json:"reaches,omitzero"`
	// Refused are the senders that this machine may not speak for.
	Refused []string `json:"refused,omitzero"`
	// Trouble is why mail to the lane is held up, and Fix what to do about it.
	Trouble string `json:"trouble,omitzero"`
	Fix     string `json:"fix,omitzero"`
}

// Answers reports false if it is known that the lane's mail cannot come to one here.
func (r *Remote) Answers(to inbox.Name) bool {
	return r == nil || r.Reaches == nil || slices.Contains(r.Reaches, to)
}

// Far returns nil for a lane that lives here, or has no card.
func (c *Card) Far() *Remote {
	if c == nil {
		return nil
	}
	return c.Remote
}

// Carried is how far a bridge has got with the inbox of a lane that lives elsewhere.
// A line is done with only once that machine has said that it is stored there.
type Carried struct {
	// Source names this file in the stamps of its lines.
	Source string `json:"source"`
	// Start is where the bridge began, and Next where it goes on.
	Start int64        `json:"start"`
	Next  inbox.Cursor `json:"next"`
	// Stream is when the stream that took the lines was made.
	Stream time.Time `json:"stream,omitzero"`
	// Flows are by FlowOf the sender.
	Flows map[string]*Flow `json:"flows"`
}

// A Flow is one sender's lines, which cross in order and wait for no other's.
type Flow struct {
	// Those before Stored have arrived, and those from there to Sent are on their way.
	Stored int64  `json:"stored"`
	Sent   int64  `json:"sent"`
	Sum    uint32 `json:"sum,omitzero"` // of the last line sent
	// Held is set while the lines after Sent may not leave.
	Held   bool   `json:"held,omitzero"`
	States States `json:"states,omitzero"`
	// Refused has a state for the lines that were left behind for good.
	Refused States `json:"refused,omitzero"`
}

// FlowOf gives the senders that have no valid name one flow between them.
func FlowOf(sender string) string {
	if !inbox.IsName(sender) {
		return ""
	}
	return sender
}

// Floor returns the offset before which every line has arrived, or was refused.
func (c *Carried) Floor() int64 {
	floor := c.Next.Offset
	for _, flow := range c.Flows {
		if flow.Held || flow.Stored < flow.Sent {
			floor = min(floor, flow.Stored)
		}
	}
	return floor
}

// States say how a flow's lines stand on the lane's own machine, in order.
type States []StateFrom

// A StateFrom holds from an offset in the sender's file until the next one does.
type StateFrom struct {
	From  int64  `json:"from"`
	State string `json:"state,omitzero"` // empty if it is not known
}

// At returns the state of the line at an offset.
func (all States) At(offset int64) string {
	for _, s := range slices.Backward(all) {
		if s.From <= offset {
			return s.State
		}
	}
	return ""
}

// With returns the states with newer ones, each of which replaces all from its
// offset on. Like append, it may change its receiver.
func (all States) With(newer ...StateFrom) States {
	for _, s := range newer {
		for len(all) > 0 && all[len(all)-1].From >= s.From {
			all = all[:len(all)-1]
		}
		if all.At(s.From) != s.State {
			all = append(all, s)
		}
	}
	return all
}

// Extend is With for the one who sees every line: none lies between the last that it
// has seen and the newer ones, so no gap is left there.
func (all States) Extend(newer ...StateFrom) States {
	if last := len(all) - 1; last >= 0 && all[last].State == "" {
		all = all[:last]
	}
	return all.With(newer...)
}

// Intake is the part of a lane's arrivals that anyone may read.
type Intake struct {
	// Trouble is why the bridge could not take the lane's mail in, in the minute that began At.
	Trouble string    `json:"trouble,omitzero"`
	At      time.Time `json:"at,omitzero"`
}

// TakesArrivals reports whether a bridge has ever brought mail here for the lane.
func (b Box) TakesArrivals() bool { return exists(b.path(arrivalsFile)) }
