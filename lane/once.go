package lane

import (
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
)

// SendOnce is Send for a caller that may have to try again, not knowing what became
// of its last try. A target that has had a copy under the same key gets no other,
// and its receipt is OK. Calls with one key must not overlap.
func (l *Lane) SendOnce(key string, draft Draft) ([]Receipt, error) {
	targets, err := l.resolve(&draft)
	if err != nil {
		return nil, err
	}
	had := slices.DeleteFunc(slices.Clone(targets), func(to inbox.Name) bool { return !l.HasSent(key, to) })
	draft.key, draft.To = key, slices.DeleteFunc(targets, func(to inbox.Name) bool { return slices.Contains(had, to) })
	var receipts []Receipt
	if len(draft.To) > 0 {
		if receipts, err = l.Send(draft); err != nil {
			return nil, err
		}
	}
	for _, to := range had {
		box := l.Box().Of(to)
		receipts = append(receipts, Receipt{OK: true, To: to, Inbox: box.Path, From: l.Name, ID: idFor(key, to), State: l.lookAt(box, true).state})
	}
	return receipts, nil
}

// HasSent reports whether a lane's last thousand lines hold what SendOnce has sent under a key.
func (l *Lane) HasSent(key string, to inbox.Name) (sent bool) {
	id := idFor(key, to)
	mailbox.Recent(l.Box().Of(to), id, func(e mailbox.Entry) bool {
		sent = e.ID == id && e.From == string(l.Name)
		return !sent
	})
	return sent
}

// idFor returns the id of a target's copy, or "" with no key.
func idFor(key string, to inbox.Name) string {
	if key == "" {
		return ""
	}
	return inbox.DerivedID(string(to) + " " + key)
}
