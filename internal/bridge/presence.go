package bridge

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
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

// presence tells other machines of our lanes, and hears of theirs.
type presence struct {
	*bridge
	self     report
	starting atomic.Bool
}

// announce claims the local lanes. It returns once other bridges have had time
// to object, so that a second one takes none of the first one's mail.
func (b *bridge) announce(ctx context.Context) (*presence, error) {
	host, _ := os.Hostname() // only for people to read
	p := &presence{bridge: b, self: report{Bridge: inbox.NewID(), Since: time.Now(), Host: host, Remote: b.Remote}}
	p.starting.Store(true)
	for _, name := range slices.Concat(b.Local, b.Remote) {
		_, err := b.conn.Subscribe(b.Space.presence(name), func(msg *nats.Msg) {
			var r report
			if json.Unmarshal(msg.Data, &r) == nil && r.Bridge != p.self.Bridge {
				p.hear(name, r)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	p.claim(b.Local...)
	rtt, _ := b.conn.RTT() // if NATS is gone again, the regular reports find any rival
	if len(b.Local) > 0 && !sleep(ctx, objectionTime+2*rtt) {
		return nil, ctx.Err()
	}
	p.starting.Store(false)
	return p, nil
}

func (p *presence) hear(name inbox.Name, r report) {
	if remote := p.outboxes[name]; remote != nil {
		r.takeIn()
		if !r.Starting && !r.Claim {
			select {
			case remote.reports <- r:
			default: // a later one says it again
			}
		}
		return
	}
	starting := p.starting.Load()
	if starting && !r.Starting || starting == r.Starting && p.self.Since.After(r.Since) {
		p.stop(fmt.Errorf("lane %s is already claimed by a bridge on %.80q; end that bridge, or take the lane out of --lanes", name, r.Host))
		return
	}
	p.Log.Warn().Str("lane", string(name)).Str("host", r.Host).Msg("another bridge claims this lane too, and is being told to stop")
	if r.Starting {
		p.claim(name)
	}
}

// claim says only that some lanes are this bridge's.
func (p *presence) claim(names ...inbox.Name) {
	r := p.self
	r.Starting, r.Claim = p.starting.Load(), true
	data, _ := json.Marshal(r, sanitize.Lenient)
	for _, name := range names {
		_ = p.conn.Publish(p.Space.presence(name), data) // the regular reports find any rival too
	}
}

// keepUp reports on the local lanes until ctx ends, and then once more.
func (p *presence) keepUp(ctx context.Context, lanes []*arrivals) {
	for pause := time.Duration(0); len(lanes) > 0 && sleep(ctx, pause); pause = reportEvery {
		p.report(lanes)
	}
	p.report(lanes)
}

func (p *presence) report(lanes []*arrivals) {
	troubles := make([]error, len(lanes))
	for i, a := range lanes {
		troubles[i] = cmp.Or(a.look(), p.denied(a.box.Lane))
	}
	survey := asks.Look(p.Folder, p.StallAfter)
	for i, a := range lanes {
		r := p.self
		r.Stream, _ = p.made.Load().(time.Time)
		r.describe(a.box, survey)
		_ = p.conn.Publish(p.Space.presence(a.box.Lane), a.report(r, troubles[i], p.payloadLimit())) // the next one replaces a lost one
	}
}
