package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sidedoor/inbox"
)

// A bundle is one sender's lines, as the NATS messages that carry them.
type bundle struct {
	from     string
	payloads [][]byte
	lines    int
	err      error
}

// publish returns once the stream has every line, but those of the senders that
// NATS refused. A sender has one message in flight at a time, or a lost one could
// be overtaken; for speed, that message holds all of its lines in the batch.
func (b *bridge) publish(ctx context.Context, to inbox.Name, lines []outgoing) (refused []string, err error) {
	bundles, target := map[string]*bundle{}, token(string(to))
	for _, next := range lines {
		subject := b.Space.mail(token(next.from), target)
		if bundles[subject] == nil {
			bundles[subject] = &bundle{from: next.from}
		}
		bundles[subject].add(next.line)
	}
	var sending sync.WaitGroup
	for subject, bun := range bundles {
		sending.Go(func() { bun.err = b.send(ctx, subject, bun.payloads) })
	}
	sending.Wait()

	carried := 0
	for subject, bun := range bundles {
		switch {
		case bun.err == nil:
			carried += bun.lines
		case errors.Is(bun.err, errDenied) && !slices.Contains(b.Local, inbox.Name(bun.from)):
			// A stray must not hold up this machine's own lanes. Its lines stay in the file.
			b.Log.Error().Str("subject", subject).Int("lines", bun.lines).Msg("not carried: NATS does not let this machine send as that lane")
			refused = append(refused, bun.senders()...)
		case errors.Is(bun.err, jetstream.ErrNoStreamResponse):
			return nil, errors.Join(bun.err, b.ensureStream(ctx))
		case errors.Is(bun.err, nats.ErrMaxPayload):
			return nil, fmt.Errorf("cannot publish to %s: %w; mail to that lane waits until NATS has its default max_payload of 1MB", subject, bun.err)
		default:
			return nil, fmt.Errorf("cannot publish to %s: %w", subject, bun.err)
		}
	}
	b.outboxes[to].carried.Add(int64(carried))
	return refused, nil
}

// senders returns who the bundle is from, as inbox.Sender shows it. Lines with no
// name and with an invalid one share a subject.
func (bun *bundle) senders() []string {
	if inbox.IsName(bun.from) {
		return []string{bun.from}
	}
	return []string{inbox.Sender(""), inbox.Sender("*")}
}

// add keeps each payload within one line's limit, and so within NATS's default.
func (bun *bundle) add(line []byte) {
	if last := len(bun.payloads) - 1; last >= 0 && len(bun.payloads[last])+len(line) <= inbox.MaxLine {
		bun.payloads[last] = append(bun.payloads[last], line...)
	} else {
		bun.payloads = append(bun.payloads, line)
	}
	bun.lines++
}

func (b *bridge) send(ctx context.Context, subject string, payloads [][]byte) error {
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	b.denials.Store(subject, deny)
	defer b.denials.Delete(subject)
	for _, payload := range payloads {
		// A slow link needs time for a large message: allow 50 KB a second.
		limited, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(len(payload))*20*time.Microsecond)
		_, err := b.js.Publish(limited, subject, payload)
		if cancel(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}
