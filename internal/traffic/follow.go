package traffic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// maxKept is for how many of a lane's latest rows the changes are shown.
const maxKept = 5000

// follow shows new lines as they come, those of new lanes too, and each change of a state.
func follow(ctx context.Context, f *filter, searches map[inbox.Name]*search) error {
	return Changes(ctx, f.Folder, func(uint64) error {
		for _, name := range f.lanes(store.RecentList(f.Folder)) {
			if searches[name] == nil {
				searches[name] = newSearch(f, name)
			}
			if err := searches[name].catchUp(); err != nil {
				return err
			}
		}
		return f.Flush()
	})
}

// catchUp returns only the errors that end the whole log.
func (s *search) catchUp() (showErr error) {
	m, err := mailbox.Open(s.asks.box)
	if err == nil {
		defer m.Close()
		s.asks.end = store.Position{}
		if showErr = s.showChanges(m); showErr != nil {
			return showErr
		}
		s.end, err = m.Forward(s.end, func(in *mailbox.Mailbox, line inbox.Line) bool {
			s.later = time.Now()
			if e, ok := s.match(in, line); ok {
				if e.Message.Kind == inbox.Ask {
					e.Outcome = s.asks.recall(in, e.Outcome)
				}
				showErr = s.show(e)
			}
			return showErr == nil
		})
	}
	if s.reading.IsNew(err) {
		s.Failed(err)
	}
	return showErr
}

// keep remembers a row, without its text.
func (s *search) keep(r Row) {
	r.Message = inbox.Message{ID: r.Message.ID, TS: r.Message.TS, Thread: r.Message.Thread, Kind: r.Message.Kind}
	if len(s.shown) == 2*maxKept {
		s.shown = slices.Delete(s.shown, 0, maxKept)
	}
	s.shown = append(s.shown, r)
}

// showChanges gives the rows of an inbox that was set aside their last look. Of one that is gone, nothing more is known.
func (s *search) showChanges(m *mailbox.Mailbox) (err error) {
	if m.Edition() <= s.end.Edition && !m.Fits(s.end) {
		s.shown = nil
	}
	isOld := func(r Row) bool { return r.Edition != m.Edition() }
	if i := slices.IndexFunc(s.shown, isOld); i >= 0 {
		first := s.shown[i].Edition
		_ = m.EachOld(func(old *mailbox.Mailbox) (bool, error) { // one that cannot be read shows no change
			err = s.showChangesIn(old)
			return err == nil && old.Edition() > first, nil
		})
		s.shown = slices.DeleteFunc(s.shown, isOld)
	}
	return cmp.Or(err, s.showChangesIn(m))
}

func (s *search) showChangesIn(m *mailbox.Mailbox) error {
	for i, was := range s.shown {
		if was.Delivery.Closed() || was.Edition != m.Edition() {
			continue
		}
		now := was
		now.Outcome = m.Refresh(was.Outcome)
		if now.key != "" {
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
