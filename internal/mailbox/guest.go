package mailbox

import (
	"sync"

	"sidedoor/internal/store"
)

// A Guest sees a lane's unread mail once, and leaves it unread for the lane's
// owner. The zero value has seen nothing.
type Guest struct {
	mu   sync.Mutex
	seen store.Journal
}

// Enter makes what the guest has seen look read in m, until leave is called.
func (g *Guest) Enter(m *Mailbox) (leave func()) {
	g.mu.Lock()
	if !m.Fits(g.seen.Position) {
		g.seen = store.Journal{Edition: m.read.Edition, PutBacks: g.seen.PutBacks + 1}
	}
	m.read.Advance(g.seen.Done, g.seen.Cursor)
	m.read.PutBacks += g.seen.PutBacks
	m.read.Loss = nil // which is for the owner to hear
	return g.mu.Unlock
}

// Remember is MarkRead for a guest that has entered.
func (g *Guest) Remember(m *Mailbox, o Offer) (putBack func() error) {
	g.seen.Advance(m.gate.spans(o.From, o.To.Offset), o.To)
	return func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.seen.Done = g.seen.Done.Without(o.Taken)
		g.seen.PutBacks++
		return nil
	}
}
