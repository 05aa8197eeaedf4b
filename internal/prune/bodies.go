package prune

import (
	"cmp"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A spentBody is one that no unread message points to.
type spentBody struct {
	store.Body
	since time.Time
}

// spentBodies returns them oldest first. It goes by each body's message, since
// a running lane keeps the files' own times fresh.
func spentBodies(files store.Files, bodies []store.Body) (spent []spentBody, err error) {
	if len(bodies) == 0 {
		return nil, nil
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
			return nil, err
		}
		_, err = m.Scan(inbox.Cursor{}, func(e mailbox.Entry) bool {
			if earlier, has := messages[e.ID]; has {
				// A blocked message can yet be read, until its inbox is set aside.
				unread := e.Delivery != mailbox.Read && !box.IsOld()
				messages[e.ID] = message{true, earlier.unread || unread, e.Message.Time()}
			}
			return true
		})
		m.Close()
		if err != nil {
			return nil, err
		}
	}
	for _, body := range bodies {
		// A body with no message may be one whose message is just being stored.
		if m := messages[body.ID]; m.found && !m.unread {
			spent = append(spent, spentBody{body, slices.MinFunc([]time.Time{cmp.Or(m.sent, body.Modified), body.Modified}, time.Time.Compare)})
		} else if !m.found && time.Since(body.Modified) >= leftoverAge {
			spent = append(spent, spentBody{body, body.Modified})
		}
	}
	slices.SortFunc(spent, func(a, b spentBody) int { return a.since.Compare(b.since) })
	return spent, nil
}

func removeBodies(files store.Files, keep time.Duration) (removed int, err error) {
	spent, err := spentBodies(files, files.Bodies())
	for err == nil && removed < len(spent) && time.Since(spent[removed].since) >= keep {
		if err = disk.Remove(spent[removed].Path); err == nil {
			removed++
		}
	}
	return removed, err
}

// Usage is what a lane's body files take.
type Usage struct {
	Files int
	Bytes int64
}

func (u Usage) within(limit Usage) bool { return u.Files <= limit.Files && u.Bytes <= limit.Bytes }

// Trim deletes the bodies of read mail, oldest first, until the rest are within
// a limit. It returns what is left, which is more if that much is unread.
func Trim(box store.Box, limit Usage) (left Usage, err error) {
	files, err := box.Files()
	bodies := files.Bodies()
	for _, body := range bodies {
		left = Usage{left.Files + 1, left.Bytes + body.Size}
	}
	if err != nil || left.within(limit) {
		return left, err
	}
	spent, err := spentBodies(files, bodies)
	for i := 0; err == nil && i < len(spent) && !left.within(limit); i++ {
		if err = disk.Remove(spent[i].Path); err == nil {
			left = Usage{left.Files - 1, left.Bytes - spent[i].Size}
		}
	}
	return left, err
}
