package lane

import (
	"context"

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

// Follow shows visit each line that comes, and calls step after each look, until
// one of them fails or returns tailer.Done, or ctx ends. It marks nothing read:
// that would pass over the other mail around the replies.
func (r Replies) Follow(ctx context.Context, visit func(Entry) error, step func() error) error {
	watcher, err := r.lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	tail := tailer.New(r.lane.Box(), r.from)
	defer tail.Close()
	return watcher.Follow(ctx, func(bool) error {
		if err := Drain(ctx, tail, r.lane.Mailbox, visit); err != nil {
			return err
		}
		return step()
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
