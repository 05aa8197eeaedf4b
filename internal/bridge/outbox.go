package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/tailer"
)

// An outbox is the local inbox of a lane that lives on another machine. The bridge
// stands in for the lane: it holds the lock, keeps the card, and is the reader. One
// goroutine owns it, and takes the lane's reports from a channel.
type outbox struct {
	*bridge
	lane    *lane.Lane
	session *lane.Session
	reports chan report

	mailbox *mailbox.Mailbox // nil until it is opened
	carried *store.Carried
	tail    *tailer.Tailer
	checks  map[string]check // by flow
	last    report

	stream     time.Time // when it was made; zero if it must be looked up
	reconnects uint64    // of the connection, when it was
	differing  int       // how many reports in a row have named another stream

	saving, mirroring errlog.Step
}

func (b *bridge) newOutbox(name inbox.Name) (*outbox, error) {
	l, err := lane.New(lane.Settings{Name: name, Folder: b.Folder, Log: b.Log.With().Str("lane", string(name)).Logger()})
	if err != nil {
		return nil, err
	}
	o := &outbox{bridge: b, lane: l, reports: make(chan report, 64), checks: map[string]check{}}
	var moving error
	o.session, err = l.StandIn(func(last *store.Remote) *store.Remote {
		if last == nil {
			moving = moveAway(l)
			return &store.Remote{}
		}
		remote := *last
		remote.Refused, remote.Trouble, remote.Fix = nil, "", "" // permissions may have changed; the record keeps the past
		markSilent(&remote)
		return &remote
	})
	if err = cmp.Or(err, moving); err != nil {
		return nil, err
	}
	if !o.session.Owns() {
		return nil, fmt.Errorf("lane %s is live in %s, or another bridge forwards it; end that, or take the lane out of --remote", name, b.Folder)
	}
	return o, nil
}

// moveAway is for a lane that has lived here until now. Its unread mail and its
// open asks follow it.
func moveAway(l *lane.Lane) error {
	l.Redeliver()
	m, err := mailbox.Open(l.Box())
	if err != nil {
		return err
	}
	defer m.Close()
	return m.BeginCarrying()
}

// forward works until ctx ends.
func (o *outbox) forward(ctx context.Context) error {
	watcher, err := o.lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	defer o.close()

	var carrying errlog.Step
	_ = watcher.Follow(ctx, func(polled bool) error { // which ends only with ctx
		if err := o.step(ctx); ctx.Err() == nil && (polled || err != nil) {
			carrying.Log(o.lane.Log, o.tell(err), "mail waits")
		}
		return nil
	})
	if o.mailbox != nil {
		_ = o.takeReports() // in case the lane is about to move here
	}
	return nil
}

func (o *outbox) step(ctx context.Context) error {
	if o.mailbox == nil {
		if err := o.open(); err != nil {
			o.close()
			return err
		}
	}
	err := o.takeReports()
	if err == nil {
		err = o.findStream(ctx)
	}
	if err == nil {
		o.sendAgain()
		err = o.tail.Drain(ctx, func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) { return batch.End, o.carry(ctx, batch) })
	}
	if errors.Is(err, mailbox.ErrReplaced) {
		o.close()
		return nil
	}
	return err
}

func (o *outbox) open() (err error) {
	if o.mailbox, err = mailbox.Open(o.lane.Box()); err != nil {
		return err
	}
	if o.mailbox.Carried() == nil {
		if err := o.mailbox.BeginCarrying(); err != nil {
			return err
		}
	}
	o.carried = o.mailbox.Carried()
	o.tail = tailer.New(o.lane.Box().Box, o.carried.Next)
	clear(o.checks)
	return nil
}

func (o *outbox) close() {
	if o.tail != nil {
		o.tail.Close()
	}
	if o.mailbox != nil {
		o.mailbox.Close()
	}
	o.mailbox, o.tail = nil, nil
}

// findStream looks again after each loss of the connection, as NATS may have come
// back without its store. The far end may take some reports to notice that.
func (o *outbox) findStream(ctx context.Context) (err error) {
	if now := o.conn.Stats().Reconnects; o.stream.IsZero() || now != o.reconnects || o.differing > 0 {
		o.reconnects = now
		o.stream, err = o.ensureStream(ctx)
	}
	if err == nil && o.differing > int(stuckAfter/reportEvery) {
		return errTwoStreams
	}
	return err
}

// carry publishes the lines of a batch that are not on their way yet.
func (o *outbox) carry(ctx context.Context, batch inbox.Batch) error {
	if batch.Restarted {
		if err := o.mailbox.Restart(o.mailbox.Edition()); err != nil {
			return err
		}
		return o.beginAnew()
	}
	bundles := o.pack(batch.Lines)
	o.publish(ctx, o.lane.Name, bundles)

	var refusals []mailbox.Refusal
	var failed error
	for name, bun := range bundles {
		flow := o.carried.Flows[name]
		if bun.last.Sum != 0 {
			flow.Sent, flow.Sum = bun.last.Offset+1, bun.last.Sum
		}
		switch {
		case !errors.Is(bun.err, errDenied):
			failed = cmp.Or(failed, bun.err)
		case slices.Contains(o.Local, inbox.Name(name)):
			flow.Held = true
		default: // a stray would be tried, and reported, for ever
			refusals = append(refusals, o.refuse(name, bun.lines[0].via.Offset, batch.End.Offset))
		}
	}
	if failed == nil {
		o.carried.Next = batch.End
	} else {
		o.stream = time.Time{}
	}
	if err := cmp.Or(o.save(refusals...), failed); err != nil {
		return err
	}
	return o.takeReports()
}

// beginAnew gives the file another name as a source, as its offsets now mean other lines.
func (o *outbox) beginAnew() error { return cmp.Or(o.mailbox.BeginCarrying(), mailbox.ErrReplaced) }

// pack takes blocked lines too: it is for the lane's own machine to say what it admits.
func (o *outbox) pack(lines []inbox.Line) map[string]*bundle {
	bundles := map[string]*bundle{}
	for _, line := range lines {
		if line.Fault != nil {
			o.lane.Log.Warn().Msg(line.Skipped().Error())
			continue
		}
		m := inbox.Parse(line.Text)
		name := store.FlowOf(m.From())
		flow := cmp.Or(o.carried.Flows[name], &store.Flow{})
		if flow.Held || line.Offset < flow.Sent || flow.Refused.At(line.Offset) != "" || o.mailbox.IsDone(line.Offset, m.From()) {
			continue
		}
		if bundles[name] == nil {
			bundles[name], o.carried.Flows[name] = &bundle{}, flow
			if flow.Stored < flow.Sent {
				bundles[name].after = flow.Sum
			} else {
				flow.Stored, flow.Sent = line.Offset, line.Offset
			}
		}
		bundles[name].add(line, m, o.carried.Source)
	}
	return bundles
}

func (o *outbox) refuse(name string, from, to int64) mailbox.Refusal {
	refusal := mailbox.Refusal{Flow: name, From: from, To: to, Why: "NATS does not let this machine send as that lane; permit it, and send the message again"}
	flow := o.carried.Flows[name]
	flow.Refused = flow.Refused.With(store.StateFrom{From: from, State: string(mailbox.Skipped)}, store.StateFrom{From: to})
	o.lane.Log.Error().Strs("from_lane", refusal.Senders()).Msg("not carried: " + refusal.Why)
	o.update(func(card *store.Card) {
		for _, sender := range refusal.Senders() {
			if list := card.Remote.Refused; len(list) < 20 && !slices.Contains(list, sender) { // each send reads the card
				card.Remote.Refused = append(slices.Clip(list), sender)
			}
		}
	})
	return refusal
}

// save lets the bridge go on when the disk is full: the far end knows a repeat.
func (o *outbox) save(refusals ...mailbox.Refusal) error {
	err := o.mailbox.SaveCarried(o.carried, refusals...)
	if errors.Is(err, mailbox.ErrReplaced) {
		return err
	}
	o.saving.Log(o.lane.Log, err, "a restart will send lines again")
	return nil
}

// update changes what the card says of the lane.
func (o *outbox) update(change func(*store.Card)) {
	_, _ = o.session.ChangeCard(change) // which logs it, and tries again at the next change
}
