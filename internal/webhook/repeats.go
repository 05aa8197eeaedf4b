package webhook

import (
	"hash/maphash"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// memory is how many of a lane's latest messages are known by their ids, at least.
const memory = 100_000

// storedIDs spare a search of the inboxes for each key that is new. They are learnt
// from the inboxes themselves: a separate record could disagree with them after a crash.
type storedIDs map[uint64]struct{}

var seed = maphash.MakeSeed()

// add reports whether an id may have been there already.
func (ids storedIDs) add(id string) (known bool) {
	sum := maphash.String(seed, id)
	_, known = ids[sum]
	ids[sum] = struct{}{}
	return known
}

// sendOnce sends a delivery that has a key, unless its message is stored.
func (h *handler) sendOnce(d delivery) (result, error) {
	h.keyed.Lock()
	defer h.keyed.Unlock()
	if h.ids == nil || len(h.ids) > 2*memory {
		ids, left := storedIDs{}, memory
		err := backward(h.box, func(line inbox.Line) bool {
			ids.add(inbox.Parse(line.Text).ID)
			left--
			return left > 0
		})
		if err != nil {
			return result{}, err
		}
		h.ids = ids
	}
	if !h.ids.add(d.id) {
		return h.send(d)
	}

	var first inbox.Message
	err := backward(h.box, func(line inbox.Line) bool {
		if line.MaySay(d.id) {
			first = inbox.Parse(line.Text)
		}
		return first.ID != d.id
	})
	switch {
	case err != nil:
		return result{}, err
	case first.ID != d.id: // it was refused, or has been deleted
		return h.send(d)
	case !d.repeats(first):
		return result{}, errKeyUsed
	}
	// Whoever wrote it may have failed before syncing it.
	return result{OK: true, ID: d.id, Repeated: true}, h.box.Append(nil)
}

// backward shows visit a lane's lines, the newest first, until it returns false.
// Unlike a mailbox, it works whatever is wrong with the lane's other files.
func backward(box store.Box, visit func(inbox.Line) bool) error {
	goOn := true
	through := func(box store.Box) error {
		file, err := box.Open()
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.Backward(func(line inbox.Line) bool {
			goOn = visit(line)
			return goOn
		})
		return err
	}
	// The inbox in use comes first, so that one which is set aside just now is in the listing.
	if err := through(box); err != nil || !goOn {
		return err
	}
	files, err := box.Files()
	for _, old := range slices.Backward(files.Olds()) {
		if err := through(old); err != nil || !goOn {
			return err
		}
	}
	return err
}
