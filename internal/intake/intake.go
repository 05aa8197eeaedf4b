// Package intake lets deliveries from outside be stored once, however often they come.
package intake

import (
	"hash/maphash"
	"sync"

	"sidedoor/inbox"
)

// memory is how many of a lane's latest lines an Intake knows, at least.
const memory = 100_000

// An Intake stands before one inbox. It learns what is stored from the lane's
// inboxes themselves: a separate record could disagree with them after a crash.
type Intake struct {
	Box inbox.Box
	// Key returns what two lines share if they are the same delivery.
	Key func(line []byte) []byte

	mu           sync.Mutex
	seed         maphash.Seed
	newer, older map[uint64]struct{} // nil when the inbox must be read
}

// Take runs store, which must append each delivery whose key it finds new. When
// Take returns nil, the ones that were not new are on disk too.
func (in *Intake) Take(store func(isNew func(key []byte) bool) error) (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.newer == nil {
		err = in.load()
	}
	if err == nil {
		err = store(in.add)
	}
	if err != nil {
		in.newer = nil // some of it may have landed
	}
	return err
}

func (in *Intake) load() error {
	// Whoever wrote the last lines may have died before syncing them.
	if err := in.Box.Append(nil); err != nil {
		return err
	}
	in.seed, in.newer, in.older = maphash.MakeSeed(), map[uint64]struct{}{}, map[uint64]struct{}{}
	// The inbox in use comes first, so that one which is set aside just now is in the listing.
	if err := in.learn(in.Box); err != nil {
		return err
	}
	files, err := in.Box.Files()
	inboxes := files.Inboxes()
	for i := len(inboxes) - 2; i >= 0 && len(in.older) < memory && err == nil; i-- {
		err = in.learn(inboxes[i])
	}
	return err
}

func (in *Intake) learn(box inbox.Box) error {
	file, err := box.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Rewind(memory-len(in.older), func(line inbox.Line) bool {
		in.older[maphash.Bytes(in.seed, in.Key(line.Text))] = struct{}{}
		return true
	})
	return err
}

func (in *Intake) add(key []byte) (isNew bool) {
	sum := maphash.Bytes(in.seed, key)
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
