package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"sidedoor/internal/jsonrpc"
	"sidedoor/lane"
)

const (
	maxWaitSeconds = 600
	// holdAfter is short of the 30 s at which some hosts drop a call without cancelling it.
	holdAfter = 25 * time.Second
	// crossing is how long after a result its cancellation may still be on the way.
	crossing = time.Second
)

var errCancelled = errors.New("the host cancelled the call")

// checkInbox answers from a goroutine, so that pings, sends and its own
// cancellation are handled while it waits.
func (s *server) checkInbox(id jsonrpc.ID, args arguments) error {
	switch {
	case args.WaitSeconds < 0 || args.WaitSeconds > maxWaitSeconds:
		return s.out.Reply(id, errorResult(fmt.Errorf("wait_seconds must be from 0 to %d; call again to wait longer", maxWaitSeconds)))
	case args.Last < 0 || args.Last != math.Trunc(args.Last):
		return s.out.Reply(id, errorResult(errors.New("last must be a whole number of messages")))
	}
	options := lane.ReadOptions{
		Wait:      time.Duration(args.WaitSeconds * float64(time.Second)),
		HoldAfter: holdAfter,
		Last:      int(min(args.Last, math.MaxInt32)),
		OnePage:   true,
	}
	ctx, done := s.reads.begin(s.open, id)
	s.work.Go(func() {
		defer done()
		s.read(ctx, id, options)
	})
	return nil
}

func (s *server) read(ctx context.Context, id jsonrpc.ID, options lane.ReadOptions) {
	cancelled := func() bool { return errors.Is(context.Cause(ctx), errCancelled) }
	answered := false
	answer := func(result toolResult) error {
		if answered = true; cancelled() || s.running.Err() != nil || s.orphaned() {
			return errCancelled
		}
		err := s.out.Reply(id, result)
		if err != nil {
			s.stop(err)
		}
		return err
	}
	taken, err := s.Lane.Read(ctx, options, func(mail lane.Mail) error {
		return answer(textResult(frame(mail, options.Last > 0)))
	})
	if err == nil && taken.Messages > 0 {
		// A host ignores the result of a call that it has cancelled, even if the two crossed.
		select {
		case <-ctx.Done():
		case <-time.After(crossing):
		}
		if cancelled() {
			err = s.Lane.PutBack(context.WithoutCancel(ctx), taken)
		}
	}
	switch {
	case err == nil || errors.Is(err, errCancelled):
	case !answered:
		_ = answer(errorResult(err))
	default:
		s.Log.Error().Err(err).Msg("check_inbox")
	}
}

// reads are the check_inbox calls that can still be cancelled.
type reads struct{ byID sync.Map }

type runningRead struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func (r *reads) begin(parent context.Context, id jsonrpc.ID) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(parent)
	read := &runningRead{cancel, make(chan struct{})}
	r.byID.Store(id, read)
	return ctx, func() {
		r.byID.CompareAndDelete(id, read)
		cancel(nil)
		close(read.done)
	}
}

// cancel returns once the call's mail is unread again, so that the next call finds it.
func (r *reads) cancel(id jsonrpc.ID) {
	if read, ok := r.byID.Load(id); ok {
		read.(*runningRead).cancel(errCancelled)
		<-read.(*runningRead).done
	}
}

// forget is for a host that uses an id again.
func (r *reads) forget(id jsonrpc.ID) { r.byID.Delete(id) }
