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

// find returns the message that a ref names, if that is still in its inbox.
func (b *Board) find(ctx context.Context, want ref) (row traffic.Row, ok bool) {
	q := traffic.Query{To: []inbox.Name{""}, At: &store.Position{}, Last: 1}
	if _, err := fmt.Sscanf(want.At, "%d/%d/%s", &q.At.Edition, &q.At.Offset, &q.To[0]); err == nil {
		_ = b.search(ctx, q, func(r traffic.Row) { row, ok = r, refToRow(r) == want }) // the traffic tells of a lane that cannot be read
	}
	return row, ok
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
