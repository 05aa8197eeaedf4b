// Package server speaks MCP to one host over stdio: it offers the lane's verbs
// as tools, and pushes its doorbells.
//
// It does without the official Go SDK, which ends on one malformed line, has no
// custom notifications, and negotiates a revision that turns channels off.
package server

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/jsonrpc"
	"sidedoor/lane"
)

// grace is how long a stop waits for work under way, so that a doorbell that
// has been written is journaled. Claude Code sends its next signal after 100 ms.
const grace = 60 * time.Millisecond

// Options say what to serve, and to whom.
type Options struct {
	Lane    *lane.Lane
	Version string
	// If In and Out are files, the server also notices when the host closes them.
	In  io.Reader
	Out io.Writer
	// SetThreads, if set, is told how many threads there is work for. That is one,
	// but in a backlog: with more, each message would pay for waking an idle one.
	SetThreads func(int)
}

type server struct {
	Options
	in      *jsonrpc.Reader[params]
	out     *jsonrpc.Writer
	session *lane.Session // nil when send-only
	link    *agent.Link
	limits  host.Limits
	readers map[agent.Caller]*reader

	parent      int
	parentCheck *time.Ticker

	// running ends when the host is gone or wants us gone; open ends then too,
	// or earlier, with the host's last request.
	running, open context.Context
	stop          context.CancelCauseFunc

	reading, handling turn           // at the input, and at a request
	marking           turn           // from when a read is answered until its mail is marked
	work              sync.WaitGroup // what requests have left running
	greeted, deaf     bool           // deaf from when it serves a client that has not greeted it
	backlog           bool           // a long batch has been rung since the last poll
	reads             reads
}

// A turn is a mutex that a fake clock can wait on.
type turn chan struct{}

func (t turn) take()    { t <- struct{}{} }
func (t turn) release() { <-t }

// errStuck stops the server with no grace, since a write is blocked for good.
var errStuck = errors.New("the host has hung up and is not reading")

// Run serves until ctx ends or the host goes away. The process should exit
// then: goroutines blocked on stdio cannot be stopped.
func Run(ctx context.Context, o Options) (err error) {
	s := &server{
		Options: o, in: jsonrpc.NewReader[params](o.In, inbox.ErrTooLarge.Error()), out: jsonrpc.NewWriter(o.Out),
		parent: os.Getppid(), parentCheck: time.NewTicker(parentCheckEvery),
		reading: make(turn, 1), handling: make(turn, 1), marking: make(turn, 1), reads: reads{byID: map[jsonrpc.ID]*read{}},
	}
	defer s.parentCheck.Stop()
	s.useThreads(1)
	s.link = agent.NewLink(&agent.Agent{Lane: o.Lane}, nil, false)
	if o.Lane.Receives() {
		if s.session, err = o.Lane.Join(); err != nil {
			return err
		}
		defer s.session.Leave()
		s.link, s.limits, s.readers = agent.NewLink(&agent.Agent{Lane: o.Lane, Session: s.session}, nil, false), host.Host{}.LimitsOf(host.Client{}), map[agent.Caller]*reader{}
		if !s.session.Owns() {
			o.Lane.Log.Warn().Msg("another server owns this lane; this one shares it as a guest, and takes over when that one ends")
		}
	}
	s.running, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	var closeInput context.CancelFunc
	s.open, closeInput = context.WithCancel(s.running)
	defer closeInput()

	go func() {
		s.serve()
		closeInput()
		s.work.Wait()
		s.stop(nil)
	}()
	go s.watchHost()
	<-s.running.Done()
	s.finish()
	return nil
}

// finish gives the work under way its grace.
func (s *server) finish() {
	var rest sync.WaitGroup
	if !errors.Is(context.Cause(s.running), errStuck) {
		rest.Go(func() {
			s.handling.take()
			s.handling.release()
			s.work.Wait()
		})
	}
	if s.reads.any() {
		// A host that is stopped cancels its calls first. The loop may be held up
		// by a slow request, so a second one reads on for cancellations.
		rest.Go(s.serve)
	}
	finished := make(chan struct{})
	go func() {
		rest.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(grace):
	}
	s.reads.awaitPutBack()
}

// serve handles requests in order, until the input ends. Once the server is
// stopping, it heeds only cancellations.
func (s *server) serve() {
	for {
		s.reading.take()
		req, err := s.in.Next()
		for _, id := range cancelledBy(req) {
			s.cancel(id)
		}
		s.reading.release()
		if err != nil {
			return
		}
		if s.running.Err() == nil {
			s.handleInTurn(req)
		}
	}
}

func (s *server) handleInTurn(req request) {
	s.handling.take()
	defer s.handling.release()
	if s.running.Err() != nil {
		return
	}
	s.reads.beginRequest(req.ID)
	defer s.reads.endRequest()
	if err := s.handle(req); err != nil {
		s.stop(err)
	}
}

func (s *server) cancel(id jsonrpc.ID) {
	if err := s.reads.cancel(id); err != nil {
		s.Lane.Log.Error().Err(err).Msg("the host cancelled a read, but its mail stays read; check_inbox with last shows it")
	}
}
