package mailbox

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/errlog"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
	"sidedoor/sanitize"
	"sidedoor/tailer"
)

// reminders ring this long after the last message did, while mail stays unread.
var reminders = []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute}

// RingOptions say how a lane is rung.
type RingOptions struct {
	// Open opens the lane's own mailbox.
	Open func() (*Mailbox, error)
	// Closed looks at the lane's asks, and returns a test for those that are closed by now.
	Closed func() func(Ref) bool
	// Push writes doorbells to the host, in order, and returns once they are written.
	Push       func([]sanitize.Doorbell) error
	BurstLimit int
	Log        zerolog.Logger
}

// A Ringer turns an inbox's lines into doorbells. It pushes first and journals
// second, so a crash can repeat one batch but skips nothing.
type Ringer struct {
	RingOptions
	tail    *tailer.Tailer
	mailbox *Mailbox // nil until the first ring
	rung    store.Journal
	unsaved bool // the rung journal is behind
	saving  errlog.Step

	prepared []prepared     // the batch in hand
	isClosed func(Ref) bool // nil until this ring needs it
	counted  int64          // up to this offset the lines are known to be no burst
	tally    Tally          // since the last log line
	lastRung time.Time
	reminded int // how many reminders have fallen due since lastRung
}

// NewRinger opens the inbox at once, so that it will know if that is replaced.
func (m *Mailbox) NewRinger(o RingOptions) (*Ringer, error) {
	if m.found.rungErr != nil {
		o.Log.Warn().Err(m.found.rungErr).Msg("ringing from the top of the inbox")
	}
	r := &Ringer{RingOptions: o, rung: m.rung, unsaved: m.found.rungOld || m.found.rungErr != nil}
	r.rung.Edition = m.read.Edition
	r.tail = tailer.New(m.Box.Box, m.gate.resume(m.rung))
	return r, r.tail.Open()
}

// Close may be called on nil.
func (r *Ringer) Close() {
	if r != nil {
		r.tail.Close()
		if r.mailbox != nil {
			r.mailbox.Close()
		}
	}
}

// Ring rings for whatever waits, and then for any reminder that is due.
func (r *Ringer) Ring(ctx context.Context, polled bool) (err error) {
	if r.mailbox == nil {
		if r.mailbox, err = r.Open(); err != nil {
			return err
		}
		r.lastRung = time.Now()
		// Before the first doorbell overwrites the original's offset.
		r.saving.Log(r.Log, r.mailbox.Recover(), "old mail may be read again")
	}
	if polled && r.mailbox.hasLateLines() {
		err = r.mailbox.Recover()
	}

	r.counted, r.isClosed = 0, nil
	if err == nil {
		err = r.tail.Drain(ctx, func(file *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
			if batch.Restarted {
				r.restart(file)
			}
			return r.ringBatch(file, batch)
		})
	}
	r.prepared = nil
	r.save()
	for _, note := range r.tally.Notes() {
		r.Log.Warn().Msg(note)
	}
	if r.tally.blocked > maxCount {
		_, _ = r.unread() // which notes where they end, so that no hook need wait for that
	}
	r.tally = Tally{}
	if err != nil {
		return err
	}
	return r.remind()
}

func (r *Ringer) restart(file *inbox.File) {
	r.saving.Log(r.Log, r.mailbox.Restart(r.rung.Edition), "mail may be taken for read")
	if r.mailbox.HasUntoldLoss() {
		r.Log.Error().Msg(ErrLoss.Error())
	}
	r.Log.Info().Msg("the inbox was emptied, replaced or set aside; ringing from its top")
	r.rung, r.counted, r.unsaved = store.Journal{Edition: r.mailbox.read.Edition}, 0, true
	if !r.mailbox.Box.Exists() || file.Superseded() { // it has lost its name already, so that edition is a later file's
		r.rung.Edition--
	}
}

// save goes on after a failure: a full disk should not silence a lane, and a
// journal that lags only repeats doorbells.
func (r *Ringer) save() {
	if r.unsaved {
		err := r.mailbox.Box.RungJournal().Save(r.rung)
		r.saving.Log(r.Log, err, "a restart will repeat doorbells")
		r.unsaved = err != nil
	}
}

// A ringing is what the lines of one batch, or one burst, come to.
type ringing struct {
	count  int
	oldest time.Time
	last   store.Landmark
	tally  Tally
}

// add reports whether a line is to ring. One that has been read still does, unless it is an ask that is closed.
func (r *Ringer) add(to *ringing, e *Entry, isLast bool) bool {
	if e.Delivery == Blocked || e.Delivery == Skipped || !r.mailbox.gate.admits(e.Offset, e.From) {
		if e.Offset >= r.rung.Offset {
			to.tally.Add(e)
		}
		return false
	}
	if e.quiet || r.rung.Done.Has(e.Offset, e.From) {
		return false
	}
	// No cancel can stand behind the last line, which spares most asks the look.
	if IsAsk(e.Message) && (!isLast || e.Delivery == Read) {
		if r.isClosed == nil {
			r.isClosed = r.Closed()
		}
		if r.isClosed(e.Ref) {
			return false
		}
	}
	if to.count++; to.count == 1 {
		to.oldest = e.Message.Time()
	}
	return true
}

func landmarkOf(line inbox.Line, from string) store.Landmark {
	return store.Landmark{Offset: line.Offset, From: inbox.Sender(from), Hash: inbox.HashOf(line.Text)}
}

func (r *Ringer) ringBatch(file *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
	this, end, last := ringing{tally: r.tally}, batch.End, 0
	bells := make([]sanitize.Doorbell, 0, len(batch.Lines))
	lines := r.prepare(batch.Lines)
	for i := range lines {
		if r.add(&this, &lines[i].Entry, batch.Last && i == len(lines)-1) {
			bells, last = append(bells, lines[i].bell), i
		}
	}
	if len(bells) > 0 {
		this.last = landmarkOf(batch.Lines[last], lines[last].From)
		if limit := r.BurstLimit; limit > 0 && end.Offset > r.counted && (!batch.Last || len(bells) > limit) {
			burst, burstEnd, err := r.countRest(this, file, end)
			if err != nil {
				return end, err
			}
			r.counted = burstEnd.Offset
			if burst.count > limit {
				this, end, bells = burst, burstEnd, []sanitize.Doorbell{burst.summary()}
			}
		}
		if err := r.Push(bells); err != nil {
			return end, err
		}
		r.lastRung, r.reminded = time.Now(), 0
		if r.rung.Last == nil || this.last.Offset > r.rung.Last.Offset {
			r.rung.Last = &this.last
		}
	}
	r.rung.Advance(r.mailbox.gate.spans(batch.Start.Offset, end.Offset), end)
	r.tally, r.unsaved = this.tally, true
	r.save()
	return end, nil
}

func (burst ringing) summary() sanitize.Doorbell {
	text, age := "Sidedoor: %d messages came at once%s; check_inbox returns them.", ageOf(burst.oldest, time.Now())
	if age == "" {
		return sanitize.Notice(sanitize.Summary, fmt.Sprintf(text, burst.count, ""), burst.count)
	}
	return sanitize.Notice(sanitize.Summary, fmt.Sprintf(text, burst.count, ", the oldest "+age+" ago"), burst.count).With("age", age)
}

// ageOf is empty for mail that is fresh, or has no time.
func ageOf(sent, now time.Time) string {
	if sent.IsZero() || now.Sub(sent) <= time.Minute {
		return ""
	}
	return words.Age(sent)
}

// LongBatch is how many lines at once are worth a second thread.
const LongBatch = 32

// A prepared line has been parsed, and has the doorbell that it would ring.
type prepared struct {
	Entry
	bell sanitize.Doorbell
}

// prepare is most of the work of a backlog, so it shares a long batch between two goroutines.
func (r *Ringer) prepare(lines []inbox.Line) []prepared {
	r.prepared = slices.Grow(r.prepared[:0], len(lines))[:len(lines)]
	all, now := r.prepared, time.Now()
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(lines); i = int(next.Add(1)) - 1 {
			e := r.mailbox.Entry(lines[i])
			all[i] = prepared{e, doorbellFor(e.Message, now)}
		}
	}
	var helper sync.WaitGroup
	if len(lines) >= LongBatch {
		helper.Go(work)
	}
	work()
	helper.Wait()
	return all
}

func doorbellFor(m inbox.Message, now time.Time) sanitize.Doorbell {
	if m.Kind != inbox.Plain {
		m.Meta = m.Meta.With(inbox.StringField("kind", string(m.Kind)))
	}
	if age := ageOf(m.Time(), now); age != "" {
		m.Meta = m.Meta.With(inbox.StringField("age", age))
	}
	return sanitize.Message(m.Content, m.Meta, m.ID)
}

// countRest adds all the lines after from.
func (r *Ringer) countRest(to ringing, file *inbox.File, from inbox.Cursor) (ringing, inbox.Cursor, error) {
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		if e := r.mailbox.Entry(line); r.add(&to, &e, false) {
			to.last = landmarkOf(line, e.From)
		}
		return true
	})
	return to, stop.Cursor, err
}

func (r *Ringer) remind() error {
	due := r.reminded
	for due < len(reminders) && time.Since(r.lastRung) >= reminders[due] {
		due++
	}
	if due == r.reminded {
		return nil
	}
	r.reminded = due
	unread, err := r.unread()
	if err != nil || !unread.Wakes() {
		return err
	}
	r.mailbox.Box.Touch() // to a host whose hook watches the inbox, this is the reminder
	return r.Push([]sanitize.Doorbell{sanitize.Notice(sanitize.Reminder, unread.Notice(), unread.Count)})
}

func (r *Ringer) unread() (Unread, error) {
	m, err := r.Open()
	if err != nil {
		return Unread{}, err
	}
	defer m.Close()
	return m.Unread()
}
