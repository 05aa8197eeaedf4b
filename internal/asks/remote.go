package asks

import (
	"reflect"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// maxReported is how many closings a bridge repeats in each report.
const maxReported = 64

// An Account is what a holder's own machine says of its debts. Only that machine
// sees a reminder, or an answer that goes to a lane there.
type Account struct {
	Owed   []Owed          `json:"owed,omitempty"`
	Closed []store.Closing `json:"closed,omitempty"`
	Sign   time.Time       `json:"sign,omitzero"`
}

// Owed is one debt in an Account.
type Owed struct {
	ID       string           `json:"id"`
	From     inbox.Name       `json:"from"`
	Since    time.Time        `json:"since"`
	Parent   string           `json:"parent,omitzero"`
	Labels   inbox.Labels     `json:"labels,omitzero"`
	Delivery mailbox.Delivery `json:"state"`
	Reminded time.Time        `json:"reminded,omitzero"`
	Waits    bool             `json:"waits,omitzero"`
	Unheard  bool             `json:"unheard,omitzero"`
}

func (o Owed) is(ask *Ask) bool { return o.ID == ask.ID && o.From == ask.Asker() }

// AccountOf returns the account of a holder that lives here.
func (s Survey) AccountOf(name inbox.Name) (a Account) {
	for _, d := range s.Owed(name) {
		// One whose answer is on its way is as good as waiting.
		a.Owed = append(a.Owed, Owed{d.ID, d.Asker(), d.Since, d.Parent, d.Labels, d.Delivery, d.Reminded, d.HolderWaits || d.AnswerTo != "", d.Unheard})
	}
	if b := s.books[name]; b != nil {
		if a.Closed = b.Closed; a.Owed != nil {
			a.Sign = holderOf(b).lastSign()
		}
	}
	return a
}

// Newest returns the account with at most n debts, and n closings.
func (a Account) Newest(n int) Account {
	a.Owed, a.Closed = a.Owed[max(0, len(a.Owed)-n):], a.Closed[max(0, len(a.Closed)-n):]
	return a
}

// Mirror takes the account of a holder that lives elsewhere, and closes what has closed there.
func Mirror(box store.Box, a Account) error {
	l := newLedger(box.Folder, nil)
	defer l.close()
	far := Account{Sign: a.Sign}
	for _, o := range a.Owed {
		if len(o.ID) <= mailbox.MaxID && inbox.IsName(string(o.From)) {
			far.Owed = append(far.Owed, o)
		}
	}
	b := l.settled(box.Lane)
	// A line with no time has another key there. If its id is used again, that ask is listed as owed once it has been read.
	find := func(c store.Closing) *Ask {
		_, _, id := partsOf(c.Ask)
		for _, ask := range b.withID(id) {
			if ask.Key == c.Ask && untimed(c.Ask) == c.Ask || untimed(ask.Key) == untimed(c.Ask) && b.mailbox.DeliveryOf(ask.Ref) == mailbox.Read &&
				!slices.ContainsFunc(far.Owed, func(o Owed) bool { return o.is(ask) }) {
				return ask
			}
		}
		return nil
	}
	if b.err != nil || reflect.DeepEqual(far, b.stored.Far) && !slices.ContainsFunc(a.Closed, func(c store.Closing) bool { return find(c) != nil }) {
		return b.err
	}
	l.inRound(b, func(r *round, f *file) {
		f.Far = far
		l.book(box.Lane)
		for _, c := range a.Closed {
			switch ask, outcome := find(c), mailbox.Delivery(c.Outcome); {
			case ask == nil || c.Lane != "" && !inbox.IsName(string(c.Lane)):
			case outcome == mailbox.Withdrawn:
				r.withdraw(held{b, ask}, c, "")
			case outcome == mailbox.Answered || outcome == mailbox.Declined:
				r.closeUp(l.chain(held{b, ask}), c)
			}
		}
	})
	return l.failure()
}

// withFar adds to the debts of a holder that lives elsewhere what its machine has
// said of them, and its debts to other lanes that live elsewhere.
func (l *ledger) withFar(debts []Debt, holder *book, matters func(inbox.Name, *Ask) bool) []Debt {
	for _, o := range holder.stored.Far.Owed {
		i := slices.IndexFunc(debts, func(d Debt) bool { return o.is(&d.Ask) })
		if i < 0 {
			d := Debt{From: string(o.From), ID: o.ID, Since: o.Since, Parent: o.Parent, Labels: o.Labels, Gone: true, Holder: holder.name()}
			if !matters(d.Holder, &d.Ask) || l.book(o.From).mailbox.Card.Far() == nil {
				continue // its asker is unknown here, or has had the answer by now
			}
			d.Waiters = append([]inbox.Name{o.From}, namesIn(o.Labels.For)...)
			i, debts = len(debts), append(debts, d)
		}
		d := &debts[i]
		d.Delivery, d.Reminded, d.waitsAfar, d.Unheard = o.Delivery, o.Reminded, o.Waits, d.Unheard || o.Unheard
	}
	return debts
}
