package webhook

import (
	"sync"
	"time"

	"sidedoor/internal/prune"
	"sidedoor/internal/store"
)

// maxBodies bounds a lane's body files. Their number slows all who list the folder.
var maxBodies = prune.Usage{Files: 5000, Bytes: 1 << 30}

// countRarely suits a body that its message can do without: a count goes through the
// inbox, which is too slow for each event of a burst.
const countRarely = time.Second

// bodies keeps a lane's body files within maxBodies, by deleting those of read mail.
type bodies struct {
	mu      sync.Mutex
	used    prune.Usage // at the last count, and since
	counted time.Time
}

// attach stores a delivery's body, and returns its path. If there seems to be no
// room, it counts again, unless the last count is newer than trusted.
func (b *bodies) attach(box store.Box, d delivery, trusted time.Duration) (path string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := int64(len(d.body))
	if b.counted.IsZero() || !b.used.Plus(size).Within(maxBodies) && time.Since(b.counted) >= trusted {
		// With a tenth to spare, one count makes room for many.
		if b.used, err = prune.Trim(box, prune.Usage{Files: maxBodies.Files * 9 / 10, Bytes: maxBodies.Bytes * 9 / 10}); err != nil {
			return "", err
		}
		b.counted = time.Now()
	}
	if !b.used.Plus(size).Within(maxBodies) {
		return "", errNoRoom
	}
	b.used = b.used.Plus(size)
	return box.Attach(d.id, d.body)
}
