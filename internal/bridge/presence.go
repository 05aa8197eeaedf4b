package bridge

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/lane"
)

const (
	reportEvery = time.Second
	// silence is how long a lane's bridge may go unheard before the lane counts as offline.
	silence = 4 * time.Second
	// objectionTime is how long a new bridge listens for one that has its lanes already.
	objectionTime = 500 * time.Millisecond
)

// A report is what a bridge says of a lane that lives with it.
type report struct {
	Bridge   string         `json:"bridge"`
	Since    time.Time      `json:"since"`
	Starting bool           `json:"starting,omitzero"`
	Host     string         `json:"host"`
	State    lane.State     `json:"state"`
	Unread   int            `json:"unread"`
	More     bool           `json:"more"`
	Oldest   time.Time      `json:"oldest,omitzero"`
	Allow    allowlist.List `json:"allow"`
}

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
	p := &presence{bridge: b, self: report{Bridge: inbox.NewID(), Since: time.Now(), Host: host}}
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
	p.reportOn(b.Local...)
	rtt, _ := b.conn.RTT() // if NATS is gone again, the regular reports find any rival
	if len(b.Local) > 0 && !sleep(ctx, objectionTime+2*rtt) {
		return nil, ctx.Err()
	}
	p.starting.Store(false)
	return p, nil
}

func (p *presence) hear(name inbox.Name, r report) {
	if remote := p.outboxes[name]; remote != nil {
		if !r.Starting { // it may yet have to give way
			remote.heard.Store(time.Now().UnixNano())
			remote.carried.Store(0)
			remote.update(func(card *inbox.Card) { r.copyTo(card) })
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
		p.reportOn(name)
	}
}

func (r report) copyTo(card *inbox.Card) {
	if r.State != lane.Live { // a lane that a bridge names is never unknown
		r.State = lane.Offline
	}
	remote := card.Remote
	card.Allow, remote.Host, remote.State = r.Allow, r.Host, string(r.State)
	remote.Unread, remote.More, remote.Oldest = r.Unread, r.More, r.Oldest
}

func (p *presence) reportOn(names ...inbox.Name) {
	for _, name := range names {
		status, r := lane.StatusOf(p.Folder.Box(name)), p.self
		r.Starting, r.State = p.starting.Load(), status.State
		r.Unread, r.More, r.Oldest = status.Unread.Count, status.Unread.More, status.Unread.Oldest
		if status.Card != nil {
			r.Allow = status.Card.Allow
		}
		if data, err := json.Marshal(r); err == nil {
			_ = p.conn.Publish(p.Space.presence(name), data) // the next report replaces a lost one
		}
	}
}

// keepUp reports, and keeps the remote lanes' cards true while they are silent.
func (p *presence) keepUp(ctx context.Context) {
	for pause := time.Duration(0); sleep(ctx, pause); pause = reportEvery {
		p.reportOn(p.Local...)
		for _, remote := range p.outboxes {
			silent := time.Since(time.Unix(0, remote.heard.Load())) > silence
			remote.update(func(card *inbox.Card) {
				if !silent {
					return
				}
				card.Remote.Unread += int(remote.carried.Swap(0)) // they wait in the stream
				if card.Remote.State != "" {
					card.Remote.State = string(lane.Offline)
				}
			})
		}
	}
}
