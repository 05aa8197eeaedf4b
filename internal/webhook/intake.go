package webhook

import (
	"hash/maphash"
	"sync"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// memory is how many of a lane's latest lines an intake knows, at least.
const memory = 100_000

// An intake lets each delivery into an inbox once, however often it comes.
// It learns what is stored from the inboxes themselves: a separate record could
// disagree with them after a crash.
type intake struct {
	box store.Box

	mu           sync.Mutex
	seed         maphash.Seed
	newer, older map[uint64]struct{} // nil when the inbox must be read
}

// take runs put, which must append each delivery whose id it finds new. When
// take returns nil, the ones that were not new are on disk too.
func (in *intake) take(put func(isNew func(id string) bool) error) (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.newer == nil {
		err = in.load()
	}
	if err == nil {
		err = put(in.add)
	}
	if err != nil {
		in.newer = nil // some of it may have landed
	}
	return err
}

func (in *intake) load() error {
	// Whoever wrote the last lines may have died before syncing them.
	if err := in.box.Append(nil); err != nil {
		return err
	}
	in.seed, in.newer, in.older = maphash.MakeSeed(), map[uint64]struct{}{}, map[uint64]struct{}{}
	// The inbox in use comes first, so that one which is set aside just now is in the listing.
	if err := in.learn(in.box); err != nil {
		return err
	}
	files, err := in.box.Files()
	inboxes := files.Inboxes()
	for i := len(inboxes) - 2; i >= 0 && len(in.older) < memory && err == nil; i-- {
		err = in.learn(inboxes[i])
	}
	return err
}

func (in *intake) learn(box store.Box) error {
	file, err := box.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	left := memory - len(in.older)
	_, err = file.Backward(func(line inbox.Line) bool {
		in.older[maphash.String(in.seed, inbox.Parse(line.Text).ID)] = struct{}{}
		left--
		return left > 0
	})
	return err
}

func (in *intake) add(id string) (isNew bool) {
	sum := maphash.String(in.seed, id)
	_, inNewer := in.newer[sum]
	if _, inOlder := in.older[sum]; inNewer || inOlder {
		return false
	}
	if len(in.newer) == memory {
		in.newer, in.older = map[uint64]struct{}{}, in.newer
	}
	in.newer[sum] = struct{}{}
	return true
}
