// Package bridge carries inbox lines between machines over NATS JetStream.
//
// The sender's file is the durable copy: a line is done with only once the far
// machine reports that it is on disk there, and is sent again if NATS loses it.
// Each line is stamped with its place in that file, by which a repeat is known.
package bridge

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// requestTimeout bounds each exchange with NATS, so that one which a failing
// server swallowed is tried again.
const requestTimeout = 5 * time.Second

// Options say which lanes to join, and through what.
type Options struct {
	Folder   inbox.Folder
	Local    []inbox.Name // lanes that live here
	Remote   []inbox.Name // lanes that live elsewhere
	Space    Space
	Domain   string // of JetStream; empty means that of the server at Access.URL
	Replicas int    // of a new stream; zero means 3 if NATS allows that, else 1
	Access   Access
	Log      zerolog.Logger
	// StallAfter is how long a local lane's own ask may stall, and still excuse that lane.
	StallAfter time.Duration
}

type bridge struct {
	Options
	stop     context.CancelCauseFunc
	conn     *nats.Conn
	js       jetstream.JetStream
	outboxes map[inbox.Name]*outbox   // of the remote lanes
	arrivals map[inbox.Name]*arrivals // of the local ones
	self     report                   // what each of its reports says

	settled  atomic.Bool  // other bridges have had time to object to this one
	made     atomic.Value // when the stream was made, as last looked up; zero if that failed
	denials  sync.Map     // by subject, what ends the publish that waits on it
	inPieces sync.Mutex   // held while a line goes in pieces, or several could fill the stream with none whole
}

// Run works until ctx ends. It waits out every failure but a wrong set-up.
func Run(ctx context.Context, o Options) error {
	running, stop := context.WithCancelCause(ctx)
	host, _ := os.Hostname() // only for people to read
	b := &bridge{Options: o, stop: stop, outboxes: map[inbox.Name]*outbox{}, arrivals: map[inbox.Name]*arrivals{}}
	b.self = report{Bridge: inbox.NewID(), Since: time.Now(), Host: host, Remote: o.Remote}
	if stop(b.run(running)); ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}

func (b *bridge) run(ctx context.Context) (err error) {
	for _, name := range b.Remote {
		if b.outboxes[name], err = b.newOutbox(name); err != nil {
			return err
		}
	}
	for _, name := range b.Local {
		b.arrivals[name] = &arrivals{box: store.BoxOf(b.Folder, name)}
		if err := moveHere(b.arrivals[name].box); err != nil {
			return err
		}
	}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.conn.Close()
	if err := b.announce(ctx); err != nil {
		return err
	}

	var work sync.WaitGroup
	for name, a := range b.arrivals {
		r := &receiver{bridge: b, lane: a, consumer: token(string(name)), log: b.Log.With().Str("lane", string(name)).Logger()}
		work.Go(func() { persist(ctx, r.log, r.receive) })
	}
	for _, outbox := range b.outboxes {
		work.Go(func() { b.stop(outbox.forward(ctx)) })
	}
	work.Go(func() { b.keepReporting(ctx) })
	persist(ctx, b.Log, func(ctx context.Context) (err error) {
		if _, err = b.ensureStream(ctx); err == nil {
			b.Log.Info().Any("lanes", b.Local).Any("remote", b.Remote).Str("space", string(b.Space)).Msg("bridging")
		}
		return err
	})
	work.Wait()
	return b.conn.FlushTimeout(time.Second) // the last acknowledgements
}

// moveHere is for a lane that is to live here. Until now, it may have lived elsewhere.
func moveHere(box store.Box) error {
	if card, _ := box.Card(); card == nil || card.Remote == nil {
		return box.Create()
	}
	lock, err := box.Claim()
	if lock == nil {
		return cmp.Or(err, fmt.Errorf("another bridge in %s has lane %s in --remote; end that, or take the lane out of --lanes", box.Folder, box.Lane))
	}
	defer lock.Release()
	m, err := mailbox.Open(box)
	if err != nil {
		return err
	}
	defer m.Close()
	// Only the card says that an inherited cursor is a bridge's, so that is written down first.
	if err := m.Recover(); err != nil || m.Card == nil {
		return err
	}
	m.Card.Remote = nil
	return cmp.Or(box.SaveCard(*m.Card), box.Create())
}

// persist tries until it succeeds or ctx ends, and logs each new kind of failure.
func persist(ctx context.Context, log zerolog.Logger, try func(context.Context) error) {
	var step errlog.Step
	for pause := time.Duration(0); sleep(ctx, pause); {
		start := time.Now()
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(start) > requestTimeout {
			pause = 0
		}
		pause = min(2*pause+50*time.Millisecond, 2*time.Second)
		step.Log(log, err, "trying again")
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
