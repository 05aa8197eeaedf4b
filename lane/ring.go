package lane

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/sanitize"
	"sidedoor/tailer"
)

// The kinds of doorbell that are Sidedoor's own.
const (
	summary  = "summary"
	reminder = "reminder"
)

// reminders ring this long after the last message did, while mail stays unread.
var reminders = []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute}

var errHostGone = errors.New("the host no longer listens")

// A ringer turns an inbox's lines into doorbells.
type ringer struct {
	lane *Lane
	push Push
	gate allowlist.Gate
	tail *tailer.Tailer // nil until the first ring

	counted  int64      // up to this offset the lines are known to be no burst
	passed   passedOver // since the last log line
	lastRung time.Time
	reminded int // how many reminders have fallen due since lastRung
}

// ring rings for whatever waits, and then for any reminder that is due.
func (r *ringer) ring(ctx context.Context) (err error) {
	l := r.lane
	if r.tail == nil {
		l.pinReadCursor(ctx)
		if r.tail, err = tailer.Resume(l.Box(), l.Box().RungJournal(), l.log); err != nil {
			return err
		}
		r.gate = allowlist.Gate{l.AllowlistFor(l.Name)}
		r.lastRung, r.reminded = time.Now(), 0
	}
	r.counted = 0
	err = r.tail.Drain(ctx, func(file *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
		if batch.Restarted {
			l.pinReadCursor(ctx)
			r.counted = 0
		}
		return r.ringBatch(file, batch)
	})
	for _, note := range r.passed.notes() {
		l.log.Warn().Msg(note)
	}
	if r.passed = (passedOver{}); err != nil {
		return err
	}
	return r.remind()
}

func (r *ringer) stop() {
	if r.tail != nil {
		r.tail.Close()
		r.tail = nil
	}
}

func (r *ringer) ringBatch(file *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
	bells := make([]sanitize.Doorbell, 0, len(batch.Lines))
	for _, line := range batch.Lines {
		if m, ok := r.passed.admit(r.gate, line); ok {
			bells = append(bells, sanitize.Message(m.Content, m.Meta.All(), m.ID))
		}
	}
	if len(bells) == 0 {
		return batch.End, nil
	}

	end := batch.End
	if limit := r.lane.BurstLimit; limit > 0 && end.Offset > r.counted && (!batch.Last || len(bells) > limit) {
		count, passed := len(bells), r.passed
		stop, err := file.Scan(end, func(line inbox.Line) bool {
			if line.Fault == nil && r.gate.Open() {
				count++
			} else if _, ok := passed.admit(r.gate, line); ok {
				count++
			}
			return true
		})
		if err != nil {
			return end, err
		}
		if r.counted = stop.Cursor.Offset; count > limit {
			text := fmt.Sprintf("Sidedoor: %d messages came at once; check_inbox returns them.", count)
			bells, end, r.passed = ownDoorbell(summary, text, count), stop.Cursor, passed
		}
	}
	err := r.send(bells)
	r.lastRung, r.reminded = time.Now(), 0
	return end, err
}

func (r *ringer) remind() error {
	due := r.reminded
	for due < len(reminders) && time.Since(r.lastRung) >= reminders[due] {
		due++
	}
	if due == r.reminded {
		return nil
	}
	r.reminded = due
	unread, err := r.lane.Unread()
	if err != nil || unread.Count == 0 {
		return err
	}
	r.lane.Box().Refresh(0) // to a host whose hook watches the inbox, this is the reminder
	return r.send(ownDoorbell(reminder, unread.Notice(), unread.Count))
}

func (r *ringer) send(bells []sanitize.Doorbell) error {
	if err := r.push(bells); err != nil {
		return fmt.Errorf("%w: %w", errHostGone, err)
	}
	return nil
}

func ownDoorbell(kind, text string, count int) []sanitize.Doorbell {
	return []sanitize.Doorbell{{Content: sanitize.NewText(text), Meta: []sanitize.Attr{
		{Key: "doorbell", Value: sanitize.NewText(kind)},
		{Key: "count", Value: sanitize.NewText(strconv.Itoa(count))},
	}}}
}

// IsReminder reports whether a doorbell is a reminder of unread mail.
func IsReminder(d sanitize.Doorbell) bool {
	return len(d.Meta) > 0 && d.Meta[0].Key == "doorbell" && d.Meta[0].Value.String() == reminder
}
