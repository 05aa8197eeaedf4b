package webhook

import (
	"fmt"
	"sync"
	"time"

	"sidedoor/internal/prune"
	"sidedoor/internal/store"
)

// maxBodies bounds a lane's body files. Their number slows all who list the folder.
var maxBodies = prune.Usage{Files: 5000, Bytes: 1 << 30}

var errNoRoom = fmt.Errorf("the bodies of unread mail have reached the limit of %d files or %d GiB; read the lane's mail, then send it again", maxBodies.Files, maxBodies.Bytes>>30)

// bodies keeps a lane's body files within maxBodies, by deleting those of read mail.
type bodies struct {
	box store.Box

	mu      sync.Mutex
	used    prune.Usage // at the last count, and since
	counted time.Time
}

// A need says whether a message is of any use without its body.
type need bool

const needed, ifRoom need = true, false

// attach stores a delivery's body, and returns its path.
func (b *bodies) attach(d delivery, n need) (path string, err error) {
	if err := b.reserve(int64(len(d.body)), n); err != nil {
		return "", err
	}
	return b.box.Attach(d.id, d.body)
}

func (b *bodies) reserve(size int64, n need) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := func() bool { return b.used.Files < maxBodies.Files && b.used.Bytes+size <= maxBodies.Bytes }
	// A count goes through the inbox, so it frees room for many, and is not
	// made for each event of a burst.
	if b.counted.IsZero() || !fits() && (n == needed || time.Since(b.counted) > time.Second) {
		if b.used, err = prune.Trim(b.box, prune.Usage{Files: maxBodies.Files * 9 / 10, Bytes: maxBodies.Bytes * 9 / 10}); err != nil {
			return err
		}
		b.counted = time.Now()
	}
	if !fits() {
		return errNoRoom
	}
	b.used.Files++
	b.used.Bytes += size
	return nil
}
