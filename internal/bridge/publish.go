package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"sidedoor/inbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
)

const (
	// maxPayload keeps each message short, so that a slow link still shows progress
	// and has room for reports. It leaves headerRoom within the server's own limit.
	maxPayload = 64_000
	headerRoom = 256
	// pieceHeader marks a part of one line. It holds the line's stamp, where the
	// part stands in the line, and the line's size.
	pieceHeader = "Sidedoor-Piece"
)

// An outgoing is one line on its way, with its newline.
type outgoing struct {
	line    []byte
	via     stamp
	stamped bool
}

// A bundle is one flow's lines in a batch, and how far their publishing got.
type bundle struct {
	lines []outgoing // that the stream lacks
	after uint32     // for the next line's stamp
	last  stamp      // of the last line that it has
	err   error
}

func (bun *bundle) add(line inbox.Line, m inbox.Message, source string) {
	via := stamp{Source: source, Offset: line.Offset, Sum: sumOf(line), After: bun.after, From: store.FlowOf(m.From())}
	text, err := withVia(line.Text, m, via)
	if err != nil {
		text = append(slices.Clone(line.Text), '\n')
	}
	bun.lines, bun.after = append(bun.lines, outgoing{text, via, err == nil}), via.Sum
}

// publish returns once the stream has each bundle, or its error is set.
func (b *bridge) publish(ctx context.Context, to inbox.Name, bundles map[string]*bundle) {
	var sending sync.WaitGroup
	for from, bun := range bundles {
		sending.Go(func() {
			subject := b.Space.mail(token(from), token(string(to)))
			if err := b.send(ctx, subject, bun); hasCode(err, codeNotStored, codeAccountFull, codeServerFull) {
				bun.err = problem.New("start the bridge of each lane that has mail waiting, or raise that limit in NATS; the mail is kept here, and goes on by itself",
					"stream %s has no room: %w", b.Space.stream(), err)
			} else if err != nil {
				bun.err = fmt.Errorf("cannot publish to %s: %w", subject, err)
			}
		})
	}
	sending.Wait()
}

// send has one message in flight at a time, or a lost one could be overtaken. For
// speed, that message holds as many lines as fit.
func (b *bridge) send(ctx context.Context, subject string, bun *bundle) error {
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	b.denials.Store(subject, deny)
	defer b.denials.Delete(subject)

	for limit := b.payloadLimit(); len(bun.lines) > 0; {
		messages, n := nextMessages(bun.lines, limit)
		if err := b.sendMessages(ctx, subject, messages); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		bun.last, bun.lines = bun.lines[n-1].via, bun.lines[n:]
	}
	return nil
}

func (b *bridge) sendMessages(ctx context.Context, subject string, messages []*nats.Msg) error {
	if len(messages) > 1 {
		b.inPieces.Lock()
		defer b.inPieces.Unlock()
	}
	for _, msg := range messages {
		msg.Subject = subject
		// A slow link needs time for a large message: allow 10 KB a second.
		limited, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(len(msg.Data))*100*time.Microsecond)
		ack, err := b.js.PublishMsg(limited, msg)
		cancel()
		if err != nil {
			return err
		}
		if b.Domain != "" && ack.Domain != b.Domain && ack.Domain == b.conn.ConnectedDomain() {
			b.stop(fmt.Errorf("the server at --nats has a stream %s of its own, which would keep a copy of all mail for domain %s; remove that stream there", ack.Stream, b.Domain))
		}
	}
	return nil
}

func (b *bridge) payloadLimit() int {
	return max(headerRoom, min(maxPayload, int(b.conn.MaxPayload())-headerRoom))
}

// nextMessages returns one message with the first n lines, or the pieces of the first line.
func nextMessages(lines []outgoing, limit int) (messages []*nats.Msg, n int) {
	var data []byte
	for ; n < len(lines) && lines[n].stamped && len(data)+len(lines[n].line) <= limit; n++ {
		data = append(data, lines[n].line...)
	}
	if n > 0 {
		return []*nats.Msg{{Data: data}}, n
	}
	first := lines[0]
	for piece := range slices.Chunk(first.line, limit) {
		header := fmt.Sprint(first.via, " ", len(messages)*limit, " ", len(first.line))
		messages = append(messages, &nats.Msg{Data: piece, Header: nats.Header{pieceHeader: {header}}})
	}
	return messages, 1
}
