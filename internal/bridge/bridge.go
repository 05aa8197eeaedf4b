// Package bridge carries inbox lines between machines over NATS JetStream.
//
// A line leaves its file only once the stream has it, and leaves the stream
// only once it is on disk at the other end. Both steps may repeat after a
// crash; the receiving side stores a repeated line once.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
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
	Replicas int // of a new stream; zero means 3 in a cluster, else 1
	Access   Access
	Log      zerolog.Logger
}

type bridge struct {
	Options
	conn     *nats.Conn
	js       jetstream.JetStream
	outboxes map[inbox.Name]*outbox
	denials  sync.Map // by subject, what ends the publish that waits on it
	stop     context.CancelCauseFunc
}

// Run works until ctx ends. It waits out every failure but a wrong set-up.
func Run(ctx context.Context, o Options) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b := &bridge{Options: o, outboxes: map[inbox.Name]*outbox{}, stop: stop}
	if err := b.run(running); err != nil {
		stop(err)
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

func (b *bridge) run(ctx context.Context) (err error) {
	for _, name := range b.Remote {
		if b.outboxes[name], err = b.newOutbox(name); err != nil {
			return err
		}
	}
	for _, name := range b.Local {
		if err := b.Folder.Box(name).Create(); err != nil {
			return err
		}
	}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.conn.Close()
	presence, err := b.announce(ctx)
	if err != nil {
		return err
	}

	var work sync.WaitGroup
	work.Go(func() { presence.keepUp(ctx) })
	b.persist(ctx, b.Log, b.ensureStream)
	for name, outbox := range b.outboxes {
		work.Go(func() {
			b.stop(outbox.forward(ctx, func(lines []outgoing) ([]string, error) { return b.publish(ctx, name, lines) }))
		})
	}
	for _, name := range b.Local {
		r := b.receiver(name)
		work.Go(func() { b.persist(ctx, r.log, r.receive) })
	}
	if ctx.Err() == nil {
		b.Log.Info().Any("lanes", b.Local).Any("remote", b.Remote).Str("space", string(b.Space)).Msg("bridging")
	}
	work.Wait()
	return b.conn.FlushTimeout(time.Second) // the last acknowledgements
}

// persist tries until it succeeds or ctx ends, and logs each new kind of failure.
func (b *bridge) persist(ctx context.Context, log zerolog.Logger, try func(context.Context) error) {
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

// ensureStream leaves an existing stream as its owner has tuned it.
func (b *bridge) ensureStream(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(ctx, b.Space.stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		replicas := b.Replicas
		if replicas == 0 && b.conn.ConnectedClusterName() != "" {
			replicas = 3
		}
		// In a work queue mail stays, however long, until it is acknowledged.
		stream, err = b.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:      b.Space.stream(),
			Subjects:  []string{b.Space.mail("*", "*")},
			Retention: jetstream.WorkQueuePolicy,
			Discard:   jetstream.DiscardNew,
			Storage:   jetstream.FileStorage,
			Replicas:  replicas,
		})
	}
	if err != nil {
		return fmt.Errorf("stream %s: %w; NATS needs JetStream on (-js), and as many servers as --replicas", b.Space.stream(), err)
	}
	if stream.CachedInfo().Config.Retention != jetstream.WorkQueuePolicy {
		b.stop(fmt.Errorf("stream %s is not a work queue, so it is not Sidedoor's; remove it, or choose another --space", b.Space.stream()))
	}
	return nil
}
