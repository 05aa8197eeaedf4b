package mailbox

import (
	"cmp"
	"errors"
	"time"

	"sidedoor/internal/store"
)

// This file writes down what happens to a mailbox. Every change is made in an
// Update of the read journal, to the journal as it stands then.

// ErrReplaced means that the inbox is no longer the one that a mailbox opened.
var ErrReplaced = errors.New("the inbox was emptied, replaced or set aside meanwhile")

// Recover saves what loading has found, if anything. A corrupt journal is left
// for a reader, who is told of it.
func (m *Mailbox) Recover() error {
	if m.isCorrupt() || !m.found.unsaved && !m.found.rungGone && !m.hasLateLines() {
		return nil
	}
	return m.change(func() error { return nil })
}

func (m *Mailbox) isCorrupt() bool { return m.found.corrupt != nil }

// mayMark reports whether one who is no reader may write the journal. A corrupt one is left for a reader, who is
// told of it. And while the original reads the lane, a journal would stop following its offset.
func (m *Mailbox) mayMark() bool {
	return !m.isCorrupt() && (!m.found.noJournal || !m.found.rungOld)
}

// change loads the mailbox afresh, lets edit change it, and saves it.
func (m *Mailbox) change(edit func() error) error {
	err := m.Box.ReadJournal().Update(func(now *store.Journal, err error) error {
		if err := m.load(*now, err); err != nil {
			return err
		}
		if err := edit(); err != nil {
			return err
		}
		if m.found.rungGone { // first, so that no crash leaves it to be taken for a loss
			if err := m.Box.RungJournal().Save(store.Journal{}); err != nil {
				return err
			}
		}
		if err := m.record(m.found.events); err != nil {
			return err
		}
		err = m.moveLateLines()
		*now = m.read
		return err
	})
	if err == nil {
		m.found.noJournal, m.found.unsaved, m.found.rungGone, m.found.events = false, false, false, nil
	}
	return err
}

// update is change for one who has gone through the inbox, and means that very one.
// It takes only the journal afresh.
func (m *Mailbox) update(journal store.File[store.Journal], edit func() error) error {
	was := m.read
	err := journal.Update(func(now *store.Journal, err error) error {
		switch {
		case err != nil || now.Done == nil: // removed or spoilt since, and ours is the best that is left
		case now.Edition != was.Edition:
			return ErrReplaced
		default:
			m.read = *now
		}
		err = edit()
		*now = m.read
		return err
	})
	if err != nil {
		m.read = was
	}
	return err
}

// record stamps events and adds them to the record. Where the journal says the same, a caller
// goes on after a failure: on a full disk only the events' times are lost.
func (m *Mailbox) record(events []store.Event) error {
	for i := range events {
		e := &events[i]
		e.At, e.Edition, e.Reach = cmp.Or(e.At, time.Now().UTC()), m.read.Edition, max(e.To, m.read.Offset)
	}
	return m.Box.Record().Add(events)
}

// Restart is for whoever follows the inbox, and has seen an edition of it emptied
// or replaced. Others know a file only by its bytes, and would take the same
// words, written again, for the ones that were read.
func (m *Mailbox) Restart(edition int) error {
	return m.change(func() error {
		if m.read.Edition == edition && !m.file.Proves(m.read.Cursor) {
			m.startEdition()
		}
		m.found.rungGone = m.found.rungGone || m.rung.Offset > 0 && !m.found.rungOld
		m.rung = store.Journal{}
		return nil
	})
}

// IsVisited reports whether the lane has only had readers who may have mistyped its name.
func (m *Mailbox) IsVisited() bool { return m.read.Visitor && !m.isCorrupt() }

// MakeKnown records that the lane exists.
func (m *Mailbox) MakeKnown() error {
	return m.change(func() error {
		m.read.Visitor = false
		return nil
	})
}
