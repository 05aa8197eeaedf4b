package traffic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/tailer"
)

// maxKept is for how many of a lane's latest rows the changes are shown.
const maxKept = 5000

// A followed is one lane whose new lines are shown.
type followed struct {
	*search
	tail    *tailer.Tailer
	reading errlog.Step
}

// follow shows new lines as they come, those of new lanes too, and each change of a state.
func follow(ctx context.Context, f *filter, searches map[inbox.Name]*search) error {
	watcher := tailer.NewWatcher(zerolog.Nop())
	defer watcher.Close()
	var lanes []*followed
	have := map[inbox.Name]bool{}
	defer func() {
		for _, each := range lanes {
			each.tail.Close()
		}
	}()
	err := watcher.Follow(ctx, func(polled bool) error {
		if polled || lanes == nil {
			listing, err := store.List(f.Folder)
			if err != nil {
				return err
			}
			for _, name := range f.inboxes(listing) {
				if searches[name] == nil {
					searches[name] = newSearch(f, name)
				}
				if box := store.BoxOf(f.Folder, name); !have[name] {
					have[name], lanes = true, append(lanes, &followed{search: searches[name], tail: tailer.New(box.Box, searches[name].end)})
					watcher.Add(box.Path)
				}
			}
		}
		for _, each := range lanes {
			if err := each.drain(ctx, polled); err != nil {
				return err
			}
		}
		return f.Flush()
	})
	if ctx.Err() != nil {
		return nil // the normal way out
	}
	return err
}

// drain returns only the errors that end the whole log.
func (f *followed) drain(ctx context.Context, polled bool) (showErr error) {
	// look runs use on the mailbox as it stands now.
	look := func(use func(*mailbox.Mailbox) error) error {
		m, err := mailbox.Open(f.asks.box)
		if err != nil {
			return err
		}
		defer m.Close()
		f.asks.open = nil
		showErr = use(m)
		return showErr
	}
	err := f.tail.Drain(ctx, func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
		return batch.End, look(func(m *mailbox.Mailbox) error { return f.showNew(m, batch.Lines) })
	})
	if err == nil && polled && len(f.shown) > 0 {
		err = look(f.showChanges)
	}
	if showErr == nil && ctx.Err() == nil && f.reading.IsNew(err) {
		f.Failed(err)
	}
	return showErr
}

func (s *search) showNew(m *mailbox.Mailbox, lines []inbox.Line) error {
	for _, line := range lines {
		e := m.Entry(line)
		s.asks.note(e.Message)
		if s.matches(m.Box.Lane, e) && s.inTime(cmp.Or(e.Message.Time(), time.Now())) && (!s.Open || s.asks.isOpen(e.Position)) {
			if e.Message.Kind == inbox.Ask {
				e.Outcome = s.asks.recall(m, e.Outcome)
			}
			if err := s.show(Row{Entry: e}); err != nil {
				return err
			}
		}
	}
	return nil
}

// recall adds how an ask has ended, if it has.
func (b *askBook) recall(m *mailbox.Mailbox, o mailbox.Outcome) mailbox.Outcome {
	outcomes := []mailbox.Outcome{o}
	if o.Edition == m.Edition() && !b.isOpen(o.Position) {
		_ = m.Recall(outcomes) // settle then goes by the lines
	}
	return outcomes[0]
}

// keep remembers a row, without its text.
func (s *search) keep(r Row) {
	m := inbox.Message{ID: r.Message.ID, TS: r.Message.TS, Thread: r.Message.Thread, Kind: r.Message.Kind}
	if m.Kind == inbox.Ask && !mailbox.IsAsk(r.Message) {
		m.Kind = inbox.Plain
	}
	r.Entry = mailbox.Entry{Outcome: r.Outcome, Message: m, ID: m.ID}
	if len(s.shown) == 2*maxKept {
		s.shown = slices.Delete(s.shown, 0, maxKept)
	}
	s.shown = append(s.shown, r)
}

func (s *search) showChanges(m *mailbox.Mailbox) error {
	for i, was := range s.shown {
		if was.Delivery.Closed() {
			continue
		}
		now := was
		if was.Edition == m.Edition() || was.Delivery.Unread() && m.Loss().IsZero() {
			now.Outcome = m.Refresh(was.Outcome)
		}
		if now.Message.Kind == inbox.Ask {
			now.Outcome = s.asks.recall(m, now.Outcome)
			s.asks.settle(&now)
		}
		if now.Delivery == was.Delivery {
			continue
		}
		now.Change, now.Since = true, time.Now().UTC()
		s.shown[i] = now
		if err := s.Show(now); err != nil {
			return err
		}
	}
	return nil
}
