package bridge

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/sanitize"
)

const (
	reportEvery = time.Second
	// silence is how long a lane's bridge may go unheard before the lane counts as offline.
	silence = 4 * time.Second
	// objectionTime is how long a new bridge listens for one that has its lanes already.
	objectionTime = 500 * time.Millisecond
)

// announce claims the local lanes, and listens for reports. It returns once other bridges
// have had time to object, so that a second one takes none of the first one's mail.
func (b *bridge) announce(ctx context.Context) error {
	for _, name := range slices.Concat(b.Local, b.Remote) {
		if _, err := b.conn.Subscribe(b.Space.presence(name), func(msg *nats.Msg) { b.hear(name, msg.Data) }); err != nil {
			return err
		}
	}
	for _, name := range b.Local {
		b.claim(name)
	}
	rtt, _ := b.conn.RTT() // if NATS is gone again, the regular reports find any rival
	if len(b.Local) > 0 && !sleep(ctx, objectionTime+2*rtt) {
		return ctx.Err()
	}
	b.settled.Store(true)
	return nil
}

// hear takes a report on a lane.
func (b *bridge) hear(name inbox.Name, data []byte) {
	var r report
	switch outbox := b.outboxes[name]; {
	case json.Unmarshal(data, &r) != nil || r.Bridge == b.self.Bridge:
	case outbox == nil && b.yieldsTo(r):
		b.stop(fmt.Errorf("lane %s is already claimed by a bridge on %.80q; end that bridge, or take the lane out of --lanes", name, r.Host))
	case outbox == nil:
		b.Log.Warn().Str("lane", string(name)).Str("host", r.Host).Msg("another bridge claims this lane too, and is being told to stop")
		if r.Starting {
			b.claim(name)
		}
	case !r.Starting && !r.Claim:
		r.takeIn()
		select {
		case outbox.reports <- r:
		default: // a later one says it again
		}
	}
}

// yieldsTo says which of two bridges that claim one lane must stop: the one that is starting, or else the later.
func (b *bridge) yieldsTo(rival report) bool {
	if starting := !b.settled.Load(); starting != rival.Starting {
		return starting
	}
	return b.self.Since.After(rival.Since)
}

// claim says only that a lane is this bridge's.
func (b *bridge) claim(name inbox.Name) {
	r := b.self
	r.Starting, r.Claim = !b.settled.Load(), true
	data, _ := json.Marshal(r, sanitize.Lenient)
	_ = b.conn.Publish(b.Space.presence(name), data) // the regular reports find any rival too
}

// keepReporting reports on the local lanes until ctx ends, and then once more.
func (b *bridge) keepReporting(ctx context.Context) {
	for running := len(b.Local) > 0; running; running = sleep(ctx, reportEvery) {
		b.report()
	}
	b.report()
}

func (b *bridge) report() {
	troubles := map[inbox.Name]error{}
	for name, a := range b.arrivals {
		troubles[name] = a.look()
	}
	survey := asks.Look(b.Folder, b.StallAfter)
	for name, a := range b.arrivals {
		r := b.self
		r.Stream, _ = b.made.Load().(time.Time)
		r.describe(a.box, survey)
		_ = b.conn.Publish(b.Space.presence(name), a.report(r, troubles[name], b.payloadLimit())) // the next one replaces a lost one
	}
}
