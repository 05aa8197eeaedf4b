package lane

import (
	"time"

	"sidedoor/inbox"
)

// A Delivery says how far a line has come.
type Delivery string

// The states of a line.
const (
	Waiting   Delivery = "waiting" // stored, and no more
	Rung      Delivery = "rung"    // pushed to a host, which may have dropped it
	Read      Delivery = "read"
	Forwarded Delivery = "forwarded" // by a bridge, and the lane's own machine has yet to say more
	Blocked   Delivery = "blocked"   // by the allowlist
	Skipped   Delivery = "skipped"   // oversized, not text, or refused by a bridge
)

// Unread reports whether a message in this state is still to be read.
func (d Delivery) Unread() bool { return d == Waiting || d == Rung }

// An Outcome is what has become of one line.
type Outcome struct {
	Offset   int64
	From     string // the sender that it claims, unchecked: show it with inbox.Sender
	Delivery Delivery
	Why      error     // for a line that was skipped
	Since    time.Time // when the lane got to it; only Mailbox.Recall fills it in

	quiet bool // it is an fyi
}

// in returns the outcome in a state. An fyi is never rung: the ringer only passes it.
func (o Outcome) in(state Delivery) Outcome {
	o.Delivery = state
	if state == Rung && o.quiet {
		o.Delivery = Waiting
	}
	return o
}

// An Entry is one line of a mailbox, with its state.
type Entry struct {
	Outcome
	// Line is good until the mailbox is read again.
	Line inbox.Line
	// Message holds only the time of a blocked line: an agent can run any
	// command, and must not come by that text through one.
	Message inbox.Message
	// ID is the line's id, even if it is blocked. It is then for matching, not for showing.
	ID string
	// Opens is set if the line is a lone "{", as JSON that is spread over lines begins.
	Opens bool
}

// Wakes reports whether the entry is unread, and worth waking an agent for.
func (e Entry) Wakes() bool { return e.Delivery.Unread() && e.Message.Kind != inbox.FYI }

// Entry returns one of the inbox's lines, with its state for a reader here. For a
// line that a bridge has carried, Recall and Refresh know more.
func (m *Mailbox) Entry(line inbox.Line) Entry {
	e := Entry{Offset: line.Offset, Delivery: Skipped, Why: line.Fault, Line: line}
	if line.Fault != nil {
		return e
	}
	e.Message = inbox.Parse(line.Text)
	e.From, e.ID, e.Opens = e.Message.From(), e.Message.ID, string(line.Text) == "{"
	e.quiet = e.Message.Kind == inbox.FYI
	e.Outcome = e.in(m.delivery(e.Offset, e.From))
	if e.Delivery == Blocked {
		e.Line.Text, e.Message = nil, withhold(e.Message)
	}
	return e
}

// Refresh returns the outcome of the line at a spot as it stands now.
func (m *Mailbox) Refresh(o Outcome, spot Spot) Outcome {
	state, _ := m.DeliveryAt(spot, o.From)
	return o.in(state)
}

// withhold returns as much of a blocked message as may be shown.
func withhold(message inbox.Message) inbox.Message {
	if message.Time().IsZero() {
		message.TS = ""
	}
	return inbox.Message{TS: message.TS, Raw: message.Raw}
}

// delivery asks the past first, so that a new allowlist never changes it.
func (m *Mailbox) delivery(offset int64, sender string) Delivery {
	switch stretch, done := m.read.Done.Find(offset, sender); {
	case done && !stretch.Allow.Admits(sender), done && stretch.Forwarded && m.isBlockedFar(offset, sender):
		return Blocked
	case done && stretch.Forwarded:
		return Forwarded
	case done:
		return Read
	case !m.gate.admits(offset, sender) || !m.Box.SetAside.IsZero():
		return Blocked // as is all that was unread when its inbox was set aside
	}
	if _, rung := m.rung.Done.Find(offset, sender); rung {
		return Rung
	}
	return Waiting
}
