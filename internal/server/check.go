package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/asks"
	"sidedoor/internal/jsonrpc"
	"sidedoor/internal/mailbox"
	"sidedoor/lane"
)

const (
	maxWaitSeconds = 600
	// holdAfter is short of the 30 s at which some hosts drop a call without cancelling it.
	holdAfter = 25 * time.Second
	// afterMail is the room in a result for notices and debts.
	afterMail = 4 << 10
)

var errLeft = errors.New("the person has moved to another conversation, which gets the lane's mail from now on; do not wait for it here")

// A reader is what the server keeps for one conversation that calls check_inbox.
type reader struct {
	guest mailbox.Guest
	parts parts
}

// A check is one call of check_inbox.
type check struct {
	*server
	*reader
	ctx     context.Context
	id      jsonrpc.ID
	caller  agent.Caller
	page    float64
	options lane.ReadOptions

	answered, holdsMarking, gavePart bool
}

// checkInbox answers from a goroutine, so that pings, sends and its own
// cancellation are handled while it waits.
func (s *server) checkInbox(id jsonrpc.ID, args arguments, caller agent.Caller) error {
	unknown := args.other(map[string]bool{"target": args.Target != "", "text": args.Text.Size() > 0, "meta": args.Meta != nil, "reply_to": args.ReplyTo != "", "kind": args.Kind != "", "any": args.Any})
	switch {
	case unknown != nil:
		return s.out.Reply(id, errorResult(fmt.Errorf("these arguments are unknown, so nothing was read: %.80q; the tool takes wait_seconds, last and page, and always marks mail read", unknown)))
	case args.WaitSeconds < 0 || args.WaitSeconds > maxWaitSeconds:
		return s.out.Reply(id, errorResult(fmt.Errorf("wait_seconds must be from 0 to %d; call again to wait longer", maxWaitSeconds)))
	case args.Last < 0 || args.Last != math.Trunc(args.Last):
		return s.out.Reply(id, errorResult(errors.New("last must be a whole number of messages")))
	}
	if s.readers[caller] == nil {
		s.readers[caller] = &reader{}
	}
	ctx, end := s.reads.begin(s.open, id)
	c := &check{server: s, reader: s.readers[caller], ctx: ctx, id: id, caller: caller, page: max(args.Page, 1), options: lane.ReadOptions{
		Wait:      time.Duration(args.WaitSeconds * float64(time.Second)),
		HoldAfter: holdAfter,
		Last:      int(min(args.Last, math.MaxInt32)),
		OnePage:   true,
		Standing:  true,
		PageSize:  s.limits.Result - afterMail,
	}}
	if caller.Guest {
		c.options.Guest = &c.guest
	} else {
		c.options.Until = func() bool {
			notices, _ := s.Lane.Untold()
			return notices > 0
		}
	}
	s.work.Go(func() { end(c.run()) })
	return nil
}

// run returns how to take its result back, or nil if there is no need.
func (c *check) run() (undo func() error) {
	taken, err := c.read()
	if c.holdsMarking {
		c.marking.release()
	}
	switch {
	case err == nil || errors.Is(err, errMoreParts):
	case errors.Is(err, errCancelled):
		_ = c.parts.startOver()
	case !c.answered:
		_ = c.answer(errorResult(err))
	default:
		c.Lane.Log.Error().Err(err).Msg("check_inbox")
	}
	switch {
	case c.limits.CancelsResults:
	case c.gavePart:
		return c.parts.startOver
	case taken.Messages > 0:
		return taken.PutBack
	}
	return nil
}

func (c *check) read() (lane.Taken, error) {
	if text, ok := c.parts.middle(c.options.Last); ok {
		return lane.Taken{}, c.givePart(text)
	}
	return c.Lane.Read(c.ctx, c.options, c.deliver)
}

func (c *check) givePart(text string) error {
	c.gavePart = true
	return cmp.Or(c.answer(textResult(text+c.nextPage())), errMoreParts)
}

// deliver is called once, as a check has one page.
func (c *check) deliver(page lane.Page) error {
	if c.options.Wait > 0 && !c.caller.Guest && c.link.Left(c.caller) {
		return errLeft
	}
	c.marking.take()
	c.holdsMarking = true
	again := c.options.Last > 0
	text, more := c.parts.next(page, c.options.PageSize, c.options.Last)
	if more {
		return c.givePart(text)
	}
	if page.More && !again {
		text += c.nextPage()
	}
	switch {
	case c.caller.Guest:
		return c.answer(textResult(text + "\nNote: " + guestNote + "."))
	case again:
		return c.answer(textResult(text))
	}
	c.link.Took(asks.HopsOf(page.Messages)) // before the agent can answer
	return c.answer(textResult(text + withinSize(page.Standing, afterMail)))
}

func (c *check) nextPage() string {
	if c.options.Last > 0 {
		return fmt.Sprintf("\nGive it last=%d and page=%v.", c.options.Last, c.page+1)
	}
	return fmt.Sprintf("\nGive it page=%v.", c.page+1)
}

func (c *check) answer(result toolResult) error {
	c.answered = true
	if errors.Is(context.Cause(c.ctx), errCancelled) || c.running.Err() != nil || c.orphaned() {
		_ = c.out.Skip(c.id) // a host that is gone is noticed elsewhere
		return errCancelled
	}
	err := c.out.Reply(c.id, result)
	if err != nil {
		c.stop(err)
	}
	return err
}
