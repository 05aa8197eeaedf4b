package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/lane"
	"sidedoor/tailer"
)

// An outbox is the local inbox of a lane that lives on another machine. The
// bridge stands in for the lane: it holds the lock, keeps the card, and is the reader.
type outbox struct {
	lane    *lane.Lane
	session *lane.Session
	card    atomic.Pointer[inbox.Card] // as last saved; nil if that failed

	heard   atomic.Int64 // when the lane's bridge last reported, in Unix nanoseconds
	carried atomic.Int64 // lines published since its card was last updated
}

func (b *bridge) newOutbox(name inbox.Name) (*outbox, error) {
	l, err := lane.New(lane.Settings{Name: name, Folder: b.Folder, Log: b.Log.With().Str("lane", string(name)).Logger()})
	if err != nil {
		return nil, err
	}
	o := &outbox{lane: l}
	o.session, err = l.StandIn(func(last *inbox.Remote) *inbox.Remote {
		if last == nil {
			return &inbox.Remote{Epoch: inbox.NewID()}
		}
		remote := *last
		if remote.Refused = nil; remote.State != "" { // permissions may have changed; the record keeps the past
			remote.State = string(lane.Offline)
		}
		return &remote
	})
	if err != nil {
		return nil, err
	}
	if !o.session.Owns() {
		return nil, fmt.Errorf("lane %s is live in %s, or another bridge forwards it; end that, or take the lane out of --remote", name, b.Folder)
	}
	o.update(func(*inbox.Card) {})
	return o, nil
}

// update changes what the card says of the lane.
func (o *outbox) update(change func(*inbox.Card)) {
	if card, err := o.session.ChangeCard(change); err == nil {
		o.card.Store(&card)
	} else {
		o.card.Store(nil)
	}
}

// An outgoing is one line on its way, with its newline and, if there was room, an id.
type outgoing struct {
	from string
	line []byte
}

// A carrier takes lines to the far machine, and returns the senders that it refused.
type carrier func([]outgoing) (refused []string, err error)

// forward hands each batch of lines to carry until ctx ends. A batch for which
// carry fails, or that a crash interrupts, comes again with the same ids.
func (o *outbox) forward(ctx context.Context, carry carrier) error {
	watcher, err := o.lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	f := &forwarding{outbox: o, carry: carry}
	defer f.close()

	var carrying errlog.Step
	_ = watcher.Follow(ctx, func(bool) error { // which ends only with ctx
		if err := f.drain(ctx); ctx.Err() == nil {
			carrying.Log(o.lane.Log, err, "trying again")
		}
		return nil
	})
	return nil
}

// A forwarding is the bridge's place in an outbox.
type forwarding struct {
	*outbox
	carry   carrier
	mailbox *lane.Mailbox // nil until it is opened
	tail    *tailer.Tailer
	marking errlog.Step
}

func (f *forwarding) close() {
	if f.mailbox != nil {
		f.mailbox.Close()
		f.tail.Close()
		f.mailbox = nil
	}
}

func (f *forwarding) drain(ctx context.Context) (err error) {
	if f.mailbox == nil {
		if f.mailbox, err = f.lane.Mailbox(); err != nil {
			return err
		}
		f.tail = tailer.New(f.lane.Box(), f.mailbox.FirstUnread())
	}
	// The edition is part of the lines' ids, so it is saved before any is carried.
	if err = f.mailbox.Settle(); err == nil {
		err = f.tail.Drain(ctx, f.deliver)
	}
	if errors.Is(err, lane.ErrReplaced) {
		f.close()
	}
	return err
}

func (f *forwarding) deliver(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
	if batch.Restarted { // perhaps with the journal, and so with the count of editions
		f.update(func(card *inbox.Card) { card.Remote.Epoch = inbox.NewID() })
		if err := f.mailbox.Restart(f.mailbox.Edition()); err != nil {
			return batch.Start, err
		}
	}
	card := f.card.Load()
	if card == nil {
		return batch.Start, errors.New("the lane's card cannot be saved, so lines would change their ids at a restart; free some space")
	}
	refused, err := f.carry(f.pack(batch.Lines, card.Remote.Epoch))
	if err != nil {
		return batch.Start, err
	}
	if len(refused) > 0 {
		f.update(func(card *inbox.Card) { card.Remote.Refused = withRefused(card.Remote.Refused, refused) })
	}
	refusal := lane.Refusal{Senders: refused, Why: "NATS does not let this machine send as that lane; permit it, and send the message again"}
	if err = f.mailbox.MarkForwarded(batch.Start.Offset, batch.End, card.Allow, refusal); err != nil && (len(refused) > 0 || errors.Is(err, lane.ErrReplaced)) {
		return batch.Start, err
	}
	f.marking.Log(f.lane.Log, err, "a restart will carry lines again")
	return batch.End, nil
}

// withRefused keeps the card's list, from which senders are warned, short.
func withRefused(list, more []string) []string {
	for _, name := range more {
		if len(list) < 20 && !slices.Contains(list, name) {
			list = append(slices.Clip(list), name)
		}
	}
	return list
}

// pack takes blocked lines too: it is for the lane's own machine to say what it admits.
func (f *forwarding) pack(lines []inbox.Line, epoch string) (packed []outgoing) {
	if edition := f.mailbox.Edition(); edition > 0 {
		epoch = fmt.Sprint(epoch, "/", edition, "/")
	}
	for _, line := range lines {
		if line.Fault != nil {
			f.lane.Log.Warn().Msg(line.Skipped().Error())
			continue
		}
		m := inbox.Parse(line.Text)
		if f.mailbox.IsDone(line.Offset, m.From()) {
			continue
		}
		next := outgoing{m.From(), append(append(make([]byte, 0, len(line.Text)+1), line.Text...), '\n')}
		if m.ID == "" {
			if withID, err := inbox.WithID(line.Text, inbox.DerivedID(fmt.Sprint(epoch, line.Offset))); err == nil {
				next.line = withID
			}
		}
		packed = append(packed, next)
	}
	return packed
}
