package asks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// This file is the one place where asks close.

// A round closes some asks. It runs under the lock of the lane whose mail calls for that.
type round struct {
	*ledger
	touched []*book      // with closings, those of children first
	told    []inbox.Name // that have been sent a cancel
}

// inRound runs decide, which also gets the lane's file, and writes down what it has closed.
func (l *ledger) inRound(b *book, decide func(*round, *file)) {
	r := &round{ledger: l}
	_ = fileOf(b.mailbox.Box).Update(func(f *file, _ error) error { // unsaved, the next look does the same again
		l.expire() // another process may have closed some since they were loaded
		decide(r, f)
		if r.write(); l.failed || b.err != nil {
			return store.ErrUnchanged
		}
		b.saveIn(f)
		return nil
	})
	for _, name := range r.told {
		l.stale[name], l.books[name].settled = true, false
		l.settled(name)
	}
}

// settled returns a lane's book, once the replies that have come to it have done their work.
func (l *ledger) settled(name inbox.Name) *book {
	b := l.book(name)
	if !b.settled && len(b.Pending) > 0 {
		b.settled = true
		l.inRound(b, func(r *round, _ *file) {
			var waiting []reply
			for _, each := range l.book(name).Pending {
				if each.Kind == inbox.Cancel {
					r.cancel(b, each)
				} else if r.answer(b, &each) {
					waiting = append(waiting, each)
				}
			}
			b.Pending = waiting
		})
	}
	return b
}

// answer takes one that has come to a lane. It reports true if that has yet to reach it.
func (r *round) answer(to *book, a *reply) (waits bool) {
	chain := r.match(r.book(inbox.Name(a.From)), *a, func(chain []held) int {
		if a.PassesOn {
			return 0
		}
		if place := slices.Index(waiters(chain), to.name()); place >= 0 || !r.closedAbove(chain, a.Key) {
			return place
		}
		return len(chain)
	})
	if chain == nil {
		return false
	}
	m := to.mailbox
	state := m.DeliveryOf(a.Ref)
	// If the ask came from another machine, no bridge may lead back to its asker.
	asked := chain[len(chain)-1].ask
	if i := slices.IndexFunc(chain, func(h held) bool { return h.ask.Asker() == to.name() }); i >= 0 {
		asked = chain[i].ask
	}
	stranded := asked.Crossings > 0 && m.Card == nil && state != mailbox.Read && !m.Box.TakesArrivals()
	a.Ask, a.Stuck = chain[0].ask.Key, state == mailbox.Blocked || state == mailbox.Skipped || stranded
	onItsWay := m.Card.Far() != nil && state != mailbox.Read && !m.WasCarried(a.Offset, a.From)
	if a.Kind != inbox.Ask && (a.Stuck || onItsWay) { // an ask here is a hand-on of format 3
		return true
	}
	outcome := mailbox.Answered
	if a.Kind == inbox.Decline {
		outcome = mailbox.Declined
	}
	c := store.Closing{Outcome: string(outcome), By: a.Key, Lane: to.name()}
	if m.Card.Far() != nil && untimed(a.Key) != a.Key {
		c.ReplyTo = a.To
	}
	r.closeUp(chain, c)
	return false
}

// closedAbove reports whether an answer has closed the parent of a chain, and was then interrupted.
func (r *round) closedAbove(chain []held, answer store.Key) (closed bool) {
	if top := chain[len(chain)-1].ask; top.Parent != "" {
		_, closed = store.BoxOf(r.folder, top.Asker()).Record().LastClosing(top.Parent, func(c store.Closing) bool { return c.By == answer })
	}
	return closed
}

// match returns the chain of the ask that a reply is for, or nil. Scripts use an id again, or each
// other's: the ask with the least distance comes first, then the oldest. Below zero, it does not fit.
func (r *round) match(holder *book, to reply, distance func([]held) int) (best []held) {
	least := -1
	for _, ask := range holder.withID(to.To) {
		if ask.Reusable && to.Ask != ask.Key && holder.wasForAnother(ask, to) {
			continue
		}
		chain := r.chain(held{holder, ask})
		if d := distance(chain); d >= 0 && (best == nil || d < least) {
			best, least = chain, d
		}
		if least == 0 {
			break
		}
	}
	return best
}

// A history is a holder's closings, as far as they have been needed.
type history struct {
	ids  map[[2]string]bool // by asker and id
	by   map[store.Key]bool
	word string // that they were found by; empty for all
}

func (h *history) add(c store.Closing) {
	if from, _, id := partsOf(c.Ask); h.ids != nil {
		h.ids[[2]string{from, id}], h.by[c.By] = true, true
	}
}

// wasForAnother reports whether a reply belongs to an earlier ask with the same id. Times count
// only if there may have been one, so that a clock which goes back keeps no other ask open.
func (b *book) wasForAnother(ask *Ask, r reply) bool {
	h := &b.history
	if h.ids == nil || h.word != "" && h.word != ask.ID {
		word := ""
		if h.ids == nil {
			word = ask.ID
		}
		*h = history{map[[2]string]bool{}, map[store.Key]bool{}, word}
		_, _ = b.mailbox.Box.Record().Closings(inbox.Cursor{}, word, h.add) // catchUp has just read it
		for _, c := range b.closing {
			h.add(c.Closing)
		}
	}
	usedBefore := h.ids[[2]string{ask.From, ask.ID}] || b.At.Edition > 0 // a prune takes the record along
	return h.by[r.Key] || usedBefore && ask.Exact && r.By.Before(ask.Since)
}

// closeUp closes an ask that was answered, and each one on the way up to the
// lane that has the answer, as far as one that has another open child.
func (r *round) closeUp(chain []held, c store.Closing) {
	reaches := slices.Contains(waiters(chain), c.Lane) || r.closedAbove(chain, c.By)
	for i, h := range chain {
		// Only a holder's own machine knows all its children. That closes the parent, and reports it.
		if i > 0 && (h.mailbox.Card.Far() != nil || len(r.children(h)) > 0) {
			return
		}
		if r.close(h, c); h.ask.Asker() == c.Lane || !reaches {
			return
		}
	}
}

func (r *round) close(h held, c store.Closing) {
	if h.closing == nil {
		r.touched, h.isClosing = append(r.touched, h.book), map[store.Key]bool{}
	}
	closed := mailbox.Closed{Ref: h.ask.Ref, Closing: c}
	if closed.Ask = h.ask.Key; h.ask.Gone {
		closed.Ref = mailbox.Ref{}
	}
	h.closing, h.isClosing[closed.Ask] = append(h.closing, closed), true
	h.history.add(closed.Closing)
}

// write takes the lanes that hold parents first. If it is interrupted, the next look finds the open child's answer again.
func (r *round) write() {
	for _, b := range slices.Backward(r.touched) {
		r.failed = r.failed || b.mailbox.CloseAsks(b.closing) != nil
		r.release(b)
		closings := make([]store.Closing, len(b.closing))
		for i, c := range b.closing {
			closings[i] = c.Closing
		}
		b.remove(closings)
		b.closing, b.isClosing = nil, nil
	}
}

// mayWithdraw reports whether a lane may withdraw an ask for which some wait.
func mayWithdraw(name inbox.Name, waiters []inbox.Name) bool {
	return name == mailbox.Human || slices.Contains(waiters, name)
}

// cancel takes one that has come to a holder.
func (r *round) cancel(holder *book, c reply) {
	by := inbox.Name(c.From)
	chain := r.match(holder, c, func(chain []held) int {
		switch ask, waiters := chain[0].ask, waiters(chain); {
		case !ask.Gone && ask.Offset > c.Offset || !mayWithdraw(by, waiters):
			return -1
		case by == ask.Asker():
			return 0
		}
		return 1
	})
	if chain == nil {
		return
	}
	h := chain[0]
	if m := holder.mailbox; m.Card.Far() == nil && m.DeliveryOf(c.Ref) == mailbox.Blocked && m.Admits(h.ask.Asker()) {
		r.tell(h.name(), h.ask.Asker(), h.ask, inbox.Cancel, fmt.Sprintf("Withdrawn by %s.", by))
	}
	r.withdraw(h, store.Closing{Outcome: string(mailbox.Withdrawn), By: c.Key, Lane: c.MovedTo}, c.Why)
}

// withdraw closes an ask, and sees to those around it. Each machine does so for its own lanes.
// The mail comes first, so that a kill repeats it rather than loses it.
func (r *round) withdraw(h held, c store.Closing, why string) {
	by, _, _ := partsOf(c.By)
	if asker := r.book(h.ask.Asker()).mailbox; by != h.ask.From && c.Lane == "" && asker.Card.Far() == nil && inbox.IsName(by) {
		from := inbox.Name(by)
		if !asker.Admits(from) {
			from, why = h.name(), ""
		}
		r.tell(h.ask.Asker(), from, h.ask, inbox.Plain, fmt.Sprintf("%s has withdrawn your ask %s to %s, so no answer will come. %s", by, inbox.ShowID(h.ask.ID), h.name(), why))
	}
	if h.mailbox.Card.Far() == nil {
		for _, child := range r.children(h) {
			r.tell(child.name(), h.name(), child.ask, inbox.Cancel, "Withdrawn, with the work that it was part of.") // why is from a lane that it may block
			r.told = append(r.told, child.name())
		}
	}
	r.close(h, c)
}

// tell sends a lane word about an ask, and returns the key of that.
func (r *round) tell(to, from inbox.Name, about *Ask, kind inbox.Kind, text string) store.Key {
	var meta inbox.Meta
	if kind != inbox.Plain {
		meta = inbox.Meta{inbox.StringField(inbox.KeyReplyTo, about.ID)}
	}
	m := inbox.NewMessage(from, to, sanitize.NewText(strings.TrimSpace(text)), meta)
	m.ID, m.Kind, m.Thread = inbox.DerivedID(fmt.Sprint(about.Key, to, kind)), kind, cmp.Or(about.Labels.Thread, about.ID)
	line, err := m.Encode()
	r.failed = r.failed || err != nil || r.folder.Box(to).Append(line) != nil
	return KeyOf(m, store.Position{})
}

// Abandon declines some of a lane's asks on its behalf, because their lines are about to go.
func Abandon(box store.Box, why string, goes func(Debt) bool) error {
	l := newLedger(box.Folder, nil)
	defer l.close()
	keys := map[store.Key]bool{}
	for _, d := range l.owed(box.Lane) {
		if goes(d) {
			keys[d.Key] = true
		}
	}
	if len(keys) == 0 {
		return nil
	}
	l.inRound(l.book(box.Lane), func(r *round, _ *file) {
		b := l.book(box.Lane)
		for i := range b.Open {
			if ask := &b.Open[i]; keys[ask.Key] {
				c := store.Closing{Outcome: string(mailbox.Declined), Lane: ask.Asker()}
				// A name that nobody reads or waits under gets no inbox for this.
				if asker := box.Of(ask.Asker()); asker.Exists() || asker.Known() || asker.Lane == mailbox.Human {
					c.By = r.tell(asker.Lane, box.Lane, ask, inbox.Decline, why)
				}
				r.close(held{b, ask}, c)
			}
		}
	})
	return l.failure()
}
