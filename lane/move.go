package lane

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/sanitize"
)

const withdrawn = "Withdrawn: stop work on this."

// Cancel withdraws the open ask with an id, and any that were sent on its behalf.
// Its holder and its asker are told. Why may be empty.
func (l *Lane) Cancel(id, why string) (Receipt, error) {
	d, err := l.askToMove(id)
	if err != nil {
		return Receipt{}, err
	}
	return l.CancelDebt(d, why)
}

// CancelDebt is Cancel for an ask that the caller has found, and may move.
func (l *Lane) CancelDebt(d asks.Debt, why string) (Receipt, error) {
	return l.sendOne(Draft{To: []inbox.Name{d.Holder}, Kind: inbox.Cancel, ReplyTo: d.ID, Text: sanitize.NewText(cmp.Or(why, withdrawn))})
}

// Reassign gives the open ask with an id to another lane, with its holder's notes.
// It keeps its id and its asker, and its old holder is told.
func (l *Lane) Reassign(id string, to inbox.Name) (Receipt, error) {
	d, err := l.askToMove(id)
	if err != nil {
		return Receipt{}, err
	}
	return l.ReassignDebt(d, to)
}

// ReassignDebt is Reassign for an ask that the caller has found, and may move.
func (l *Lane) ReassignDebt(d asks.Debt, to inbox.Name) (Receipt, error) {
	if to == d.Holder || to == Everyone {
		return Receipt{}, fmt.Errorf("lane %s holds that ask; name one other lane", d.Holder)
	}
	if card, _ := l.Box().Of(d.Asker()).Card(); card.Far() != nil {
		return Receipt{}, fmt.Errorf("lane %s has asked that from another machine; reassign it there", d.From)
	}
	ask, err := asks.TextOf(l.Folder, &d)
	if err != nil {
		return Receipt{}, err
	}
	meta := ask.Meta.With(inbox.StringField(asks.KeyMovedFrom, string(d.Holder)))
	if notes := asks.Notes(l.Box().Of(d.Asker()), d.Holder)[d.ID]; notes != nil {
		meta = meta.With(asks.Progress(ask, notes, 20, 4000))
	}
	asker := l
	if d.Asker() != l.Name {
		asker, _ = New(Settings{Name: d.Asker(), Folder: l.Folder}) // which are as sound as ours
	}
	// In this order, a kill leaves two lanes with the work rather than none.
	receipt, err := asker.sendOne(Draft{To: []inbox.Name{to}, Kind: inbox.Ask, ID: d.ID, Text: ask.Content, Meta: meta, Strict: true})
	if errors.Is(err, inbox.ErrTooLarge) {
		return receipt, errors.New("with its notes, that ask is over the limit of 1,000,000 bytes; withdraw it, and ask anew with its text in a file")
	} else if err != nil {
		return receipt, err
	}
	if asker != l && receipt.Warning != "" {
		receipt.Warning = fmt.Sprintf("For the asker, %s: %s", asker.Name, receipt.Warning)
	}
	_, err = l.sendOne(Draft{
		To: []inbox.Name{d.Holder}, Kind: inbox.Cancel, ReplyTo: d.ID, Meta: inbox.Meta{inbox.StringField(asks.KeyMovedTo, string(to))},
		Text: sanitize.NewText(fmt.Sprintf("Lane %s has this work now: stop work on it.", to)),
	})
	if err != nil {
		return receipt, fmt.Errorf("lane %s has the ask now, but %s still holds it too: %w", to, d.Holder, err)
	}
	if c, _ := asks.ClosingOf(l.Box().Of(d.Holder), d.Asker(), d.ID); c.Ask == d.Key && (c.Outcome != string(mailbox.Withdrawn) || c.Lane != to) {
		_, err = asker.sendOne(Draft{To: []inbox.Name{to}, Kind: inbox.Cancel, ReplyTo: d.ID, Text: sanitize.NewText(withdrawn)})
		return Receipt{}, errors.Join(fmt.Errorf("that ask was answered, withdrawn or reassigned meanwhile, so %s does not get it", to), err)
	}
	return receipt, nil
}

func (l *Lane) sendOne(draft Draft) (Receipt, error) {
	receipts, err := l.Send(draft)
	if err != nil {
		return Receipt{}, err
	}
	if !receipts[0].OK {
		return Receipt{}, errors.New(receipts[0].Error)
	}
	return receipts[0], nil
}

// askToMove returns the open ask with an id, if this lane may take it from its holder.
func (l *Lane) askToMove(id string) (asks.Debt, error) {
	found := asks.Look(l.Folder, 0).Where(func(d *asks.Debt) bool { return d.ID == id })
	if found == nil {
		return asks.Debt{}, fmt.Errorf("no open ask has the id %.80q; 'sidedoor log --open' lists those that are open", id)
	}
	first := found[0]
	found = slices.DeleteFunc(found, func(d asks.Debt) bool { return !d.MayBeMovedBy(l.Name) })
	switch {
	case len(found) == 0:
		return first, fmt.Errorf("lane %s does not wait for that ask; only %s, an asker further up, or human may withdraw or reassign it", l.Name, first.From)
	case slices.ContainsFunc(found, func(d asks.Debt) bool { return d.Holder != found[0].Holder || d.From != found[0].From }):
		return first, fmt.Errorf("%d open asks have the id %.80q; withdraw one with 'sidedoor send HOLDER WHY --lane ASKER --cancel --reply-to ID'", len(found), id)
	}
	return found[0], nil
}
