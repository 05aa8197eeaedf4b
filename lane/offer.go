package lane

import (
	"math"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// Offer returns the next page of unread mail, and marks nothing. It is for a route
// to the lane's agent that says only later whether the page arrived.
func (l *Lane) Offer() (page Page, _ mailbox.Offer, err error) {
	m, err := l.openAsReader()
	if err != nil {
		return page, mailbox.Offer{}, err
	}
	defer m.Close()
	view := l.asks.View(m)
	defer view.Close()
	page.Standing = view.Standing().Text()
	p := m.NewPass()
	p.Extra = view.Extra
	page.Messages, page.Notes, page.More, err = p.Next(math.MaxInt, pageSize)
	page.Notes, page.Last = append(page.Notes, m.ReaderNotes()...), !page.More
	return page, p.Offer, err
}

// Accept marks an offer's mail read, in any process. If the inbox or the allowlist
// has changed since, it marks nothing, and the mail comes again.
func (l *Lane) Accept(o mailbox.Offer) (Taken, error) {
	m, err := l.open()
	if err != nil {
		return Taken{}, err
	}
	defer m.Close()
	if err := m.Recover(); err != nil || !m.Fits(store.Position{Edition: o.Basis.Edition, Cursor: o.To}) {
		return Taken{}, err
	}
	putBack, err := m.MarkRead(o)
	if putBack == nil {
		return Taken{}, err
	}
	return Taken{o.Messages, putBack}, err
}
