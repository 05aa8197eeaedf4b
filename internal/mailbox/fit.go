package mailbox

import (
	"errors"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
)

// This file makes the journals fit the inbox as it is found: new, emptied,
// replaced, or last used by another program. It changes only memory.

// findings are what loading a mailbox found, beyond what its files say.
type findings struct {
	noJournal bool          // the lane has never been read
	unsaved   bool          // the read journal is behind the mailbox
	events    []store.Event // that the record lacks
	corrupt   error         // why the read journal could not be used
	rungErr   error         // why the rung journal could not
	rungGone  bool          // the rung journal is about another file
	rungOld   bool          // the rung journal has no spans
}

func (m *Mailbox) fitJournals() error {
	// A first reader takes over from the original's offset, but never from one of our own:
	// that shows only what was rung, so a lost read journal would lose unread mail with it.
	if m.found.noJournal {
		m.found.unsaved, m.read.Visitor = true, true
		if m.rung.Bare() {
			m.read.Cursor = m.rung.Cursor
		}
	}
	readAt, readFits, err := m.file.Fit(m.read.Cursor)
	rungAt, rungFits := readAt, readFits
	if err == nil && m.rung.Cursor != m.read.Cursor {
		rungAt, rungFits, err = m.file.Fit(m.rung.Cursor)
	}
	if err != nil {
		return err
	}
	if !rungFits {
		if err := m.lookForLoss(); err != nil {
			return err
		}
		m.found.rungGone, m.rung = !m.rung.Bare(), store.Journal{}
	} else if m.rung.Done == nil && m.rung.Offset > 0 {
		m.found.rungOld, m.rung = true, store.Journal{Cursor: rungAt, Done: store.Spans{{To: rungAt.Offset}}}
	}
	if !readFits {
		m.startEdition()
	} else if m.read.Done == nil && m.read.Offset > 0 {
		m.inherit(readAt)
	}
	return nil
}

// startEdition takes every line of the inbox for new.
func (m *Mailbox) startEdition() {
	was := m.read
	m.read = store.Journal{Edition: was.Edition + 1, PutBacks: was.PutBacks, Visitor: was.Visitor, Loss: was.Loss, Watched: was.Watched, Settled: was.Settled}
	m.found.unsaved = true
}

// inherit spells out a journal that holds only a cursor. Whatever stands before
// that was passed for good, under the only list that is known.
func (m *Mailbox) inherit(at inbox.Cursor) {
	list := m.ownList
	if !m.read.Bare() {
		list = nil // ours, and so made by readers of a lane that has the card or none
	}
	m.read.Cursor, m.found.unsaved = at, true
	m.read.Done = store.Spans{}.Append(store.Span{To: at.Offset, Allow: listOf(m.Card, list), Final: true})
	m.inheritCarried()
}

// lookForLoss runs when the inbox is not the one that was rung. If the last
// message rung was unread and is nowhere now, then unread mail has vanished.
func (m *Mailbox) lookForLoss() error {
	last := m.rung.Last
	if last == nil || m.rung.Edition != m.read.Edition || m.IsDone(last.Offset, last.From) {
		return nil // whoever ended an earlier edition has looked
	}
	kept := false
	_, err := m.file.Scan(inbox.Cursor{}, func(line inbox.Line) bool {
		kept = inbox.HashOf(line.Text) == last.Hash
		return !kept
	})
	if !kept && err == nil {
		m.noteLoss()
	}
	return err
}

func (m *Mailbox) noteLoss() {
	m.read.Loss, m.found.unsaved = &store.Loss{Noticed: time.Now().UTC()}, true
}

// ErrLoss is what a lane is told when unread mail has vanished.
var ErrLoss = &problem.Error{
	Cause: errors.New("unread mail vanished when the inbox was emptied, replaced or removed"),
	Fix:   "ask the senders for their last messages again, and shorten inboxes only with `sidedoor prune`",
}

// Loss returns when unread mail was last found to have vanished, or the zero time.
func (m *Mailbox) Loss() time.Time {
	if m.read.Loss == nil {
		return time.Time{}
	}
	return m.read.Loss.Noticed
}

// HasUntoldLoss reports whether a reader has yet to hear of a loss.
func (m *Mailbox) HasUntoldLoss() bool { return m.read.Loss != nil && !m.read.Loss.Told }
