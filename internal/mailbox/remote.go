package mailbox

import (
	"cmp"
	"slices"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// This file is about the inbox of a lane that lives on another machine. A line
// stays unread in it until that machine has said that it is stored there. So if the
// lane comes to live here, whatever may not have arrived is simply its mail.

// Carried returns how far a bridge has got with this inbox, or nil.
func (m *Mailbox) Carried() *store.Carried { return m.read.Carried }

// BeginCarrying gives the inbox a new name as a source, from its first line that
// no reader has taken.
func (m *Mailbox) BeginCarrying() error {
	return m.change(func() error {
		start := m.read.Done.Reach(0, nil)
		m.read.ReadFirst = m.read.ReadFirst.With(m.read.Done.Without(m.read.Forwarded))
		m.read.Carried = &store.Carried{Source: inbox.NewID(), Start: start, Next: inbox.Cursor{Offset: start}, Flows: map[string]*store.Flow{}}
		return nil
	})
}

// A Refusal is a run of one flow's lines that a bridge has left behind for good.
type Refusal struct {
	Flow     string
	From, To int64
	Why      string
}

// Senders returns whose lines they are, as inbox.Sender shows them.
func (r Refusal) Senders() allowlist.List {
	if r.Flow == "" {
		return allowlist.List{inbox.Sender(""), inbox.Sender("*")}
	}
	return allowlist.List{r.Flow}
}

// SaveCarried records how far a bridge has got. It is not synced: a power cut only
// has lines sent again.
func (m *Mailbox) SaveCarried(c *store.Carried, refusals ...Refusal) error {
	return m.update(m.Box.ReadJournal().Lazy(), func() error {
		var events []store.Event
		if c.Next.Offset > m.read.Offset {
			events = append(events, store.Event{What: store.WasForwarded, From: m.read.Offset, To: c.Next.Offset})
		}
		floor := c.Floor()
		arrived := []store.Span{{From: c.Start, To: floor}}
		for name, flow := range c.Flows {
			if name != "" && flow.Stored > floor {
				arrived = append(arrived, store.Span{From: c.Start, To: flow.Stored, Allow: allowlist.List{name}})
			}
		}
		for _, r := range refusals {
			events = append(events, store.Event{What: store.WasRefused, From: r.From, To: r.To, Allow: r.Senders(), Why: r.Why})
		}
		m.read.Advance(store.Sorted(arrived), c.Next)
		m.read.Forwarded, m.read.Carried = m.read.Forwarded.With(store.Sorted(arrived)), c
		if err := m.record(events); len(refusals) > 0 { // only the record says why
			return err
		}
		return nil
	})
}

// inheritCarried is for a cursor of format 1, which only the card shows to be a bridge's.
func (m *Mailbox) inheritCarried() {
	if remote := m.Card.Far(); remote != nil {
		m.read.Forwarded = m.read.Done
		if len(remote.Refused) > 0 {
			m.found.events = []store.Event{{What: store.WasRefused, To: m.read.Offset, Allow: remote.Refused, Why: "this machine may not send as that lane; permit it, and send the message again"}}
		}
	}
}

// WasCarried reports whether a sender's line is done with because another machine has it.
func (m *Mailbox) WasCarried(offset int64, sender string) bool {
	return m.read.Forwarded.Has(offset, sender) && !m.read.ReadFirst.Has(offset, sender)
}

// readOrCarried takes a line that is done with. Until the state of one that was carried is known, it goes by the card.
func (m *Mailbox) readOrCarried(offset int64, sender string) Delivery {
	if !m.WasCarried(offset, sender) {
		return Read
	}
	if state, c := m.farState(offset, sender), m.read.Carried; state == Blocked || state == Forwarded && c != nil && offset >= c.Start && !m.gate.admits(offset, sender) {
		return Blocked
	}
	return Forwarded
}

func (m *Mailbox) flowOf(sender string) (flow store.Flow) {
	if c := m.read.Carried; c != nil && c.Flows[store.FlowOf(sender)] != nil {
		flow = *c.Flows[store.FlowOf(sender)]
	}
	return flow
}

// farState returns what the lane's own machine has said of a line, or Forwarded.
func (m *Mailbox) farState(offset int64, sender string) Delivery {
	if state := Delivery(m.flowOf(sender).States.At(offset)); slices.Contains([]Delivery{Waiting, Rung, Read, Blocked}, state) {
		return state
	}
	return Forwarded
}

// across turns the state that a line has for a reader here into how far it has really come.
func (m *Mailbox) across(here Delivery, offset int64, sender string) Delivery {
	remote, flow := m.Card.Far() != nil, m.flowOf(sender)
	switch leaving := remote && here.Unread(); {
	case (leaving || here == Forwarded) && flow.Refused.At(offset) != "":
		return Skipped
	case leaving && offset < flow.Sent:
		return Forwarded
	case here == Forwarded:
		// Once the lane has moved here, what was unread there comes back as a line of its own.
		if far := m.farState(offset, sender); remote || far == Read {
			return far
		}
	}
	return here
}

// Progress is how far a lane had got with its mail when a bridge last looked.
type Progress struct {
	Basis  store.Basis    `json:"basis"`
	Unread inbox.Cursor   `json:"unread"`
	Unrung inbox.Cursor   `json:"unrung"`
	End    store.Position `json:"end"`
	// Done changes when a line is marked alone.
	Done int64 `json:"done,omitzero"`
}

// Changes is Forward for the lines that are new since the last look, or whose state may be.
func (m *Mailbox) Changes(last Progress, visit Visit) (now Progress, err error) {
	now = Progress{Basis: m.Basis(), Unread: m.FirstUnread(), Unrung: m.gate.resume(m.rung)}
	for _, s := range m.read.Done {
		now.Done += s.To - s.From
	}
	from := last.End
	switch {
	case now.Basis.Edition == last.Basis.Edition && now.Unread.Offset < last.Unread.Offset:
		from.Cursor = now.Unread // mail was put back, or newly admitted
	case now.Basis != last.Basis || now.Unread != last.Unread || now.Done != last.Done:
		from.Cursor = last.Unread
	case now.Unrung != last.Unrung:
		from.Cursor = last.Unrung
	}
	now.End, err = m.Forward(from, visit)
	return now, err
}

// CrossedBridge reports whether a sender's recent message in a box came over a bridge: the one
// with an id or, given none, its latest. The name alone cannot tell, as each machine has a human.
func CrossedBridge(box store.Box, sender inbox.Name, id string) (crossed bool) {
	if !box.TakesArrivals() {
		return false
	}
	Recent(box, cmp.Or(id, string(sender)), func(e Entry) bool {
		found := e.From == string(sender) && (id == "" || e.ID == id)
		crossed = found && e.Message.Crossings > 0
		return !found
	})
	return crossed
}
