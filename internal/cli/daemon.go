package cli

import (
	"bytes"
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/lane"
)

// A daemon is what a command that runs until it is stopped starts with.
type daemon struct {
	ctx      context.Context // ends at a signal
	settings lane.Settings
}

func (g *globals) daemon(run func(daemon) error) error {
	ctx, cancel := stopSignals()
	defer cancel()
	// Otherwise a write to a closed stdout or stderr would kill the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	settings, err := g.settings()
	if err != nil {
		return err
	}
	var flush func()
	settings.Log, flush = newLog()
	defer flush()
	return run(daemon{ctx, settings})
}

// newLog returns a logger to stderr that never blocks, so that a host which
// ignores stderr cannot stop its lane. Call flush before exiting.
func newLog() (log zerolog.Logger, flush func()) {
	lines, written := make(lossyWriter, 256), make(chan struct{})
	go func() {
		for line := <-lines; line != nil; line = <-lines {
			_, _ = os.Stderr.Write(line)
		}
		close(written)
	}()
	return zerolog.New(lines).With().Timestamp().Logger(), func() {
		lines.offer(nil)
		select {
		case <-written:
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// A lossyWriter drops lines when its reader is far behind.
type lossyWriter chan []byte

func (w lossyWriter) Write(line []byte) (int, error) {
	w.offer(bytes.Clone(line))
	return len(line), nil
}

func (w lossyWriter) offer(line []byte) {
	select {
	case w <- line:
	default:
	}
}
