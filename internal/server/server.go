// Package server speaks MCP to one host over stdio: it offers the lane's verbs
// as tools, and pushes its doorbells.
//
// It does without the official Go SDK, which ends on one malformed line, has no
// custom notifications, and negotiates a revision that turns channels off.
package server

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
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
	In, Out *os.File
	Log     zerolog.Logger
	Waker   Waker // nil unless the host needs one
}

// A Waker wakes a host that ignores pushes.
type Waker interface {
	// Rang follows each push. It must not block.
	Rang(reminder bool)
	// Called gives the conversation that a tool call came from.
	Called(thread string)
}

type server struct {
	Options
	out     *jsonrpc.Writer
	session *lane.Session // nil when send-only

	parent      int
	parentCheck *time.Ticker

	// running ends when the host is gone or wants us gone; open ends then too,
	// or earlier, with the host's last request.
	running, open context.Context
	stop          context.CancelCauseFunc

	handling sync.Mutex     // held while a request is handled
	work     sync.WaitGroup // what requests have left running
	ringing  sync.Once
	reads    reads
}

// errStuck stops the server with no grace, since a write is blocked for good.
var errStuck = errors.New("the host has hung up and is not reading")

// Run serves until ctx ends or the host goes away. The process should exit
// then: goroutines blocked on stdio cannot be stopped.
func Run(ctx context.Context, o Options) (err error) {
	s := &server{Options: o, out: jsonrpc.NewWriter(o.Out), parent: os.Getppid(), parentCheck: time.NewTicker(parentCheckEvery)}
	if o.Lane.Receives() {
		if s.session, err = o.Lane.Join(); err != nil {
			return err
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

	if !errors.Is(context.Cause(s.running), errStuck) {
		idle := make(chan struct{})
		go func() {
			s.handling.Lock() // for good
			s.work.Wait()
			close(idle)
		}()
		select {
		case <-idle:
		case <-time.After(grace):
		}
	}
	return nil
}

// serve handles requests in order, until stdin ends.
func (s *server) serve() {
	in := jsonrpc.NewReader[params](s.In, inbox.ErrTooLarge.Error())
	for s.running.Err() == nil {
		req, err := in.Next()
		if err != nil {
			return
		}
		s.handling.Lock()
		err = s.handle(req)
		s.handling.Unlock()
		if err != nil {
			s.stop(err)
		}
	}
}
