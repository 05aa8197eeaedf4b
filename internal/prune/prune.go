// Package prune frees the disk of mail that is done with. It only ever renames
// an inbox, so it is safe beside every writer, and it deletes no unread message
// unless it is forced to.
package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/words"
	"sidedoor/lane"
)

// leftoverAge is how old a file must be to be no step of a process still at work.
const leftoverAge = time.Hour

// A Result says what was done with one lane.
type Result struct {
	SetAside int64 // bytes
	Left     error // why the inbox was left in use
	Inboxes  int   // that were set aside earlier, and are now deleted
	Bodies   int   // deleted
}

// Lane sets a lane's inbox aside if all of it is read, and deletes the old
// inboxes and the read bodies that are older than keep.
func Lane(ctx context.Context, box inbox.Box, keep time.Duration) (r Result, err error) {
	m, err := lane.Open(box)
	if err != nil {
		return r, err
	}
	defer m.Close()
	files, err := box.Files()
	if err != nil {
		return r, err
	}
	// This also lets every holder see the answers here, before any are deleted.
	owed := asks.Look(box.Folder, 0).Owed(box.Lane)
	if size, _, _ := box.Stat(); size > 0 {
		if r.Left = whyLeave(m, files, owed); r.Left == nil {
			r.SetAside, r.Left = setAside(ctx, m)
		}
	}
	if files, err = box.Files(); err != nil {
		return r, err
	}
	if r.Bodies, err = removeBodies(files, keep); err != nil {
		return r, err
	}
	if inboxes := files.Inboxes(); len(inboxes) > 1 {
		r.Inboxes, err = m.RemoveOld(inboxes[:len(inboxes)-1], func(old inbox.Box) bool {
			_, modified, _ := old.Stat()
			return time.Since(old.SetAside) >= keep || time.Since(modified) >= keep
		})
	}
	return r, errors.Join(err, files.RemoveLeftovers(leftoverAge))
}

func whyLeave(m *lane.Mailbox, files inbox.Files, owed []asks.Debt) error {
	if len(owed) > 0 {
		return fmt.Errorf("it has %s open", words.Plural(len(owed), "ask"))
	}
	if path := files.OthersCursor(); path != "" {
		return fmt.Errorf("another program keeps its place in it, in %s; remove that file if the program is gone", path)
	}
	if m.Remote() != nil {
		return errors.New("the lane lives on another machine, and this may be the only copy of its mail")
	}
	return nil
}

func setAside(ctx context.Context, m *lane.Mailbox) (size int64, left error) {
	old, err := m.SetAside(ctx)
	if err != nil {
		return 0, err
	}
	_ = m.Box.Create() // for watchers; any sender makes it too
	size, _, _ = old.Stat()
	return size, nil
}

// removeBodies goes by each body's message, since a running lane keeps the
// files' own times fresh.
func removeBodies(files inbox.Files, keep time.Duration) (removed int, err error) {
	bodies := map[string]inbox.Body{}
	for _, body := range files.Bodies() {
		bodies[body.ID] = body
	}
	if len(bodies) == 0 {
		return 0, nil
	}
	expired, needed := map[string]bool{}, map[string]bool{}
	for _, box := range slices.Backward(files.Inboxes()) {
		m, err := lane.Open(box)
		if err != nil {
			return 0, err
		}
		_, err = m.Scan(inbox.Cursor{}, func(e lane.Entry) bool {
			if body, has := bodies[e.ID]; has {
				old := time.Since(e.Message.Time()) >= keep || time.Since(body.Modified) >= keep
				// A blocked message can yet be read, until its inbox is set aside.
				done := e.Delivery == lane.Read || !box.SetAside.IsZero()
				expired[e.ID], needed[e.ID] = true, needed[e.ID] || !done || !old
			}
			return true
		})
		if m.Close(); err != nil {
			return 0, err
		}
	}
	for id, body := range bodies {
		// A body with no message may be one whose message is just being stored.
		if !needed[id] && (expired[id] || time.Since(body.Modified) >= max(keep, leftoverAge)) {
			if err := body.Remove(); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, nil
}
