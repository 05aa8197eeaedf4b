package traffic

import (
	"cmp"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// An askBook says how the asks to one lane stand.
type askBook struct {
	box       store.Box
	end       store.Position // how far it was loaded; zero to have it loaded again
	open      map[store.Position]bool
	keys      map[store.Key]bool // of the open ones: an ask that has followed its holder here stands twice
	withdrawn map[[2]string]bool // by asker and id
}

// reach loads the book, unless that has gone past a line already.
func (b *askBook) reach(at store.Position) {
	if cmp.Or(cmp.Compare(at.Edition, b.end.Edition), cmp.Compare(at.Offset, b.end.Offset)) < 0 {
		return
	}
	holding, _ := asks.HoldingOf(b.box) // the search itself reports a lane that cannot be read
	b.end, b.open, b.keys = holding.End, map[store.Position]bool{}, map[store.Key]bool{}
	for _, d := range holding.Debts {
		b.open[d.Position], b.keys[d.Key] = b.open[d.Position] || !d.Gone, true
	}
}

func (b *askBook) isOpen(at store.Position) bool {
	b.reach(at)
	return b.open[at]
}

func (b *askBook) note(m inbox.Message) {
	if m.Kind == inbox.Cancel {
		b.withdrawn[[2]string{m.From(), m.ReplyTo()}] = true
	}
}

// recall adds how an ask has ended, if it has.
func (b *askBook) recall(m *mailbox.Mailbox, o mailbox.Outcome) mailbox.Outcome {
	outcomes := []mailbox.Outcome{o}
	if !b.isOpen(o.Position) {
		_ = m.Recall(outcomes) // settle then goes by the lines
	}
	return outcomes[0]
}

// settle gives the row of an ask its state. The record does not know how one has
// ended if its inbox was edited since, or was set aside in format 3.
func (b *askBook) settle(r *Row) {
	r.Open = !r.Delivery.Closed() && b.isOpen(r.Position)
	if r.Open || r.Delivery.Closed() || r.Delivery == mailbox.Blocked || r.Delivery == mailbox.Skipped || b.keys[r.key] {
		return
	}
	r.Delivery, r.Since = mailbox.Answered, (time.Time{})
	if b.withdrawn[[2]string{r.From, r.ID}] {
		r.Delivery = mailbox.Withdrawn
	}
}
