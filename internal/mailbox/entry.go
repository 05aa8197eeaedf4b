package mailbox

import (
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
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

	// Only Recall gives these, to an ask that is closed.
	Answered  Delivery = "answered"
	Declined  Delivery = "declined"
	Withdrawn Delivery = "withdrawn"
)

// Unread reports whether a message in this state is still to be read.
func (d Delivery) Unread() bool { return d == Waiting || d == Rung }

// Closed reports whether this is the state of an ask that has ended.
func (d Delivery) Closed() bool { return d == Answered || d == Declined || d == Withdrawn }

// A Ref names one line.
type Ref struct {
	store.Position        // of its first byte
	Size           int    `json:"size"`
	From           string `json:"from"` // the sender that it claims, unchecked: show it with inbox.Sender
}

func (r Ref) end() int64 { return r.Offset + int64(r.Size) }

// An Outcome is what has become of one line.
type Outcome struct {
	Ref
	Delivery Delivery
	Why      error     // for a line that was skipped
	Since    time.Time // when the lane got to it; only Recall fills it in

	quiet bool
}

// in returns the outcome in a state. Quiet mail is never rung: the ringer only passes it.
func (o Outcome) in(state Delivery) Outcome {
	o.Delivery = state
	if state == Rung && o.quiet {
		o.Delivery = Waiting
	}
	return o
}

// An Entry is one line of a mailbox, with its state for a reader here.
type Entry struct {
	Outcome
	// Message holds only the time of a blocked line: an agent can run any
	// command, and must not come by that text through one.
	Message inbox.Message
	// ID is the line's id, even if it is blocked. It is then for matching, not for showing.
	ID string
	// Opens is set if the line is a lone "{", as JSON that is spread over lines begins.
	Opens bool
}

// Wakes reports whether the entry is unread, and worth waking an agent for.
func (e *Entry) Wakes() bool { return e.Delivery.Unread() && !e.quiet }

// Ref returns the name of one of the inbox's lines.
func (m *Mailbox) Ref(line inbox.Line, from string) Ref {
	return Ref{m.position(inbox.Cursor{Offset: line.Offset}), line.Size, from}
}

// Entry returns one of the inbox's lines.
func (m *Mailbox) Entry(line inbox.Line) (e Entry) {
	if line.Fault != nil {
		return Entry{Ref: m.Ref(line, ""), Delivery: Skipped, Why: line.Fault}
	}
	e.Message = inbox.Parse(line.Text)
	e.Ref, e.ID, e.quiet = m.Ref(line, e.Message.From()), e.Message.ID, e.Message.Quiet()
	e.Outcome, e.Opens = e.in(m.delivery(e.Offset, e.From)), string(line.Text) == "{"
	if e.Delivery == Blocked {
		withheld := inbox.Message{Raw: e.Message.Raw}
		if !e.Message.Time().IsZero() {
			withheld.TS = e.Message.TS
		}
		e.Message = withheld
	}
	return e
}

// delivery asks the past first, so that a new allowlist never changes it.
func (m *Mailbox) delivery(offset int64, sender string) Delivery {
	switch span, passed := m.read.Done.At(offset); {
	case passed && span.Allow.Admits(sender):
		return m.readOrCarried(offset, sender)
	case passed && span.Final, !m.gate.admits(offset, sender), m.Box.IsOld(): // as is all that was unread when its inbox was set aside
		return Blocked
	case m.rung.Done.Has(offset, sender):
		return Rung
	}
	return Waiting
}

// DeliveryOf returns how far a line has really come, here or on another machine.
// One in an earlier inbox can no longer be read, and counts as read.
func (m *Mailbox) DeliveryOf(r Ref) Delivery {
	if r.Edition != m.read.Edition {
		return Read
	}
	return m.across(m.delivery(r.Offset, r.From), r.Offset, r.From)
}

// WasRung reports whether a doorbell has gone out for a line.
func (m *Mailbox) WasRung(r Ref) bool {
	return r.Edition == m.read.Edition && m.rung.Done.Has(r.Offset, r.From) || m.DeliveryOf(r) == Rung
}

// Refresh returns an outcome as it stands now.
func (m *Mailbox) Refresh(o Outcome) Outcome { return o.in(m.DeliveryOf(o.Ref)) }

// MaxID is the longest id that an ask can have.
const MaxID = 200

// IsAsk reports false for an ask that nobody could answer, or be told of.
func IsAsk(m inbox.Message) bool {
	return m.Kind == inbox.Ask && m.ID != "" && len(m.ID) <= MaxID && inbox.IsName(m.From())
}
