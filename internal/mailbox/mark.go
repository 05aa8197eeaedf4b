package mailbox

import (
	"cmp"
	"errors"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// MarkRead records that an offer's mail was read, and returns how to undo that. If the inbox or
// the allowlist has changed since the offer, it marks nothing, and the mail comes again.
func (m *Mailbox) MarkRead(o Offer) (putBack func() error, err error) {
	basis, loss, at := m.Basis(), m.read.Loss, time.Now().UTC()
	basis.PutBacks = o.Basis.PutBacks
	if basis != o.Basis || o.To.Offset == o.From && !m.HasUntoldLoss() && !m.isCorrupt() {
		return nil, nil
	}
	err = m.update(m.Box.ReadJournal(), func() error {
		spans := m.gate.spans(o.From, o.To.Offset)
		if m.read.PutBacks != o.Basis.PutBacks { // what was passed as read may no longer be
			spans = spans.Without(spans.Without(o.Taken))
		}
		m.read.Advance(spans, o.To)
		if now := m.read.Loss; now != nil && loss != nil && now.Noticed.Equal(loss.Noticed) {
			m.read.Loss = &store.Loss{Noticed: now.Noticed, Told: true}
		}
		_ = m.record(eventsFor(spans, store.Event{At: at, What: store.WasRead}))
		return nil
	})
	if errors.Is(err, ErrReplaced) {
		err = nil // what was shown is gone from the inbox, or will be shown again
	}
	later := &Mailbox{Box: m.Box, ownCard: m.ownCard}
	return func() error {
		defer later.Close()
		return later.change(func() error {
			if later.read.Edition != o.Basis.Edition {
				return later.copyBack(o)
			}
			later.putBack(o.Taken, at)
			return nil
		})
	}, err
}

func eventsFor(spans store.Spans, like store.Event) (events []store.Event) {
	for _, s := range spans {
		like.From, like.To, like.Allow = s.From, s.To, s.Allow
		events = append(events, like)
	}
	return events
}

func (m *Mailbox) putBack(spans store.Spans, read time.Time) {
	m.read.Done = m.read.Done.Without(spans)
	m.read.PutBacks++
	_ = m.record(eventsFor(spans, store.Event{What: store.WasPutBack, Undoes: read}))
}

// copyBack copies an offer's messages from an inbox that has been set aside since.
// If it was emptied instead, they are a loss.
func (m *Mailbox) copyBack(o Offer) error {
	var lines []byte
	_, err := m.Forward(store.Position{Edition: o.Basis.Edition, Offset: o.From}, func(in *Mailbox, line inbox.Line) bool {
		if in.read.Edition == o.Basis.Edition && o.Taken.Has(line.Offset, "") {
			lines = append(append(lines, line.Text...), '\n')
		}
		return in.read.Edition == o.Basis.Edition && line.Offset < o.To.Offset
	})
	if err != nil || lines != nil {
		return errors.Join(err, m.Box.Append(lines))
	}
	m.noteLoss()
	return nil
}

// MarkReadAlone marks one line of this inbox read, and no other.
func (m *Mailbox) MarkReadAlone(r Ref) error {
	return m.markAlone(func() error {
		if r.Edition != m.read.Edition {
			return ErrReplaced
		}
		spans, err := m.advanceOver([]Ref{r})
		_ = m.record(eventsFor(spans, store.Event{What: store.WasRead}))
		return err
	})
}

// advanceOver takes single lines for read, and returns the spans that are new. A blocked line stays so for good.
func (m *Mailbox) advanceOver(lines []Ref) (store.Spans, error) {
	var spans []store.Span
	var last inbox.Line
	for _, r := range lines {
		if r.Size > 0 && !m.IsDone(r.Offset, r.From) {
			span := m.gate.spans(r.Offset, r.end())[0]
			span.Final = !span.Allow.Admits(r.From)
			if spans = append(spans, span); r.Offset >= last.Offset {
				last = inbox.Line{Offset: r.Offset, Size: r.Size}
			}
		}
	}
	end, err := m.file.After(last)
	if err != nil || end.Offset != last.Offset+int64(last.Size) {
		return nil, cmp.Or(err, ErrReplaced)
	}
	sorted := store.Sorted(spans)
	m.read.Advance(sorted, end)
	return sorted, nil
}

// MarkUnread puts back single lines of this inbox.
func (m *Mailbox) MarkUnread(lines []Ref) error {
	spans := make([]store.Span, len(lines))
	for i, r := range lines {
		spans[i] = store.Span{From: r.Offset, To: r.end()}
	}
	return m.markAlone(func() error {
		m.putBack(store.Sorted(spans), time.Time{})
		return nil
	})
}

// markAlone is update for lines that were found at some earlier time.
func (m *Mailbox) markAlone(edit func() error) error {
	edition := m.read.Edition
	return m.change(func() error {
		if m.read.Edition != edition {
			return ErrReplaced
		}
		return edit()
	})
}

// A Closed is an ask's line, unless that is gone, and how that has ended.
type Closed struct {
	Ref
	store.Closing
}

// CloseAsks writes down that asks have ended, and marks their lines read.
func (m *Mailbox) CloseAsks(closed []Closed) error {
	marks := m.Card.Far() == nil && m.mayMark() // a bridge is left to carry the line
	return m.markAlone(func() (err error) {
		var spans store.Spans
		events, lines := make([]store.Event, len(closed)), make([]Ref, len(closed))
		for i, c := range closed {
			events[i], lines[i] = store.Event{What: store.WasClosed, From: c.Offset, To: c.end(), Closing: c.Closing}, c.Ref
		}
		if marks {
			spans, err = m.advanceOver(lines)
		}
		if err = cmp.Or(err, m.record(events)); err == nil && len(spans) == 0 && (!marks || !m.found.unsaved) {
			return store.ErrUnchanged
		}
		return err
	})
}
