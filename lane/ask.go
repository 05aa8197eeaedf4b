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
	_, file, err := l.open(l.Name)
	if err != nil {
		return Replies{}, err
	}
	defer file.Close()
	end, err := file.End()
	return Replies{l, end}, err
}

var errAnswered = errors.New("every message has its reply")

// Await hands deliver the first allowed reply to each receipt's message, and
// returns ctx's error if that ends first. It moves no cursor: that would pass
// over the other mail around the replies.
func (r Replies) Await(ctx context.Context, sent []Receipt, deliver func(inbox.Message) error) error {
	open := map[string]bool{}
	for _, receipt := range sent {
		open[receipt.ID] = true
	}
	watcher, err := r.lane.watchInbox()
	if err != nil {
		return err
	}
	defer watcher.Close()
	tail := tailer.From(r.lane.Box(), r.from)
	defer tail.Close()

	match := func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
		v, err := r.lane.look(r.lane.Name)
		for _, line := range batch.Lines {
			message := inbox.Parse(line.Text)
			if id := message.Meta.String(inbox.KeyReplyTo); err == nil && open[id] && v.gate.Admits(message.From()) {
				delete(open, id)
				err = deliver(message)
			}
		}
		if err == nil && len(open) == 0 {
			err = errAnswered
		}
		return batch.End, err
	}
	for err == nil {
		if err = tail.Drain(ctx, match); err == nil {
			_, err = watcher.Wait(ctx)
		}
	}
	if errors.Is(err, errAnswered) {
		return nil
	}
	return err
}
