package asks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/sanitize"
	"sidedoor/tailer"
)

// beatEvery is how often a live holder shows that it is.
const beatEvery = tailer.PollInterval

// A Watch is a live lane's watch over its asks. One goroutine owns it.
type Watch struct {
	*Tracker
	// Push writes doorbells to the host.
	Push       func([]sanitize.Doorbell) error
	BurstLimit int

	next, nextSweep, lastPoll time.Time
	owes, greeted             bool
}

// Rang says that mail has come, which may be an ask or an answer.
func (w *Watch) Rang() {
	if soon := time.Now().Add(beatEvery); w.next.After(soon) {
		w.next = soon
	}
}

// Poll rings for each new stall of the lane's own asks, and returns only Push's error.
// With no ask open, it looks at the files twice a minute.
func (w *Watch) Poll() error {
	defer w.beat()
	now := time.Now()
	stallAfter, _ := w.Limits()
	// After a laptop has slept, every holder gets its time to give a sign.
	if slept := now.Round(0).Sub(w.lastPoll.Round(0)) - now.Sub(w.lastPoll); w.greeted && slept > time.Minute {
		w.next = now.Add(stallAfter)
	}
	if w.lastPoll = now; now.Before(w.next) {
		return nil
	}
	// On a very large folder, a look takes no more than a twentieth of the time.
	after := func(pause time.Duration) time.Time { return now.Add(max(pause, min(20*time.Since(now), time.Minute))) }
	pause := min(cmp.Or(stallAfter, time.Hour)/4, 30*time.Second)
	if !now.Before(w.nextSweep) {
		Look(w.Box.Folder, 0) // which finds what scripts have asked in this lane's name
		w.nextSweep = after(pause)
	}
	var s Survey
	var unrung []stall
	w.with(func(v *View) {
		s = v.survey()
		n := w.notices(v.book().stored.Notices)
		was := slices.Clone(n.List)
		if n.follow(w.Box.Lane, s); !slices.Equal(was, n.List) {
			w.changeNotices(func(n *notices) { n.follow(w.Box.Lane, s) })
		}
		unrung = n.where(func(each notice) bool { return !each.Rung })
	})
	if stallAfter > 0 && len(s.Awaited(w.Box.Lane)) > 0 {
		pause = min(stallAfter/24, 5*time.Second)
	}
	owed := s.Owed(w.Box.Lane)
	w.owes, w.next = len(owed) > 0, after(pause)
	if !w.greeted {
		w.greeted = true
		if err := w.ringForOldAsks(owed); err != nil {
			return err
		}
	}
	return w.ringForStalls(unrung)
}

func (w *Watch) beat() {
	if w.owes {
		w.Box.Beat()
	}
}

// ringForOldAsks covers those whose doorbells went to an earlier session.
func (w *Watch) ringForOldAsks(owed []Debt) error {
	if !slices.ContainsFunc(owed, func(d Debt) bool { return d.Delivery == mailbox.Rung && !d.Labels.Quiet() }) {
		return nil
	}
	unread := mailbox.StatusOf(w.Box).Unread
	return w.Push([]sanitize.Doorbell{sanitize.Notice(sanitize.Reminder, unread.Notice(), unread.Count)})
}

func (w *Watch) ringForStalls(stalls []stall) error {
	if len(stalls) == 0 {
		return nil
	}
	bells := make([]sanitize.Doorbell, len(stalls))
	for i, s := range stalls {
		bells[i] = sanitize.Notice(sanitize.Stall, s.textFor(w.Box.Lane), 1).With("lane", string(s.Holder)).With("id", s.ID).With("cause", string(s.Cause))
	}
	if w.BurstLimit > 0 && len(bells) > w.BurstLimit {
		bells = []sanitize.Doorbell{sanitize.Notice(sanitize.Stall, fmt.Sprintf("Sidedoor: %d of your asks have stalled; check_inbox says why.", len(bells)), len(bells))}
	}
	if err := w.Push(bells); err != nil {
		return err
	}
	w.changeNotices(func(n *notices) { n.mark(stalls, func(each *notice) { each.Rung = true }) })
	return nil
}
