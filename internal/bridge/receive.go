package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

const (
	// A pull asks for about as many bytes as the link brings in a second. With more,
	// reports and pings would wait behind the mail until the connection counts as dead.
	minWindow = 128 << 10
	maxWindow = 16 << 20
	pullTime  = 2 * time.Second
	// The receiver itself finds a delivery that is missing, so NATS need not hurry to repeat one.
	ackWait    = 10 * time.Minute
	maxUnacked = 4096
)

var (
	errOutOfStep = errors.New("NATS skipped or repeated a delivery")
	errNoAnswer  = errors.New("NATS does not answer a pull")
)

// A receiver pulls the mail of one lane that lives here.
type receiver struct {
	*bridge
	lane     *arrivals
	consumer string // its name in NATS
	log      zerolog.Logger
	next     uint64              // the number that the next delivery must have
	partials map[string]*partial // by subject and source
}

// A partial is a line of which some pieces have come. They stay in the stream until it
// is stored, or until no more come.
type partial struct {
	via  stamp
	data []byte
	msgs []*nats.Msg
}

// receive runs until something fails. It never goes on past a missing delivery,
// which NATS would repeat later and so out of order: it starts over instead.
func (r *receiver) receive(ctx context.Context) (err error) {
	defer func() { r.lane.fail(err) }()
	if err := r.prepareConsumer(ctx); err != nil {
		return err
	}
	sub, err := r.conn.SubscribeSync(r.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	r.partials = map[string]*partial{}
	for window := minWindow; ; {
		start, first := time.Now(), r.next
		if err := r.pull(ctx, sub, window); err != nil {
			return err
		}
		switch {
		case time.Since(start) > time.Second:
			window = minWindow
			if r.next == first {
				r.releasePieces()
			}
		case window < maxWindow: // a message that is larger than the window ends a pull at once too
			window *= 2
		case r.next == first:
			return fmt.Errorf("the next message in stream %s is over 16 MiB, so no bridge sent it; remove it", r.Space.stream())
		}
	}
}

// releasePieces lets the stream drop the pieces of unfinished lines, which may be what
// leaves no room for the rest. If they are then lost here, the sender sends them again.
func (r *receiver) releasePieces() {
	for _, p := range r.partials {
		p.msgs = slices.DeleteFunc(p.msgs, func(msg *nats.Msg) bool { return msg.Ack() == nil })
	}
}

// prepareConsumer leaves the lane's durable consumer with nothing in flight. A work
// queue keeps all that was not acknowledged, so making the consumer anew brings
// that again, at once and in order.
func (r *receiver) prepareConsumer(ctx context.Context) error {
	if _, err := r.ensureStream(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, name := r.Space.stream(), r.consumer
	consumer, err := r.js.Consumer(ctx, stream, name)
	missing := errors.Is(err, jetstream.ErrConsumerNotFound)
	if err == nil && (consumer.CachedInfo().NumAckPending > 0 || consumer.CachedInfo().Config.AckWait != ackWait) {
		err = r.js.DeleteConsumer(ctx, stream, name)
		missing = err == nil
	}
	if missing {
		config := jetstream.ConsumerConfig{
			Durable:       name,
			FilterSubject: r.Space.mail("*", name),
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       ackWait,
			MaxAckPending: maxUnacked,
		}
		if consumer, err = r.js.CreateConsumer(ctx, stream, config); hasCode(err, codeTooManyUnacked) {
			config.MaxAckPending = 0 // for NATS to choose, within its limit
			consumer, err = r.js.CreateConsumer(ctx, stream, config)
		}
	}
	if err != nil {
		return fmt.Errorf("consumer %s: %w", name, err)
	}
	info := consumer.CachedInfo()
	r.next = info.Delivered.Consumer + 1
	if info.NumAckPending > 0 {
		return errOutOfStep
	}
	return nil
}

// pull asks for some bytes of mail, and stores what comes. The library's own pulls
// have a fixed size, and give up on a message that is still on its way.
func (r *receiver) pull(ctx context.Context, sub *nats.Subscription, window int) error {
	request := fmt.Appendf(nil, `{"batch":1000000,"max_bytes":%d,"expires":%d}`, window, pullTime)
	if err := r.conn.PublishRequest(r.apiPrefix()+"CONSUMER.MSG.NEXT."+r.Space.stream()+"."+r.consumer, sub.Subject, request); err != nil {
		return err
	}
	var msgs []*nats.Msg
	for size, drained := 0, true; window > 0; {
		msg, err := r.await(ctx, sub)
		if err != nil {
			return err
		}
		if msg.Reply == "" {
			status, why := msg.Header.Get("Status"), msg.Header.Get("Description")
			if status != "408" && !strings.Contains(why, "Exceeds MaxBytes") {
				return fmt.Errorf("%w: %s %s", errNoAnswer, status, why)
			}
			window, drained = 0, drained && status == "408"
		} else {
			meta, err := msg.Metadata()
			if err != nil || meta.Sequence.Consumer != r.next || meta.NumDelivered > 1 {
				return errOutOfStep
			}
			r.next++
			msgs, size, window, drained = append(msgs, msg), size+len(msg.Data), window-msg.Size(), meta.NumPending == 0
		}
		// Whatever else has come shares the write and its fsync.
		if waiting, _, _ := sub.Pending(); waiting == 0 || window <= 0 || size >= inbox.MaxLine {
			if err := r.store(msgs, drained); err != nil {
				return err
			}
			msgs, size = nil, 0
		}
	}
	return nil
}

// await returns the next message of a pull. It gives up only once a ping has
// overtaken the answer, which on a slow link may be long on its way.
func (r *receiver) await(ctx context.Context, sub *nats.Subscription) (*nats.Msg, error) {
	soon, cancel := context.WithTimeout(ctx, pullTime+time.Second)
	defer cancel()
	msg, err := sub.NextMsgWithContext(soon)
	if !errors.Is(err, context.DeadlineExceeded) {
		return msg, err
	}
	late, cancel := context.WithTimeout(ctx, ackWait)
	defer cancel()
	if err := r.conn.FlushWithContext(late); err != nil {
		return nil, err
	}
	if msg, err = sub.NextMsg(0); errors.Is(err, nats.ErrTimeout) {
		err = errNoAnswer
	}
	return msg, err
}

// store appends the new lines of some messages, and only then acknowledges them.
func (r *receiver) store(msgs []*nats.Msg, drained bool) error {
	var lines []incoming
	var done []*nats.Msg
	for _, msg := range msgs {
		if msg.Header.Get(pieceHeader) == "" {
			lines, done = r.appendLines(lines, msg.Subject, msg.Data, stamp{}), append(done, msg)
			continue
		}
		whole, spent := r.join(msg)
		lines, done = r.appendLines(lines, msg.Subject, whole.data, whole.via), append(done, spent...)
	}
	if err := r.lane.put(lines, drained); err != nil {
		return err
	}
	for _, msg := range done {
		if err := msg.Ack(); err != nil {
			return err
		}
	}
	return nil
}

// join takes a piece. It returns the line if that is now whole, and the messages
// that are of no more use. A line with a piece missing is dropped, to be sent again.
func (r *receiver) join(msg *nats.Msg) (whole partial, spent []*nats.Msg) {
	var stamp string
	var at, size int
	_, err := fmt.Sscan(msg.Header.Get(pieceHeader), &stamp, &at, &size)
	via, ok := parseVia(stamp)
	if err != nil || !ok || at+len(msg.Data) > size || size > inbox.MaxCarried+1 {
		r.log.Error().Str("subject", msg.Subject).Msg("refused a piece whose header makes no sense")
		return whole, []*nats.Msg{msg}
	}
	key := msg.Subject + " " + via.Source
	p := r.partials[key]
	delete(r.partials, key)
	if p != nil && (p.via != via || len(p.data) != at) {
		p, spent = nil, p.msgs
	}
	if p == nil {
		if at != 0 {
			return whole, append(spent, msg)
		}
		p = &partial{via: via}
	}
	p.data, p.msgs = append(p.data, msg.Data...), append(p.msgs, msg)
	if len(p.data) == size {
		return *p, append(spent, p.msgs...)
	}
	r.partials[key] = p
	return whole, spent
}

// appendLines adds the lines in some data. A line that came in pieces has their stamp, via.
func (r *receiver) appendLines(lines []incoming, subject string, data []byte, via stamp) []incoming {
	parts := strings.Split(subject, ".")
	for line := range inbox.Split(0, data) {
		m := inbox.Parse(line.Text)
		own, _ := viaOf(line.Text)
		forges := func(v stamp) bool { return v.Source != "" && v.From != store.FlowOf(m.From()) }
		switch {
		case line.Fault != nil:
			r.log.Error().Str("subject", subject).Err(line.Fault).Msg("refused a line")
		case token(m.From()) != parts[len(parts)-2] || forges(own) || forges(via):
			r.log.Error().Str("subject", subject).Str("from_lane", inbox.Sender(m.From())).Msg("refused a line whose from_lane is not its subject's")
		default:
			lines = append(lines, incoming{line.Text, m.ID != "", cmp.Or(via, own)})
		}
	}
	return lines
}
