package asks

import (
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// format3 is what an asks file of format 3 says. That wrote no closings down, and had other rules for them.
type format3 struct {
	Asked   *store.Position `json:"asked,omitzero"` // how far it had gone through the inbox
	WasOpen []struct {
		ID      string         `json:"id"`
		From    string         `json:"from"`
		Since   time.Time      `json:"since"`
		Untimed bool           `json:"untimed,omitzero"`
		Spot    store.Position `json:"spot"`
	} `json:"open,omitzero"`
}

// takeOverFormat3 closes the asks that the file had seen, and no longer lists.
func (l *ledger) takeOverFormat3(b *book) {
	old := b.stored.format3
	b.stored.format3, b.unsaved = format3{}, true
	open, cancelled := map[store.Key]bool{}, map[[2]string]bool{}
	for _, was := range old.WasOpen {
		key := store.Key(fmt.Sprint(was.From, " ", was.Spot.Edition, ":", was.Spot.Offset, " ", was.ID))
		if !was.Untimed {
			key = store.Key(was.From + " " + was.Since.UTC().Format(time.RFC3339Nano) + " " + was.ID)
		}
		if found := b.withID(was.ID); len(found) == 0 && !b.mailbox.Fits(*old.Asked) || was.Spot.Edition != b.At.Edition && len(found) == 0 {
			b.Open = append(b.Open, Ask{From: was.From, Key: key, ID: was.ID, Since: was.Since, Gone: true})
		} else if i := slices.IndexFunc(found, func(a *Ask) bool { return a.Position == was.Spot }); i >= 0 {
			key = found[i].Key
		}
		open[key] = true
	}
	for _, r := range b.Pending {
		cancelled[[2]string{r.From, r.To}] = cancelled[[2]string{r.From, r.To}] || r.Kind == inbox.Cancel
	}
	r, seen := &round{ledger: l}, b.mailbox.Fits(*old.Asked)
	for i := range b.Open {
		if ask := &b.Open[i]; seen && ask.Offset < old.Asked.Offset && !open[ask.Key] {
			c := store.Closing{Outcome: string(mailbox.Answered), Lane: ask.Asker()}
			if cancelled[[2]string{ask.From, ask.ID}] {
				c = store.Closing{Outcome: string(mailbox.Withdrawn)}
			}
			r.close(held{b, ask}, c)
		}
	}
	b.byID = nil
	r.write()
}
