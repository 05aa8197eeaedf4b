package lane

import (
	"errors"
	"sync"
	"time"

	"sidedoor/inbox"
)

// Taken is what one Read handed over.
type Taken struct {
	Messages int
	putBack  func() error // nil if nothing was marked
}

// PutBack makes the messages of a Read unread again, and no others. It is
// for a caller who learns too late that they never arrived, and so it does
// not wait for whoever reads the lane now.
func (t Taken) PutBack() error {
	if t.putBack == nil || t.Messages == 0 {
		return nil
	}
	return t.putBack()
}

// markRead records that the pass was read, and returns how to undo that.
func (p *pass) markRead() (putBack func() error, err error) {
	m, before, at := p.mailbox, p.mailbox.read, time.Now().UTC()
	if p.to.Offset == p.from.Offset && !m.hasUntoldLoss() && !m.isCorrupt() {
		return nil, nil
	}
	err = m.update(m.Box.ReadJournal(), func(now *inbox.Progress) (events []inbox.Event, _ error) {
		end := p.to.Offset
		if now.PutBacks != before.PutBacks { // what we passed as read may no longer be
			end = min(end, p.firstRead)
		}
		stretches := m.gate.stretches(p.from.Offset, end)
		*now = advance(*now, stretches, p.to)
		if now.Loss != nil && before.Loss != nil && now.Loss.Noticed.Equal(before.Loss.Noticed) {
			now.Loss = &inbox.Loss{Noticed: now.Loss.Noticed, Told: true}
		}
		for _, s := range stretches {
			events = append(events, inbox.Event{At: at, What: inbox.WasRead, From: s.From, To: s.To, Allow: s.Allow})
		}
		return events, nil
	})
	if errors.Is(err, ErrReplaced) {
		err = nil // what was shown is gone from the inbox, or will be shown again
	}
	undo := undo{m.Box, m.ownCard, before, at, p.from.Offset, p.to.Offset}
	return undo.putBack, err
}

// An undo is what it takes to put one read back.
type undo struct {
	box      inbox.Box
	ownCard  *inbox.Card
	before   inbox.Progress
	at       time.Time
	from, to int64
}

func (u undo) putBack() error {
	m := &Mailbox{Box: u.box, ownCard: u.ownCard}
	defer m.Close()
	return m.change(func() error {
		if m.read.Edition != u.before.Edition {
			return u.bringBack(m)
		}
		m.read.Done = m.read.Done.Restore(u.before.Done, u.from, u.to)
		m.read.PutBacks++
		_ = m.note(inbox.Event{What: inbox.WasPutBack, From: u.from, To: u.to, Undoes: u.at}) // as in update
		return nil
	})
}

// bringBack copies the messages from an inbox that has been set aside since. If
// it was emptied instead, they are a loss.
func (u undo) bringBack(m *Mailbox) error {
	var lines []byte
	var search func(*Mailbox) error
	search = func(old *Mailbox) error {
		if old.read.Edition != u.before.Edition {
			return old.inPrevious(search)
		}
		_, err := old.Scan(inbox.Cursor{Offset: u.from}, func(e Entry) bool {
			if _, readBefore := u.before.Done.Find(e.Offset, e.From); e.Offset < u.to && e.Delivery == Read && !readBefore {
				lines = append(append(lines, e.Line.Text...), '\n')
			}
			return e.Offset < u.to
		})
		return err
	}
	if err := m.inPrevious(search); err != nil {
		return err
	}
	if len(lines) == 0 {
		m.noteLoss()
		return nil
	}
	return m.Box.Append(lines)
}

// A Guest sees a lane's unread mail once, and leaves it unread for the lane's
// owner. The zero value has seen nothing.
type Guest struct {
	mu      sync.Mutex
	edition int
	seen    inbox.Progress
}

// enter makes what the guest has seen look read in m, until leave is called.
func (g *Guest) enter(m *Mailbox) (leave func()) {
	g.mu.Lock()
	if _, fits, _ := m.file.Fit(g.seen.At); !fits || g.edition != m.read.Edition {
		g.edition, g.seen = m.read.Edition, inbox.Progress{PutBacks: g.seen.PutBacks + 1}
	}
	m.read = advance(m.read, g.seen.Done, g.seen.At)
	m.read.PutBacks += g.seen.PutBacks
	m.read.Loss = nil // which is for the owner to hear
	return g.mu.Unlock
}

// remember is markRead for a guest that has entered.
func (g *Guest) remember(p *pass) (putBack func() error) {
	before, from, to := g.seen.Done, p.from.Offset, p.to.Offset
	g.seen = advance(g.seen, p.mailbox.gate.stretches(from, to), p.to)
	return func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.seen.Done = g.seen.Done.Restore(before, from, to)
		g.seen.PutBacks++
		return nil
	}
}
