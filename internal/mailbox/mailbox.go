// Package mailbox gives each line of an inbox its state, and changes that state.
//
// A message is stored, then rung, then read. These are separate facts, and each
// is written down only after its output is. Whether a line may reach its lane
// is decided here alone, and an Entry holds no text that may not.
package mailbox

import (
	"errors"
	"io/fs"
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// A Mailbox is a lane's inbox together with its card and journals, as they stood
// when it was loaded. One goroutine owns it.
type Mailbox struct {
	Box  store.Box
	Card *store.Card // nil if the lane has none

	ownCard *store.Card    // of the opener, if it owns the lane
	ownList allowlist.List // of the opener, for a lane with no card

	file       *inbox.File
	gate       gate
	read, rung store.Journal
	found      findings
}

// Open opens any lane's mailbox, to look at. A missing one is empty.
func Open(box store.Box) (*Mailbox, error) { return OpenOwn(box, nil, nil) }

// OpenOwn is Open for the lane itself. A card, if given, holds whatever the file
// says; the list holds if there is no card at all.
func OpenOwn(box store.Box, card *store.Card, list allowlist.List) (*Mailbox, error) {
	m := &Mailbox{Box: box, ownCard: card, ownList: list}
	if err := m.Reload(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Reload takes the files as they stand now, even after Close.
func (m *Mailbox) Reload() error {
	if err := m.load(m.Box.ReadJournal().Load()); err != nil || !m.hasLateLines() {
		return err
	}
	return m.Recover()
}

// Close closes the inbox. The states of its lines can still be asked for.
func (m *Mailbox) Close() {
	if m.file != nil {
		m.file.Close()
	}
}

// load opens the inbox last. If it is set aside meanwhile, the journal then does
// not fit, which is noticed; the other way round, all of it would seem unread.
func (m *Mailbox) load(read store.Journal, readErr error) (err error) {
	m.Close()
	m.read, m.found, m.Card = read, findings{}, m.ownCard
	switch {
	case errors.Is(readErr, fs.ErrNotExist):
		m.found.noJournal = true
	case errors.Is(readErr, store.ErrCorrupt):
		m.found.corrupt = readErr
	case readErr != nil:
		return readErr
	}
	if m.Card == nil {
		if m.Card, err = m.Box.Card(); err != nil {
			return err
		}
	}
	if m.rung, err = m.Box.RungJournal().Load(); errors.Is(err, store.ErrCorrupt) || !errors.Is(err, fs.ErrNotExist) {
		m.found.rungErr = err // without it, doorbells only repeat
	}
	m.finishSettingAside()
	file, err := m.Box.Open()
	if err != nil {
		return err
	}
	m.file = file
	if err := m.fitJournals(); err != nil {
		return err
	}
	return m.UseCard(m.Card)
}

// Edition tells this inbox from the ones that had its name before.
func (m *Mailbox) Edition() int { return m.read.Edition }

// Settled returns the place before which every ask is closed, and every answer has done its work.
func (m *Mailbox) Settled() store.Position { return store.Position{Edition: m.read.Settled} }

// Modified returns when the inbox was last written.
func (m *Mailbox) Modified() time.Time { return m.file.Modified() }

// Size returns how long the inbox was when it was loaded.
func (m *Mailbox) Size() int64 { return m.file.Size() }

// End returns the position after the last line.
func (m *Mailbox) End() (store.Position, error) {
	end, err := m.file.End()
	return m.position(end), err
}

func (m *Mailbox) position(c inbox.Cursor) store.Position {
	return store.Position{Edition: m.read.Edition, Cursor: c}
}

// Fits reports whether a position is one in this very inbox.
func (m *Mailbox) Fits(p store.Position) bool {
	_, fits, _ := m.file.Fit(p.Cursor)
	return fits && p.Edition == m.read.Edition
}

// FirstUnread returns a place before which no message is unread.
func (m *Mailbox) FirstUnread() inbox.Cursor { return m.gate.resume(m.read) }

// Passed reports whether a reader has come by a line, and so has had it or been told of it.
func (m *Mailbox) Passed(offset int64) bool {
	_, passed := m.read.Done.At(offset)
	return passed
}

// IsDone reports whether a sender's line needs no reader or bridge any more.
func (m *Mailbox) IsDone(offset int64, sender string) bool { return m.read.Done.Has(offset, sender) }

// Basis returns all that, if it changes, can make a line before some place unread.
func (m *Mailbox) Basis() store.Basis {
	return store.Basis{Edition: m.read.Edition, PutBacks: m.read.PutBacks, Allow: m.gate.allow.String(), EarlierUntil: m.gate.until}
}
