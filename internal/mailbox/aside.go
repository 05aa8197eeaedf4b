package mailbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/store"
)

// ErrUnread means that an inbox was not set aside, because mail waits in it.
var ErrUnread = errors.New("it has unread mail")

// writerGrace is how long after a rename a writer may still be opening the old file.
const writerGrace = 250 * time.Millisecond

// SetAside renames the inbox to old, if it still ends at a position and no message in it is unread. Hold
// LockReading for it, and see that no ask before that end is open. A kill at any step leaves either the
// old inbox in use or a new one. If old is to be deleted at once, this works on a full disk.
func (m *Mailbox) SetAside(old store.Box, end store.Position, forGood bool) error {
	if unread, err := m.Unread(); err != nil || unread.Count > 0 {
		return cmp.Or(err, ErrUnread)
	}
	basis := m.Basis()
	err := m.change(func() error {
		if m.Basis() != basis || !m.Fits(end) {
			return ErrUnread
		}
		journal := store.Journal{Position: end, Done: m.read.Done, Forwarded: m.read.Forwarded, ReadFirst: m.read.ReadFirst, Carried: m.read.Carried}
		if err := old.ReadJournal().Save(journal); err != nil && !forGood {
			return err
		}
		m.read.Watched, m.read.Shortcut = append(m.read.Watched, store.Watched{SetAside: old.SetAside, Edition: end.Edition, Size: end.Offset}), store.Shortcut{}
		return nil
	})
	if err != nil {
		return err
	}
	err = m.update(m.Box.ReadJournal(), func() error {
		if !m.announces() || m.Basis() != basis { // someone has looked in between
			return store.ErrGrew
		}
		if err := m.Box.MoveTo(old, m.file, end.Offset); err != nil {
			return err
		}
		return store.ErrUnchanged
	})
	if errors.Is(err, store.ErrGrew) {
		_ = old.Remove() // its journal, which a later prune would remove too
		return ErrUnread
	} else if err != nil {
		return err
	}
	return m.change(func() error { return nil })
}

// announces reports whether the journal says that this edition is about to be set aside.
func (m *Mailbox) announces() bool {
	return len(m.read.Watched) > 0 && m.read.Watched[len(m.read.Watched)-1].Edition == m.read.Edition
}

// finishSettingAside looks whether the rename that the journal announces was made.
func (m *Mailbox) finishSettingAside() {
	if !m.announces() {
		return
	}
	if last := len(m.read.Watched) - 1; !m.Box.Old(m.read.Watched[last].SetAside).Exists() {
		m.read.Watched = m.read.Watched[:last]
		return
	}
	m.startEdition()
	m.read.Settled = m.read.Edition
	m.found.rungGone, m.rung = m.rung.Offset > 0, store.Journal{}
}

// hasLateLines reports whether a writer has added to an inbox that was set aside.
func (m *Mailbox) hasLateLines() bool { return slices.ContainsFunc(m.read.Watched, m.grew) }

func (m *Mailbox) grew(w store.Watched) bool { return m.Box.Old(w.SetAside).Stat().Size > w.Size }

// moveLateLines appends them to the inbox in use. A kill before the journal is saved repeats them.
func (m *Mailbox) moveLateLines() error {
	if !m.hasLateLines() {
		return nil
	}
	for i := range m.read.Watched {
		if err := m.copyLate(&m.read.Watched[i]); err != nil {
			return fmt.Errorf("cannot move the mail that came to an inbox after it was set aside: %w", err)
		}
	}
	file, err := m.Box.Open() // there may have been none
	if err == nil {
		m.Close()
		m.file = file
	}
	return err
}

func (m *Mailbox) copyLate(w *store.Watched) error {
	file, err := m.Box.Old(w.SetAside).Open()
	if err != nil {
		return err
	}
	defer file.Close()
	for from := (inbox.Cursor{Offset: w.Size}); ; {
		batch, err := file.Read(from)
		if err != nil || batch.End.Offset <= w.Size {
			return err
		}
		var lines []byte
		for _, line := range batch.Lines {
			if line.Offset >= w.Size && line.Fault == nil {
				lines = append(append(lines, line.Text...), '\n')
			}
		}
		if err := m.Box.Append(lines); err != nil {
			return err
		}
		from, w.Size = batch.End, batch.End.Offset
	}
}

// RemoveOld takes at least one old inbox, oldest first. It removes those that have expired and that no writer has
// open, and returns how many. It also stops watching those that no writer has
// open; where the system cannot tell, an inbox is watched until it expires.
func (m *Mailbox) RemoveOld(olds []store.Box, expired func(store.Box) bool) (removed int, err error) {
	if newest := olds[len(olds)-1]; expired(newest) {
		time.Sleep(min(writerGrace, writerGrace-time.Since(newest.SetAside)))
	}
	err = m.change(func() error {
		if err := m.moveLateLines(); err != nil {
			return err
		}
		for _, old := range olds {
			if m.unwatch(old, expired(old)) && expired(old) {
				if err := old.Remove(); err != nil {
					return err
				}
				removed++
			}
		}
		return nil
	})
	return removed, err
}

// unwatch reports false if a line may yet come to an old inbox.
func (m *Mailbox) unwatch(old store.Box, expired bool) bool {
	i := slices.IndexFunc(m.read.Watched, func(w store.Watched) bool { return w.SetAside.Equal(old.SetAside) })
	if i < 0 {
		return true
	}
	if !expired && time.Since(old.SetAside).Abs() < writerGrace {
		return false
	}
	// In this order: what the last writer wrote is there once it has gone.
	if writing, sure := disk.HasWriter(old.Path); writing || !sure && !expired || m.grew(m.read.Watched[i]) {
		return false
	}
	m.read.Watched = slices.Delete(m.read.Watched, i, i+1)
	return true
}
