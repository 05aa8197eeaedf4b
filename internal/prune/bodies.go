package prune

import (
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// Usage is what a lane's body files take.
type Usage struct {
	Files int
	Bytes int64
}

// Plus returns the usage with one more file.
func (u Usage) Plus(size int64) Usage { return Usage{u.Files + 1, u.Bytes + size} }

// Within reports whether the usage passes neither part of a limit.
func (u Usage) Within(limit Usage) bool { return u.Files <= limit.Files && u.Bytes <= limit.Bytes }

// Trim deletes the bodies of read mail, oldest first, until the rest are within
// a limit. It returns what is left, which is more if that much is unread.
func Trim(box store.Box, limit Usage) (left Usage, err error) {
	files, err := box.Files()
	if err == nil {
		_, left, err = removeSpent(files, limit, 0)
	}
	return left, err
}

// removeSpent deletes the bodies that no unread message points to, oldest first, until what is
// left is within a limit or newer than keep. It goes by each body's message, since a running lane
// keeps the files' own times fresh.
func removeSpent(files store.Files, limit Usage, keep time.Duration) (removed int, left Usage, err error) {
	bodies := files.Bodies()
	for _, body := range bodies {
		left = left.Plus(body.Size)
	}
	if left.Within(limit) {
		return 0, left, nil
	}
	type message struct {
		found, unread bool
		sent          time.Time
	}
	messages := map[string]message{}
	for _, body := range bodies {
		messages[body.ID] = message{}
	}
	for _, box := range files.Inboxes() {
		m, err := mailbox.Open(box)
		if err != nil {
			return 0, left, err
		}
		_, err = m.Scan(inbox.Cursor{}, func(e mailbox.Entry) bool {
			if earlier, has := messages[e.ID]; has {
				// A blocked message can yet be read, until its inbox is set aside.
				unread := e.Delivery != mailbox.Read && !box.IsOld()
				messages[e.ID] = message{true, earlier.unread || unread, e.Message.Time()}
			}
			return true
		})
		if m.Close(); err != nil {
			return 0, left, err
		}
	}
	for i, body := range bodies {
		if sent := messages[body.ID].sent; !sent.IsZero() && sent.Before(body.Modified) {
			bodies[i].Modified = sent
		}
	}
	slices.SortFunc(bodies, func(a, b store.Body) int { return a.Modified.Compare(b.Modified) })
	for _, body := range bodies {
		if left.Within(limit) || keep > 0 && time.Since(body.Modified) < keep {
			break
		}
		// A body with no message may be one whose message is just being stored.
		if m := messages[body.ID]; m.unread || !m.found && time.Since(body.Modified) < leftoverAge {
			continue
		}
		if err := disk.Remove(body.Path); err != nil {
			return removed, left, err
		}
		removed, left = removed+1, Usage{left.Files - 1, left.Bytes - body.Size}
	}
	return removed, left, nil
}
