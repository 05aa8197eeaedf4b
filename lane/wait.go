package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/tailer"
)

// deadlockTime lets every shell in a ring see it before the first one leaves.
const deadlockTime = 3 * tailer.PollInterval

// A Wait is a lane's wait for the answers to one send.
type Wait struct {
	// Answer is handed each answer, which is then marked read.
	Answer func(inbox.Message) error
	// Other is shown all other mail from those who were asked. That stays unread.
	Other func(inbox.Message)

	lane    *Lane
	at      store.Position
	copies  []*awaited
	replies []mailbox.Entry // that may be answers
	looked  time.Time
}

// An awaited is one copy of the ask.
type awaited struct {
	Receipt
	outcome    mailbox.Delivery // empty until it has its answer
	why        string           // that has not come; the words follow "which"
	closed     bool
	hopeless   bool
	deadlocked time.Time
}

func (c *awaited) canCome() bool { return c.outcome == "" && !c.hopeless }

// Answers says how a wait has ended.
type Answers struct {
	Declined int
	// Missing says whose answers have not come, and why. It is empty if all have.
	Missing string
	// Open are the ids of those that are still owed.
	Open []string
}

// NewWait comes before the send, so that a quick answer is not missed.
func (l *Lane) NewWait() (*Wait, error) {
	m, err := l.openAsReader()
	if err != nil {
		return nil, err
	}
	defer m.Close()
	end, err := m.End()
	return &Wait{lane: l, at: end}, err
}

// For waits for the answer to each copy of an ask. It ends with ctx, or as soon as no other answer can come.
func (w *Wait) For(ctx context.Context, sent []Receipt) (Answers, error) {
	for _, receipt := range sent {
		if receipt.OK {
			w.copies = append(w.copies, &awaited{Receipt: receipt})
		}
	}
	if len(w.copies) == 0 {
		return Answers{}, errors.New("no message was stored, so no reply can come; send it again")
	}
	if lock, err := w.lane.Box().AwaitReply(); err == nil { // without it, a deadlock only runs to its time
		defer lock.Release()
	}
	watcher, err := w.lane.Watch()
	if err != nil {
		return Answers{}, err
	}
	defer watcher.Close()
	if err = watcher.Follow(ctx, w.step); errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	for _, e := range w.replies {
		w.showOther(&e)
	}
	return w.answers(), err
}

func (w *Wait) step(bool) error {
	m, err := w.lane.open()
	if err != nil {
		return err
	}
	defer m.Close()
	replies := len(w.replies)
	if err := w.listen(m); err != nil {
		return err
	}
	if len(w.replies) > replies || time.Since(w.looked) >= tailer.PollInterval/2 {
		survey := w.lane.asks.Survey()
		w.looked = time.Now()
		if err := w.listen(m); err != nil { // for the answers that the survey has seen
			return err
		}
		for _, c := range w.copies {
			if err := w.follow(m, c, survey); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(w.copies, (*awaited).canCome) {
		return nil
	}
	return tailer.Done
}

// listen takes the mail that has come.
func (w *Wait) listen(m *mailbox.Mailbox) (err error) {
	w.at, err = m.Forward(w.at, func(in *mailbox.Mailbox, line inbox.Line) bool {
		e := in.Entry(line)
		kind, id := e.Message.Kind, e.Message.ReplyTo()
		if id != "" && (kind == inbox.Plain || kind == inbox.Answer || kind == inbox.Decline || e.Message.Braked == "plain") {
			w.replies = append(w.replies, e)
		} else {
			w.showOther(&e)
		}
		return true
	})
	return err
}

func (w *Wait) showOther(e *mailbox.Entry) {
	if w.Other != nil && e.Delivery != mailbox.Blocked && slices.ContainsFunc(w.copies, func(c *awaited) bool { return string(c.To) == e.From }) {
		w.Other(e.Message)
	}
}

// follow finds out what has become of one copy.
func (w *Wait) follow(m *mailbox.Mailbox, c *awaited, survey asks.Survey) error {
	l := w.lane
	if !c.canCome() {
		return nil
	}
	if open := survey.Where(func(d *asks.Debt) bool { return d.Holder == c.To && d.ID == c.ID && d.Asker() == l.Name }); open != nil {
		c.explain(m, &open[0], survey)
		return nil
	}
	closing, found := asks.ClosingOf(l.Box().Of(c.To), l.Name, c.ID)
	i := slices.IndexFunc(w.replies, func(e mailbox.Entry) bool {
		// With no closing, the holder's files have gone since.
		return asks.Closes(&e, closing) || !found && e.From == string(c.To) && e.Message.ReplyTo() == c.ID
	})
	switch withdrawn := closing.Outcome == string(mailbox.Withdrawn); {
	case i >= 0:
		return w.take(m, c, i)
	case withdrawn && closing.Lane != "":
		c.To, c.why, w.looked = closing.Lane, "", time.Time{}
	case withdrawn:
		c.why, c.closed, c.hopeless = "no longer holds the ask: it was withdrawn", true, true
	case found && closing.Lane != l.Name:
		c.why, c.closed, c.hopeless = "has answered "+string(closing.Lane)+" instead", true, true
	case found:
		c.why, c.closed, c.hopeless = "has an answer that an allowlist or a bridge keeps out", true, !m.Admits(c.To)
	default:
		c.why = "no longer holds the ask"
	}
	return nil
}

func (w *Wait) take(m *mailbox.Mailbox, c *awaited, reply int) error {
	e := w.replies[reply]
	w.replies, c.outcome = slices.Delete(w.replies, reply, reply+1), mailbox.Answered
	if e.Message.Kind == inbox.Decline {
		c.outcome = mailbox.Declined
	}
	if err := w.Answer(e.Message); err != nil {
		return err
	}
	if m.Card.Far() == nil {
		_ = m.MarkReadAlone(e.Ref)                          // or else a read shows it again
		_ = w.lane.makeKnown(m, []inbox.Message{e.Message}) // or else senders are warned
	}
	return nil
}

// explain says why an open ask has no answer yet, and whether one can still come.
func (c *awaited) explain(own *mailbox.Mailbox, d *asks.Debt, survey asks.Survey) {
	name := own.Box.Lane
	if c.deadlocked.IsZero() && survey.Deadlocked(name, c.To) {
		c.deadlocked = time.Now()
	}
	below := survey.Below(d)
	question := slices.IndexFunc(below, func(b asks.Debt) bool { return b.Holder == name && b.Delivery != mailbox.Blocked })
	stuck := slices.IndexFunc(below, func(b asks.Debt) bool { return b.Cause != "" })
	switch {
	case d.Cause == asks.Blocked:
		c.why, c.hopeless = "blocks "+string(name), true
	case !own.Admits(c.To):
		c.why, c.hopeless = "is blocked by the allowlist of "+string(name), true
	case d.Delivery == mailbox.Skipped:
		c.why, c.hopeless = "never got it: this machine may not send as "+string(name), true
	case d.Unheard:
		c.why, c.hopeless = asks.Unheard.Explain(), true
	case question >= 0 && below[question].Asker() == c.To:
		c.why, c.hopeless = "asks something first", true
	case question >= 0:
		c.why, c.hopeless = fmt.Sprintf("waits for %s, which asks you something first", below[question].From), true
	case !c.deadlocked.IsZero():
		c.why = fmt.Sprintf("is itself waiting for %s: you wait on each other, so read and answer first", name)
		c.hopeless = time.Since(c.deadlocked) >= deadlockTime
	case d.Cause == "" && stuck >= 0:
		c.why = fmt.Sprintf("waits for %s, which %s", below[stuck].Holder, below[stuck].Cause.Explain())
	default:
		c.why, c.hopeless = d.Cause.Explain(), d.Stalled == asks.Offline
	}
}

func (w *Wait) answers() (a Answers) {
	var missing []string
	for _, c := range w.copies {
		switch c.outcome {
		case mailbox.Declined:
			a.Declined++
		case "":
			if missing = append(missing, fmt.Sprintf("none from %s, which %s", c.To, cmp.Or(c.why, "has not answered yet"))); !c.closed {
				a.Open = append(a.Open, c.ID)
			}
		}
	}
	if missing != nil {
		a.Missing = fmt.Sprintf("answers: %d of %d; %s", len(w.copies)-len(missing), len(w.copies), strings.Join(missing, "; "))
	}
	return a
}
