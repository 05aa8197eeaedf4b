package lane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// A running lane checks this often for files that have been idle this long.
const (
	refreshEvery = 10 * time.Minute
	refreshAfter = 6 * time.Hour
)

// A Session is a live server's hold on its lane. Only one session rings a lane;
// others share it, and one of them takes over when the ringer ends.
type Session struct {
	lane      *Lane
	lock      *inbox.Lock // nil while another session rings
	card      inbox.Card
	written   *inbox.Card // the card as last saved
	refreshed time.Time

	keeping, saving trouble
}

// Join starts a session. It fails if the lane's files cannot be used.
func (l *Lane) Join() (*Session, error) {
	s := &Session{lane: l, card: l.newCard()}
	if err := s.keep(); err != nil {
		return nil, err
	}
	if s.lock == nil {
		l.log.Warn().Msg("another server rings this lane; this one shares it, and takes over when that one ends")
	}
	return s, nil
}

// Shared reports whether another process is this lane's live session.
func (l *Lane) Shared() bool { return !l.claimed.Load() && l.Box().Live() }

// Reserve writes the card for a session that is about to be launched, so that
// its hooks and its senders go by the new allowlist from the first instant.
func (l *Lane) Reserve() error {
	lock, err := l.Box().Claim()
	if err != nil {
		return err
	}
	if lock == nil {
		return fmt.Errorf("lane %s is already live in %s; end that session, or choose another name", l.Name, l.Folder)
	}
	defer lock.Release()
	return errors.Join(l.Box().SaveCard(l.newCard()), l.Box().ForgetHostSession())
}

func (l *Lane) newCard() inbox.Card {
	return inbox.Card{PID: os.Getpid(), Since: time.Now().UTC().Truncate(time.Second), Allow: l.AllowlistFor(l.Name)}
}

// keep claims the lane if it is free, and puts back the files that have gone.
func (s *Session) keep() (err error) {
	box := s.lane.Box()
	if s.lock != nil && !s.lock.Intact() {
		s.Leave()
	}
	if s.lock == nil {
		if s.lock, err = box.Claim(); s.lock == nil {
			return err
		}
		s.lane.claimed.Store(true)
		s.written = nil
	}
	if card := s.card; !reflect.DeepEqual(s.written, &card) || !box.HasCard() {
		err := box.SaveCard(card)
		if s.saving.report(s.lane.log, err); err == nil { // a full disk is no reason not to ring
			s.written = &card
		}
	}
	// By the wall clock, which runs on while a laptop sleeps.
	if now := time.Now().Round(0); now.Sub(s.refreshed).Abs() > refreshEvery {
		box.Refresh(refreshAfter)
		s.refreshed = now
	}
	return box.Create()
}

// Leave gives the lane up.
func (s *Session) Leave() {
	if s.lock != nil {
		s.lane.claimed.Store(false)
		s.lock.Release()
		s.lock = nil
	}
}

// A Push writes doorbells to the host, in order, and returns once they are
// written. At each poll it is also given none, to say if the host has gone.
type Push func([]sanitize.Doorbell) error

// Ring rings for the lane's mail until ctx ends or a push fails. It begins at
// the first poll, as hosts drop what is pushed just after the handshake.
func (s *Session) Ring(ctx context.Context, push Push) error {
	l := s.lane
	watcher := l.newWatcher(l.log)
	defer watcher.Close()
	r := &ringer{lane: l, push: push}
	defer r.stop()

	var ringing trouble
	for listening := false; ; {
		polled, err := watcher.Wait(ctx)
		if err != nil {
			return nil // the end of ctx is the normal way out
		}
		if polled {
			if err := r.send(nil); err != nil {
				return err
			}
			held := s.lock
			s.keeping.report(l.log, s.keep())
			if s.lock != held {
				r.stop() // whoever rang meanwhile has moved the journal
			}
			if !listening {
				watcher.Add(l.Box().Path)
				listening = true
			}
		}
		if s.lock == nil {
			continue
		}
		err = r.ring(ctx)
		if errors.Is(err, errHostGone) {
			return err
		} else if ctx.Err() == nil {
			ringing.report(l.log, err)
		}
	}
}

// A trouble is the error of a step that is tried again and again. It is logged
// when it begins or changes.
type trouble struct{ last string }

func (t *trouble) report(log zerolog.Logger, err error) {
	if err == nil {
		t.last = ""
	} else if err.Error() != t.last {
		t.last = err.Error()
		log.Error().Err(err).Msg("trying again")
	}
}
