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
	"sidedoor/lane"
)

// A bundle is one sender's lines, as the NATS messages that carry them.
type bundle struct {
	from     string
	payloads [][]byte
	lines    int
	err      error
}

// publish returns once the stream has every parcel. A sender has one message in
// flight at a time, or a lost one could be overtaken; for speed, that message
// holds all of its lines in the batch.
func (b *bridge) publish(ctx context.Context, to inbox.Name, parcels []lane.Parcel) error {
	bundles, target := map[string]*bundle{}, token(string(to))
	for _, p := range parcels {
		subject := b.Space.mail(token(p.From), target)
		if bundles[subject] == nil {
			bundles[subject] = &bundle{from: p.From}
		}
		bundles[subject].add(p.Line)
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
			b.refuse(to, subject, bun)
		case errors.Is(bun.err, jetstream.ErrNoStreamResponse):
			return errors.Join(bun.err, b.ensureStream(ctx))
		case errors.Is(bun.err, nats.ErrMaxPayload):
			return fmt.Errorf("cannot publish to %s: %w; mail to that lane waits until NATS has its default max_payload of 1MB", subject, bun.err)
		default:
			return fmt.Errorf("cannot publish to %s: %w", subject, bun.err)
		}
	}
	b.outboxes[to].carried.Add(int64(carried))
	return nil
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

func (b *bridge) refuse(to inbox.Name, subject string, bun *bundle) {
	b.Log.Error().Str("subject", subject).Int("lines", bun.lines).Msg("not carried: NATS does not let this machine send as that lane")
	name := lane.SenderName(bun.from)
	b.outboxes[to].Update(func(card *inbox.Card) {
		if refused := card.Remote.Refused; len(refused) < 20 && !slices.Contains(refused, name) {
			card.Remote.Refused = append(slices.Clip(refused), name)
		}
	})
}
