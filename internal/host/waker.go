package host

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// A CodexWaker starts a turn in an idle Codex, with "codex queue", when its lane rings.
type CodexWaker struct {
	lane    *lane.Lane
	program string
	log     zerolog.Logger

	rang   chan struct{}
	insist atomic.Bool // a reminder rang: an interrupted turn never says that it ended
	queued atomic.Bool // a notice is on its way to the model, so another would only repeat it
}

// StartCodexWaker returns a waker that works until ctx ends.
func StartCodexWaker(ctx context.Context, l *lane.Lane, program string, log zerolog.Logger) *CodexWaker {
	w := &CodexWaker{lane: l, program: program, log: log, rang: make(chan struct{}, 1)}
	// Codex starts a server for each conversation. The one before is no longer on
	// the screen, and must not be woken to take the mail.
	w.report(l.Box().SaveHostSession(inbox.HostSession{}))
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-w.rang:
				w.report(w.wake(ctx))
			}
		}
	}()
	return w
}

// Rang asks for a wake-up, and does not wait for it.
func (w *CodexWaker) Rang(reminder bool) {
	if reminder {
		w.insist.Store(true)
	}
	select {
	case w.rang <- struct{}{}:
	default:
	}
}

// Called reports whether a tool call came from the conversation on the screen.
// It learns that from the call, if no hook has named it.
func (w *CodexWaker) Called(thread string) (onScreen bool) {
	w.queued.Store(false)
	session, _, _ := w.lane.Box().HostSession()
	if session.Thread == "" {
		w.report(w.lane.Box().SaveHostSession(inbox.HostSession{Thread: thread}))
	}
	return session.Thread == "" || session.Thread == thread
}

// wake waits until Codex is idle, and queues a notice if mail is unread by then.
func (w *CodexWaker) wake(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		session, _, err := w.lane.Box().HostSession()
		if err != nil {
			return err
		}
		if session.Busy {
			w.queued.Store(false) // a turn has begun, and its hooks ring
		}
		insist := w.insist.Swap(false)
		if session.Thread == "" || !insist && (session.Busy || w.queued.Load()) {
			continue
		}
		unread, err := w.lane.Unread()
		if err != nil || unread.Count == 0 {
			return err
		}
		return w.queue(ctx, session.Thread, unread.Notice())
	}
	return nil
}

func (w *CodexWaker) queue(ctx context.Context, thread, notice string) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	w.queued.Store(true)
	cmd := exec.CommandContext(ctx, w.program, "queue", "--thread", thread, "--message", notice)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.queued.Store(false)
		return fmt.Errorf("codex queue: %w: %.500s", err, bytes.TrimSpace(output))
	}
	return nil
}

func (w *CodexWaker) report(err error) {
	if err != nil {
		w.log.Error().Err(err).Msg("cannot wake Codex; the next doorbell or reminder tries again")
	}
}
