package lane

import (
	"hash/maphash"

	"sidedoor/inbox"
)

// RecentLines is how many of an inbox's latest lines a Recent knows, at least.
const RecentLines = 100_000

// A Recent knows what an inbox has lately been given, so that a delivery which
// is repeated is stored once. It learns that from the inbox itself: a separate
// record could disagree with it after a crash. One goroutine at a time uses it.
type Recent struct {
	seed         maphash.Seed
	newer, older map[uint64]struct{}
}

// LoadRecent reads the end of a box's inbox. Lines with equal keys are the same delivery.
func LoadRecent(box inbox.Box, key func(line []byte) []byte) (*Recent, error) {
	file, err := box.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := &Recent{seed: maphash.MakeSeed(), newer: map[uint64]struct{}{}, older: map[uint64]struct{}{}}
	_, err = file.Rewind(RecentLines, func(line inbox.Line) bool {
		r.older[maphash.Bytes(r.seed, key(line.Text))] = struct{}{}
		return true
	})
	return r, err
}

// Add notes a key, and reports whether it is new. If its line is then not
// stored, the Recent must be loaded anew.
func (r *Recent) Add(key []byte) bool {
	sum := maphash.Bytes(r.seed, key)
	_, inNewer := r.newer[sum]
	if _, inOlder := r.older[sum]; inNewer || inOlder {
		return false
	}
	if len(r.newer) == RecentLines {
		r.newer, r.older = map[uint64]struct{}{}, r.newer
	}
	r.newer[sum] = struct{}{}
	return true
}
