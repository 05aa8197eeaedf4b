package traffic

import (
	"context"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/lane"
	"sidedoor/tailer"
)

// A followed is one lane whose new lines are shown.
type followed struct {
	box     inbox.Box
	tail    *tailer.Tailer
	reading errlog.Step
}

// follow shows the lines after ends as they come, those of new lanes too.
func follow(ctx context.Context, ends map[inbox.Name]inbox.Cursor, q Query) error {
	watcher := tailer.NewWatcher(zerolog.Nop())
	defer watcher.Close()
	var lanes []*followed
	have := map[inbox.Name]bool{}
	defer func() {
		for _, f := range lanes {
			f.tail.Close()
		}
	}()

	err := watcher.Follow(ctx, func(polled bool) error {
		if polled || lanes == nil {
			listing, err := q.Folder.List()
			if err != nil {
				return err
			}
			for _, name := range q.lanes(listing) {
				if box := q.Folder.Box(name); !have[name] {
					have[name], lanes = true, append(lanes, &followed{box: box, tail: tailer.New(box, ends[name])})
					watcher.Add(box.Path)
				}
			}
		}
		for _, f := range lanes {
			if err := f.drain(ctx, q); err != nil {
				return err
			}
		}
		return q.Flush()
	})
	if ctx.Err() != nil {
		return nil // the normal way out
	}
	return err
}

// drain returns only the errors that end the whole log.
func (f *followed) drain(ctx context.Context, q Query) (showErr error) {
	open := func() (*lane.Mailbox, error) { return lane.Open(f.box) }
	err := lane.Drain(ctx, f.tail, open, func(e lane.Entry) error {
		showErr = q.Show(f.box.Lane, e)
		return showErr
	})
	if showErr == nil && ctx.Err() == nil && f.reading.IsNew(err) {
		q.Failed(err)
	}
	return showErr
}
