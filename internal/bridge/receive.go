package bridge

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/intake"
)

const (
	// inFlight and inFlightBytes bound the messages that are pulled but not yet stored.
	inFlight      = 1024
	inFlightBytes = 4 << 20
)

var errOutOfStep = errors.New("NATS skipped or repeated a delivery")

// A receiver appends the mail of one lane that lives here.
type receiver struct {
	*bridge
	intake intake.Intake
	log    zerolog.Logger
	next   uint64 // the number that the next delivery must have
}

func (b *bridge) receiver(name inbox.Name) *receiver {
	return &receiver{
		bridge: b,
		// The whole line is the key, since a script may give two messages one id.
		intake: intake.Intake{Box: b.Folder.Box(name), Key: func(line []byte) []byte { return line }},
		log:    b.Log.With().Str("lane", string(name)).Logger(),
	}
}

// receive runs until something fails. It never goes on past a missing delivery,
// which NATS would repeat later and so out of order: it starts over instead.
func (r *receiver) receive(ctx context.Context) error {
	consumer, err := r.consumer(ctx)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	pulled := make(chan jetstream.Msg, inFlight)
	pull, err := consumer.Consume(func(msg jetstream.Msg) {
		select {
		case pulled <- msg:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxBytes(inFlightBytes), jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
	if err != nil {
		return err
	}
	defer pull.Stop()

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case msg := <-pulled:
			// Whatever else has come shares the write and its fsync.
			msgs := []jetstream.Msg{msg}
			for size := 0; len(pulled) > 0 && size < inbox.MaxLine; size += len(msg.Data()) {
				msg = <-pulled
				msgs = append(msgs, msg)
			}
			if err := r.store(msgs); err != nil {
				return err
			}
		}
	}
}

// consumer returns the lane's durable consumer with nothing in flight. A work
// queue keeps all that was not acknowledged, so making the consumer anew brings
// that again, at once and in order.
func (r *receiver) consumer(ctx context.Context) (jetstream.Consumer, error) {
	if err := r.ensureStream(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, name := r.Space.stream(), token(string(r.intake.Box.Lane))
	consumer, err := r.js.Consumer(ctx, stream, name)
	missing := errors.Is(err, jetstream.ErrConsumerNotFound)
	if err == nil && consumer.CachedInfo().NumAckPending > 0 {
		err = r.js.DeleteConsumer(ctx, stream, name)
		missing = err == nil
	}
	if missing {
		consumer, err = r.js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable:       name,
			FilterSubject: r.Space.mail("*", name),
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       30 * time.Second,
			MaxAckPending: inFlight,
		})
	}
	if err != nil {
		return nil, err
	}
	info := consumer.CachedInfo()
	if r.next = info.Delivered.Consumer + 1; info.NumAckPending > 0 {
		return nil, errOutOfStep
	}
	return consumer, nil
}

// store appends the new lines of some messages, and only then acknowledges them.
func (r *receiver) store(msgs []jetstream.Msg) error {
	for _, msg := range msgs {
		if meta, err := msg.Metadata(); err != nil || meta.Sequence.Consumer != r.next || meta.NumDelivered > 1 {
			return errOutOfStep
		}
		r.next++
	}
	err := r.intake.Take(func(isNew func([]byte) bool) error {
		var lines []byte
		for _, msg := range msgs {
			lines = r.appendNew(lines, msg, isNew)
		}
		return r.intake.Box.AppendAgain(lines)
	})
	if err != nil {
		return err
	}
	for _, msg := range msgs {
		if err := msg.Ack(); err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) appendNew(lines []byte, msg jetstream.Msg, isNew func([]byte) bool) []byte {
	parts := strings.Split(msg.Subject(), ".")
	for line := range inbox.Split(0, msg.Data()) {
		m := inbox.Parse(line.Text)
		switch {
		case line.Fault != nil:
			r.log.Error().Str("subject", msg.Subject()).Err(line.Fault).Msg("refused a line")
		case token(m.From()) != parts[len(parts)-2]:
			r.log.Error().Str("subject", msg.Subject()).Str("from_lane", inbox.Sender(m.From())).Msg("refused a line whose from_lane is not its subject's")
		case m.ID == "" || isNew(line.Text):
			lines = append(append(lines, line.Text...), '\n')
		}
	}
	return lines
}
