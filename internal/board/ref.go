package board

import (
	"context"
	"errors"
	"fmt"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/traffic"
)

// A ref is how the page names one message. An id is not enough: scripts give none, or one
// twice, and a reassigned ask keeps its own. Nor is a place, as someone may edit an inbox.
type ref struct {
	At string `json:"at"`
	ID string `json:"id,omitzero"`
}

func refTo(holder inbox.Name, o mailbox.Outcome, id string) ref {
	if o.Delivery == mailbox.Blocked || len(id) > mailbox.MaxID {
		id = ""
	}
	return ref{fmt.Sprintf("%d/%d/%s", o.Edition, o.Offset, holder), id}
}

func refToRow(r traffic.Row) ref { return refTo(r.Lane, r.Outcome, r.Message.ID) }

func refToAsk(d *asks.Debt) ref {
	return refTo(d.Holder, mailbox.Outcome{Ref: d.Ref, Delivery: d.Delivery}, d.ID)
}

var errGone = errors.New("that message is no longer in its inbox; find it again by a search")

// find returns the message that a ref names.
func (b *Board) find(ctx context.Context, want ref) (found traffic.Row, err error) {
	q := traffic.Query{To: []inbox.Name{""}, At: &store.Position{}, Last: 1}
	if _, err := fmt.Sscanf(want.At, "%d/%d/%s", &q.At.Edition, &q.At.Offset, &q.To[0]); err != nil || !inbox.IsName(string(q.To[0])) {
		return found, errGone
	}
	if err = b.search(ctx, q, func(r traffic.Row) { found = r }); err == nil && refToRow(found) != want {
		err = errGone
	}
	return found, err
}

// search shows each match of a query. Its error may be only of some lanes that it had to leave out.
func (b *Board) search(ctx context.Context, q traffic.Query, show func(traffic.Row)) error {
	var failures []error
	q.Folder, q.Literal = b.human.Folder, true
	q.Flush = func() error { return nil }
	q.Failed = func(err error) { failures = append(failures, err) }
	q.Show = func(r traffic.Row) error {
		show(r)
		return nil
	}
	err := traffic.Log(ctx, q)
	return errors.Join(append(failures, err)...)
}
