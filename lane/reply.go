package lane

import (
	"context"
	"errors"

	"sidedoor/inbox"
	"sidedoor/tailer"
)

// Replies is a place in this lane's inbox from which to look for answers. Take
// it before sending, so that a quick answer is not missed.
type Replies struct {
	lane *Lane
	from inbox.Cursor
}

// ExpectReplies marks the present end of the inbox.
func (l *Lane) ExpectReplies() (Replies, error) {
	m, err := l.openAsReader()
	if err != nil {
		return Replies{}, err
	}
	defer m.Close()
	end, err := m.file.End()
	return Replies{l, end}, err
}

// Await hands deliver the first allowed reply to each message that was stored,
// and returns ctx's error if that ends first. It marks nothing read: that would
// pass over the other mail around the replies.
func (r Replies) Await(ctx context.Context, sent []Receipt, deliver func(inbox.Message) error) error {
	unanswered := map[string]bool{}
	for _, receipt := range sent {
		if receipt.OK {
			unanswered[receipt.ID] = true
		}
	}
	if len(unanswered) == 0 {
		return errors.New("no message was stored, so no reply can come; send it again")
	}
	watcher, err := r.lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	tail := tailer.New(r.lane.Box(), r.from)
	defer tail.Close()

	return watcher.Follow(ctx, func(bool) error {
		return Drain(ctx, tail, r.lane.Mailbox, func(e Entry) error {
			id := e.Message.Meta.String(inbox.KeyReplyTo)
			if !unanswered[id] {
				return nil
			}
			delete(unanswered, id)
			if err := deliver(e.Message); err != nil || len(unanswered) > 0 {
				return err
			}
			return tailer.Done
		})
	})
}

// Drain shows visit each line that waits for a tailer, in the state that it has
// by then. It opens the mailbox once for each batch.
func Drain(ctx context.Context, tail *tailer.Tailer, open func() (*Mailbox, error), visit func(Entry) error) error {
	return tail.Drain(ctx, func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
		m, err := open()
		if err != nil {
			return batch.Start, err
		}
		defer m.Close()
		for _, line := range batch.Lines {
			if err := visit(m.Entry(line)); err != nil {
				return batch.Start, err
			}
		}
		return batch.End, nil
	})
}
