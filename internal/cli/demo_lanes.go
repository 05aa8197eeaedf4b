package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A demo plays the agents of some lanes, and prints what those really get.
type demo struct {
	ctx      context.Context // ends at an error, after which the steps do nothing
	fail     context.CancelCauseFunc
	out      *screen
	settings lane.Settings
	players  map[inbox.Name]*player
}

// A move is one message. It replies to the last ask that its sender has had.
type move struct {
	from, to inbox.Name
	kind     inbox.Kind
	text     string
}

// A player is a live lane, and the host that it rings.
type player struct {
	*lane.Lane
	bells   chan string
	lastAsk string
	leave   func()
	left    <-chan struct{}
}

func (p *player) Listening() error { return nil }

func (p *player) Push(bells []sanitize.Doorbell) error {
	for _, bell := range bells {
		select {
		case p.bells <- bell.Content.String():
		case <-p.left:
		}
	}
	return nil
}

func (d *demo) ok(err error) bool {
	if err != nil {
		d.fail(err)
	}
	return d.ctx.Err() == nil
}

func (d *demo) scene(title string) {
	if d.ok(nil) {
		d.out.line("", span{"== " + title, bold})
	}
}

// start makes three lanes live, and one that only sends.
func (d *demo) start() {
	for _, name := range []inbox.Name{"arch", "dev", "test", "stray"} {
		s := d.settings
		s.Name, s.Allow = name, allowlist.List{"arch", "dev", "test", "human"}
		l, err := lane.New(s)
		if !d.ok(err) {
			return
		}
		ctx, stop := context.WithCancel(d.ctx)
		var ringing sync.WaitGroup
		p := &player{Lane: l, bells: make(chan string), left: ctx.Done(), leave: func() { stop(); ringing.Wait() }}
		if d.players[name] = p; name == "stray" {
			continue
		}
		if session, err := l.Join(); d.ok(err) {
			ringing.Go(func() {
				defer session.Leave()
				d.ok(session.Ring(ctx, p))
			})
		}
	}
}

// pass sends a message, waits for its doorbell and reads it.
func (d *demo) pass(m move) {
	d.send(m)
	d.ring(m.to, string(m.from), m.text)
	d.read(m.to)
}

func (d *demo) send(m move) {
	if !d.ok(nil) {
		return
	}
	from := d.players[m.from]
	receipts, err := from.Send(lane.Draft{To: []inbox.Name{m.to}, Kind: m.kind, Text: sanitize.NewText(m.text), ReplyTo: from.lastAsk})
	if !d.ok(err) {
		return
	}
	r := receipts[0]
	if !r.OK {
		d.fail(errors.New(r.Error))
	}
	if to := d.players[m.to]; to != nil && m.kind == inbox.Ask {
		to.lastAsk = r.ID
	}
	d.out.line("    ", span{fmt.Sprintf("%s → %s", m.from, m.to), plain}, span{labelled("  ", string(m.kind)), yellow}, span{"  id=" + r.ID, dim})
	d.out.text(r.Warning, yellow)
}

// ring waits for the doorbell that holds some words. On a slow machine, stalls can ring too.
func (d *demo) ring(name inbox.Name, from, words string) {
	for d.ok(d.out.Flush()) {
		select {
		case <-d.ctx.Done():
		case bell := <-d.players[name].bells:
			if strings.Contains(bell, words) {
				d.out.text(fmt.Sprintf("%s's doorbell, from %s: %s", name, from, bell), green)
				return
			}
		}
	}
}

// read takes a lane's mail, and prints what its agent would be told beside that.
func (d *demo) read(name inbox.Name) {
	if d.ok(nil) {
		_, err := d.players[name].Read(d.ctx, lane.ReadOptions{Standing: true}, func(page lane.Page) error {
			d.out.text(strings.TrimSpace(strings.Join(page.Notes, "\n")+page.Standing), cyan)
			return nil
		})
		d.ok(err)
	}
}
