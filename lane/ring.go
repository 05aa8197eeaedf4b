package lane

import (
	"context"
	"errors"
	"fmt"

	"sidedoor/internal/asks"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/sanitize"
)

// A Listener is the host that a session rings.
type Listener interface {
	// Push writes doorbells to the host, in order, and returns once they are written.
	Push([]sanitize.Doorbell) error
	// Listening is asked at each poll. It returns an error if the host has gone.
	Listening() error
}

var errHostGone = errors.New("the host no longer listens")

func hostGone(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errHostGone, err)
}

// Ring rings for the lane's mail and for the stalls of its asks, while the session owns it, until ctx
// ends or the host has gone. It begins at the first poll, as hosts drop what is pushed just after the handshake.
func (s *Session) Ring(ctx context.Context, host Listener) error {
	l := s.lane
	watcher := l.newWatcher()
	defer watcher.Close()
	var r *mailbox.Ringer // nil until the first poll, and for a guest
	defer func() { r.Close() }()
	var watch *asks.Watch
	push := func(bells []sanitize.Doorbell) error { return hostGone(host.Push(bells)) }

	var ringing errlog.Step
	err := watcher.Follow(ctx, func(polled bool) error {
		if polled {
			if err := host.Listening(); err != nil {
				return hostGone(err)
			}
			if next := s.nextRinger(r); next != r {
				r, watch = next, &asks.Watch{Tracker: &l.asks, Push: push, BurstLimit: l.BurstLimit}
				watcher.Add(l.Box().Path)
			}
		}
		if r == nil {
			return nil
		}
		var err error
		if polled {
			err = watch.Poll()
		}
		if r.Push = func(bells []sanitize.Doorbell) error { watch.Rang(); return push(bells) }; err == nil {
			err = r.Ring(ctx, polled)
		}
		if errors.Is(err, errHostGone) || ctx.Err() != nil {
			return err
		}
		ringing.Log(l.Log, err, "trying again")
		return nil
	})
	if ctx.Err() != nil {
		return nil // the normal way out
	}
	return err
}

// nextRinger renews the session, and returns the ringer to go on with. That is a
// new one if the lane was claimed anew, since another may have rung meanwhile.
func (s *Session) nextRinger(r *mailbox.Ringer) *mailbox.Ringer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renew()
	if s.lock != nil && s.ringer == nil {
		return r
	}
	r.Close()
	r, s.ringer = s.ringer, nil
	return r
}
