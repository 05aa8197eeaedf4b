package host

import (
	"context"
	"sync/atomic"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/errlog"
	"sidedoor/internal/frame"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/webhook"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// lookAgain is how often a waker looks at a host that it cannot wake just now.
const lookAgain = 250 * time.Millisecond

// A waker wakes a host once for the mail that is unread, and again for new mail
// and for each reminder.
type waker struct {
	lane     *lane.Lane
	poked    chan struct{}
	reminded atomic.Bool
}

// A wakeFunc tries to wake a host. If it cannot yet, it says when to try again.
type wakeFunc func(unread mailbox.Unread, reminder bool) (again time.Duration, err error)

func newWaker(l *lane.Lane) *waker { return &waker{lane: l, poked: make(chan struct{}, 1)} }

// Rang asks for a wake-up, and does not wait for it.
func (w *waker) Rang(kind sanitize.Kind) {
	if kind == sanitize.Reminder {
		w.reminded.Store(true)
	}
	w.poke()
}

func (w *waker) poke() {
	select {
	case w.poked <- struct{}{}:
	default:
	}
}

func (w *waker) run(ctx context.Context, wake wakeFunc) {
	var wokenFor mailbox.Unread
	var retry <-chan time.Time
	var waking errlog.Step
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.poked:
		case <-retry:
		}
		retry = nil
		unread, err := waiting(w.lane)
		reminder := w.reminded.Swap(false)
		if err == nil && unread.Count > 0 && (reminder || !sameMail(unread, wokenFor)) {
			var again time.Duration
			again, err = wake(unread, reminder)
			if again > 0 {
				retry, unread = time.After(again), mailbox.Unread{}
			}
			wokenFor = unread
		}
		waking.Log(w.lane.Log, err, "cannot wake the host; the next doorbell or reminder tries again")
	}
}

// maxCarried is the most that a wake-up carries. Hosts cut longer text, or make it a file.
const maxCarried = 8 << 10

// waiting returns what a lane should be woken for: its unread mail, unless all of
// that is quiet, and the notices of its stalled asks.
func waiting(l *lane.Lane) (mailbox.Unread, error) {
	unread, err := l.Unread()
	if !unread.Wakes() {
		unread = mailbox.Unread{}
	}
	notices, serial := l.Untold()
	unread.Count, unread.Newest.Notices = unread.Count+notices, serial
	return unread, err
}

func sameMail(a, b mailbox.Unread) bool {
	return a.Newest == b.Newest && a.Count-a.Quiet == b.Count-b.Quiet
}

// A parcel is a page of mail, framed for a wake-up to carry.
type parcel struct {
	Offer mailbox.Offer `json:"offer"`
	Hops  int           `json:"hops"`

	mark, text string
	// fromPeers is set if every message is from a lane. Anyone may have written the others.
	fromPeers bool
}

// pack returns the unread mail, and false if it must be announced instead.
func pack(l *lane.Lane) (p parcel, ok bool) {
	page, offer, err := l.Offer()
	if notices, _ := l.Untold(); err != nil || len(page.Messages) == 0 || notices > 0 {
		return p, false
	}
	p = parcel{Offer: offer, Hops: asks.HopsOf(page.Messages), mark: inbox.NewID(), fromPeers: true}
	p.text = frame.Page(page, p.mark, false) + page.Standing
	for _, message := range page.Messages {
		p.fromPeers = p.fromPeers && inbox.IsName(message.From()) && message.From() != string(webhook.Sender)
	}
	return p, len(p.text) <= maxCarried
}
