package mailbox

import (
	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// A gate decides which lines may reach a lane. Nothing else does.
//
// The lane's list holds for all mail that is not yet read. But a lane that was
// started with no list is open only to new mail: up to an offset, the list that
// it had before still holds.
type gate struct {
	allow   allowlist.List
	earlier allowlist.List
	until   int64
}

// listOf goes by the card. A reader's own list counts only on a lane that has none.
func listOf(card *store.Card, own allowlist.List) allowlist.List {
	if card != nil {
		own = card.Allow
	}
	return own.Names()
}

// UseCard sets the gate from a card.
func (m *Mailbox) UseCard(card *store.Card) error {
	m.Card, m.gate = card, gate{allow: listOf(card, m.ownList)}
	if card == nil || card.Earlier == nil {
		return nil
	}
	earlier := card.Earlier
	_, fits, err := m.file.Fit(earlier.Before)
	if fits && (m.read.Edition <= earlier.Edition || m.file.Proves(earlier.Before)) {
		m.gate.earlier, m.gate.until = earlier.Allow, earlier.Before.Offset
	}
	return err
}

// Earlier returns what must go on the card of a session with no list, so that
// what was blocked until now stays blocked.
func (m *Mailbox) Earlier() (*store.Earlier, error) {
	switch {
	case m.Card != nil && !m.Card.Allow.Open():
		end, err := m.file.End()
		if end.Offset == 0 {
			return nil, err
		}
		return &store.Earlier{Allow: m.Card.Allow, Before: end, Edition: m.read.Edition}, nil
	case m.gate.until > 0:
		return m.Card.Earlier, nil
	}
	return nil, nil
}

// Admits reports whether a sender's next message will pass the allowlist.
func (m *Mailbox) Admits(sender inbox.Name) bool { return m.gate.allow.Admits(string(sender)) }

func (g gate) admits(offset int64, sender string) bool {
	if offset < g.until {
		return g.earlier.Admits(sender)
	}
	return g.allow.Admits(sender)
}

// spans describe going through the lines between two offsets under this gate.
func (g gate) spans(from, to int64) store.Spans {
	return store.Spans{}.
		Append(store.Span{From: from, To: min(to, g.until), Allow: g.earlier}).
		Append(store.Span{From: max(from, g.until), To: to, Allow: g.allow})
}

// resume returns the first place from which a journal can have left an admitted line.
// That is before its cursor if mail was put back, or a new list names more senders.
func (g gate) resume(j store.Journal) inbox.Cursor {
	offset := j.Done.Reach(0, g.earlier)
	if offset >= g.until {
		offset = j.Done.Reach(g.until, g.allow)
	}
	if offset >= j.Offset {
		return j.Cursor
	}
	return inbox.Cursor{Offset: offset}
}
