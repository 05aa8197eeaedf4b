package bridge

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
	"sidedoor/tailer"
)

// This file is the outbox's side of the far machine's reports: what has arrived,
// what must be sent again, and what senders here are told.

// A line is sent again if the far end has nothing left to take, and still lacks it
// after so long. Each time that this does not help, the wait doubles.
const (
	firstPatience = 2 * reportEvery
	maxPatience   = time.Minute
)

// A check is a wait for a flow's lines to arrive.
type check struct {
	sent     int64 // how far they had been sent when it began
	since    time.Time
	patience time.Duration
}

func (o *outbox) takeReports() error {
	if len(o.reports) == 0 {
		return nil
	}
	news := false
	for len(o.reports) > 0 {
		o.last = <-o.reports
		if o.differing++; o.stream.IsZero() || o.last.Stream.IsZero() || o.last.Stream.Equal(o.stream) {
			o.differing = 0
		}
		for _, far := range o.last.Flows {
			flow := o.carried.Flows[far.From]
			if flow == nil || far.Source != o.carried.Source {
				continue
			}
			if far.Stored > flow.Stored {
				if err := o.verify(far); err != nil {
					return err
				}
			}
			states := slices.Clone(flow.States).With(far.States...)
			news = news || far.Stored > flow.Stored || !slices.Equal(states, flow.States)
			flow.Stored, flow.Sent, flow.States = max(flow.Stored, far.Stored), max(flow.Sent, far.Stored), states
		}
	}
	if news {
		if err := o.save(); err != nil {
			return err
		}
	}
	o.update(func(card *store.Card) { o.last.copyTo(card, o.Local) })
	if o.last.State == string(mailbox.Live) {
		o.lane.Box().Beat()
	}
	if o.last.Asks != nil {
		o.mirroring.Log(o.lane.Log, asks.Mirror(o.lane.Box(), *o.last.Asks), "the lane's asks may show as open")
	}
	return nil
}

// verify checks that the line which the far end has last stored is in this file. If
// not, the file has gone back in time, and its new lines are being taken for repeats.
func (o *outbox) verify(far arrival) error {
	if here, err := holds(o.lane.Box(), far.Stored-1, far.Sum); here || err != nil {
		return err
	}
	return o.beginAnew()
}

// sendAgain goes back for the flows whose lines are lost, or were held.
func (o *outbox) sendAgain() {
	floor, newStream, again := o.carried.Floor(), !o.stream.Equal(o.carried.Stream), false
	o.carried.Stream = o.stream
	for name, flow := range o.carried.Flows {
		if waits := flow.Held || flow.Stored < flow.Sent; !waits {
			continue
		}
		c, checking := o.checks[name]
		switch {
		case newStream:
		case !checking || !flow.Held && flow.Stored >= c.sent:
			o.checks[name] = check{flow.Sent, time.Now(), firstPatience}
			continue
		case flow.Held && time.Since(c.since) > c.patience:
		case o.last.Drained && o.last.heard.Sub(c.since) > c.patience:
		default:
			continue
		}
		if !flow.Held {
			o.lane.Log.Warn().Str("from_lane", inbox.Sender(name)).Msg("sending again what has not arrived")
		}
		o.checks[name] = check{flow.Stored + 1, time.Now(), min(max(2*c.patience, firstPatience), maxPatience)}
		flow.Sent, flow.Held, again = flow.Stored, false, true
	}
	if again {
		o.tail.Close()
		o.carried.Next = inbox.Cursor{Offset: floor}
		o.tail = tailer.New(o.lane.Box().Box, o.carried.Next)
	}
}

// tell keeps the card true. It takes how the last step ended, and returns what
// holds mail up, if anything does.
func (o *outbox) tell(stepErr error) error {
	silent := time.Since(o.last.heard) > silence
	trouble := stepErr
	if trouble == nil {
		trouble = o.whyHeldUp(silent)
	}
	o.update(func(card *store.Card) {
		remote := card.Remote
		if silent {
			card.Shell = false
			markSilent(remote)
		}
		remote.Trouble, remote.Fix = "", ""
		if trouble != nil {
			p, _ := errors.AsType[*problem.Error](trouble)
			p = cmp.Or(p, &problem.Error{Cause: trouble, Fix: "check NATS, and the log of the bridge here"})
			remote.Trouble, remote.Fix = p.Cause.Error(), p.Fix
		}
	})
	return trouble
}

// whyHeldUp repeats none of the far machine's words, as a model is shown these.
func (o *outbox) whyHeldUp(silent bool) error {
	switch {
	case silent:
	case o.last.Now.IsZero():
		return problem.New("upgrade Sidedoor there", "the bridge on its machine is of an earlier release, and confirms nothing")
	case o.last.Stuck:
		return problem.New("run `sidedoor doctor` there", "the bridge on its machine cannot take mail in")
	}
	if o.carried != nil {
		for _, name := range slices.Sorted(maps.Keys(o.carried.Flows)) {
			if o.carried.Flows[name].Held {
				return problem.New("permit it, and that mail goes on by itself", "NATS does not let this machine send as %s", name)
			}
		}
	}
	return nil
}

func markSilent(remote *store.Remote) {
	remote.Awaits = false
	if remote.State != "" {
		remote.State = string(mailbox.Offline)
	}
}
