package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/tailer"
)

// pageSize is how much mail one page holds by default, unless a single message is larger.
const pageSize = 32 << 10

// A Page is as many messages as a reader is handed at once.
type Page struct {
	Messages []inbox.Message // oldest first
	More     bool            // other messages did not fit, or were past the limit
	Last     bool            // this read hands over no further page
	Held     bool            // mail has come, but too late in the wait to hand over
	Notes    []string        // what was kept back, and why; never a message's text
	// Standing says what the lane owes and waits for, and what has stalled, each after a newline.
	Standing string
}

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

// ReadOptions shape a Read. The zero value takes all unread mail and does not wait.
type ReadOptions struct {
	// Wait is how long to wait if there is no mail. Any allowed message but
	// an fyi ends the wait, so lanes that wait on each other cannot deadlock.
	Wait time.Duration
	// Until, if set, is asked at each poll whether to end the wait with no mail.
	Until func() bool
	// HoldAfter, if set, is how far into the wait mail is still handed over.
	// Later mail is only announced, as the caller's host may have given up.
	HoldAfter time.Duration
	// Last, if set, shows that many of the latest messages, read or not,
	// instead. It neither waits nor marks anything.
	Last     int
	Limit    int // if set, the most messages to take
	OnePage  bool
	PageSize int            // if set, instead of the default
	Peek     bool           // mark nothing
	Guest    *mailbox.Guest // if set, mark nothing but in the guest's own memory
	Standing bool           // give it with each page, unless nothing is marked
}

// Read hands mail to deliver, a page at a time, and at least once. The mail is
// marked read only after deliver has taken every page without error. Of several
// readers at once, one gets each message. The end of ctx only cuts the wait
// short: to take nothing, deliver returns an error.
func (l *Lane) Read(ctx context.Context, o ReadOptions, deliver func(Page) error) (Taken, error) {
	if err := l.checkCase(); err != nil {
		return Taken{}, err
	}
	o.PageSize = cmp.Or(o.PageSize, pageSize)
	if o.Last > 0 {
		return l.showLast(o, deliver)
	}
	r := &reader{ReadOptions: o, lane: l, deliver: deliver, start: time.Now()}
	if o.Wait > 0 {
		if err := r.await(ctx); !errors.Is(err, errNoMail) {
			return r.taken, err
		}
	}
	err := r.withMailbox(ctx, r.handOver)
	return r.taken, err
}

// openAsReader refuses a reader whose own list is not the lane's. It would
// either be shown what it does not want, or pass over what the lane does.
func (l *Lane) openAsReader() (*mailbox.Mailbox, error) {
	m, err := l.open()
	if err != nil || m.Card == nil || !l.Allow.Given() || l.Allow.Equal(m.Card.Allow) {
		return m, err
	}
	m.Close()
	return nil, fmt.Errorf("lane %s admits %s, but this reader's %s says %s, so nothing was read; unset the variable, or start the lane with that list",
		l.Name, m.Card.Allow, EnvAllow, l.Allow)
}

var errNoMail = errors.New("no mail came")

// A reader is one Read.
type reader struct {
	ReadOptions
	lane    *Lane
	deliver func(Page) error
	start   time.Time
	taken   Taken

	// No mail lies before searched for as long as the basis holds, so a wait
	// need not go through the same blocked lines again.
	searched inbox.Cursor
	basis    store.Basis
}

// await hands over the first mail that comes, or returns errNoMail.
func (r *reader) await(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, r.Wait)
	defer cancel()
	step := func(bool) error {
		switch err := r.withMailbox(waiting, r.handOverAny); {
		case errors.Is(err, errNoMail), errors.Is(err, disk.ErrBusy) && r.taken.Messages == 0:
			return nil
		default:
			return cmp.Or(err, tailer.Done)
		}
	}
	if err := step(false); errors.Is(err, tailer.Done) {
		return nil
	} else if err != nil {
		return err
	}

	if r.lane.Visitor && !r.Peek { // so that senders know of the lane while it waits
		if lock, err := r.lane.Box().AwaitMail(); err == nil {
			defer lock.Release()
		}
	}
	watcher, err := r.lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err = watcher.Follow(waiting, step); err != nil && errors.Is(err, waiting.Err()) {
		return errNoMail
	}
	return err
}

func (r *reader) marks() bool { return !r.Peek && r.Guest == nil }

// withMailbox opens the mailbox for use, under the read lock if mail is to be marked.
func (r *reader) withMailbox(ctx context.Context, use func(*mailbox.Mailbox) error) error {
	marks := r.marks()
	if marks {
		lock, err := r.lane.Box().LockReading(ctx)
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	m, err := r.lane.openAsReader()
	if err != nil {
		return err
	}
	defer m.Close()
	switch {
	case r.Guest != nil:
		defer r.Guest.Enter(m)()
	case marks && m.Card.Far() != nil:
		return fmt.Errorf("lane %s lives on another machine, and reading here would keep its mail from it; read it there, or use --peek", r.lane.Name)
	case marks:
		// Saving first finds a full disk before any mail is shown.
		if err := m.Recover(); err != nil {
			return err
		}
		if err := r.lane.makeKnown(m, nil); err != nil {
			return err
		}
	}
	return use(m)
}

// handOverAny is handOver if there is mail, and otherwise returns errNoMail.
func (r *reader) handOverAny(m *mailbox.Mailbox) error {
	if first := m.FirstUnread(); r.basis != m.Basis() || r.searched.Offset < first.Offset {
		r.searched, r.basis = first, m.Basis()
	}
	found := false
	stop, err := m.Scan(r.searched, func(e mailbox.Entry) bool {
		found = e.Wakes()
		return !found
	})
	r.searched = stop.Cursor
	if err != nil || !found && !m.HasUntoldLoss() && (r.Until == nil || !r.Until()) {
		return cmp.Or(err, errNoMail)
	}
	return r.handOver(m)
}

// handOver delivers what is unread, even if that is nothing, and marks it.
func (r *reader) handOver(m *mailbox.Mailbox) error {
	if !r.marks() {
		p := m.NewPass()
		last, err := r.pages(m, p, "")
		if err == nil && !last.Held && !r.Peek {
			r.taken.putBack = r.Guest.Remember(m, p.Offer)
		}
		return err
	}
	view := r.lane.asks.View(m) // first, so that no ask which has closed is handed over
	defer view.Close()
	var standing asks.Standing
	text := ""
	if r.Standing {
		standing = view.Standing()
		text = standing.Text()
	}
	p := m.NewPass()
	p.Extra = view.Extra
	last, err := r.pages(m, p, text)
	if err != nil {
		return err
	}
	if !last.Held {
		if r.taken.putBack, err = m.MarkRead(p.Offer); err != nil {
			return fmt.Errorf("this mail stays unread, and will be shown again: %w", err)
		}
	}
	if standing.Told(); r.Standing || r.taken.Messages > 0 {
		view.NoteSign()
	}
	return r.lane.makeKnown(m, last.Messages)
}

// pages delivers the pages of a pass, and returns the last.
func (r *reader) pages(m *mailbox.Mailbox, p *mailbox.Pass, standing string) (page Page, err error) {
	limit := cmp.Or(r.Limit, math.MaxInt)
	for notes := m.ReaderNotes(); !page.Last; notes = nil {
		if page.Messages, page.Notes, page.More, err = p.Next(limit, r.PageSize); err != nil {
			return page, err
		}
		if len(page.Messages) > 0 && r.HoldAfter > 0 && time.Since(r.start) > r.HoldAfter {
			page = Page{Held: true, Last: true, Standing: standing}
			return page, r.deliver(page)
		}
		page.Notes, page.Standing, page.Last = append(page.Notes, notes...), standing, !page.More || p.Messages == limit || r.OnePage
		if err := r.deliver(page); err != nil {
			return page, err
		}
	}
	r.taken = Taken{Messages: p.Messages}
	return page, nil
}
