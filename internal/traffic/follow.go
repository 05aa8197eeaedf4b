package traffic

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/errlog"
	"sidedoor/lane"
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
			listing, err := f.Folder.List()
			if err != nil {
				return err
			}
			for _, name := range f.inboxes(listing) {
				if searches[name] == nil {
					searches[name] = newSearch(f, name)
				}
				if box := f.Folder.Box(name); !have[name] {
					have[name], lanes = true, append(lanes, &followed{search: searches[name], tail: tailer.New(box, searches[name].end)})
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
	edition := 0
	open := func() (*lane.Mailbox, error) {
		m, err := lane.Open(f.asks.box)
		f.asks.open = nil
		if err == nil {
			edition = m.Edition()
		}
		return m, err
	}
	err := lane.Drain(ctx, f.tail, open, func(e lane.Entry) error {
		f.asks.note(e.Message)
		spot, sent := lane.Spot{Edition: edition, Offset: e.Offset, Size: e.Line.Size}, e.Message.Time()
		if sent.IsZero() {
			sent = time.Now()
		}
		if f.matches(f.asks.box.Lane, e) && f.inTime(sent) && (!f.Open || f.asks.isOpen(spot)) {
			showErr = f.show(Row{Entry: e, Spot: spot})
		}
		return showErr
	})
	if err == nil && polled && len(f.shown) > 0 {
		var m *lane.Mailbox
		if m, err = open(); err == nil {
			defer m.Close()
			showErr = f.showChanges(m)
		}
	}
	if showErr == nil && ctx.Err() == nil && f.reading.IsNew(err) {
		f.Failed(err)
	}
	return showErr
}

// keep remembers a row, without its text.
func (s *search) keep(r Row) {
	m := inbox.Message{ID: r.Message.ID, TS: r.Message.TS, Thread: r.Message.Thread, Kind: r.Message.Kind}
	if m.Kind == inbox.Ask && !asks.IsAsk(r.Message) {
		m.Kind = inbox.Plain
	}
	r.Entry = lane.Entry{Outcome: r.Outcome, Message: m, ID: m.ID}
	if len(s.shown) == 2*maxKept {
		s.shown = slices.Delete(s.shown, 0, maxKept)
	}
	s.shown = append(s.shown, r)
}

func (s *search) showChanges(m *lane.Mailbox) error {
	for i, was := range s.shown {
		now := was
		if was.Spot.Edition == m.Edition() || was.Delivery.Unread() && m.Loss().IsZero() {
			now.Outcome = m.Refresh(was.Outcome, was.Spot)
		}
		if now.Message.Kind == inbox.Ask {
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
