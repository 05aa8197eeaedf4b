package asks

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

// A Tracker follows the asks of one lane, on that lane's behalf. It is safe for concurrent use.
type Tracker struct {
	Box store.Box
	// Open opens the lane's own mailbox.
	Open func() (*mailbox.Mailbox, error)
	// Limits returns how long an ask may stall, and how many hops a message may have. Zero is no limit.
	Limits func() (stallAfter time.Duration, hops int)

	mu      sync.Mutex
	last    lastSend
	unsaved *notices // while the disk is full
}

// A View is a lane's asks, as they stand for one read or one turn's end.
type View struct {
	*Tracker
	ledger *ledger
	noted  map[inbox.Name]map[string][]string // by asker, then by id
}

// View looks at the lane's asks. An ask that closes meanwhile shows as read in m.
func (t *Tracker) View(m *mailbox.Mailbox) *View {
	v := &View{t, newLedger(t.Box.Folder, m), map[inbox.Name]map[string][]string{}}
	v.ledger.settled(t.Box.Lane)
	return v
}

// Close saves what the look has found.
func (v *View) Close() { v.ledger.close() }

// with runs use on a view. An error leaves the asks unseen this once.
func (t *Tracker) with(use func(*View)) {
	if m, err := t.Open(); err == nil {
		defer m.Close()
		v := t.View(m)
		defer v.Close()
		use(v)
	}
}

func (v *View) book() *book { return v.ledger.books[v.Box.Lane] }

func (v *View) survey() Survey {
	stallAfter, _ := v.Limits()
	return v.ledger.around(v.Box.Lane, stallAfter)
}

// Survey returns what the lane owes and waits for, and what those wait for in turn.
func (t *Tracker) Survey() (s Survey) {
	t.with(func(v *View) { s = v.survey() })
	return s
}

// Closed returns a test for the lane's asks that are closed by now.
func (t *Tracker) Closed() func(mailbox.Ref) bool {
	open, end := map[int64]bool{}, store.Position{}
	t.with(func(v *View) {
		for _, d := range v.ledger.owed(t.Box.Lane) {
			open[d.Offset] = open[d.Offset] || !d.Gone
		}
		end = v.book().At
	})
	return func(r mailbox.Ref) bool { return r.Edition == end.Edition && r.Offset < end.Offset && !open[r.Offset] }
}

// mark changes the marks of some debts, and drops those of asks that have closed.
func (v *View) mark(debts []Debt, change func(*mark)) error {
	return fileOf(v.Box).Update(func(f *file, _ error) error {
		marks := map[store.Key]mark{}
		for _, ask := range v.book().Open {
			if m, has := f.Marks[ask.Key]; has {
				marks[ask.Key] = m
			}
		}
		for _, d := range debts {
			m := marks[d.Key]
			change(&m)
			marks[d.Key] = m
		}
		f.Marks = marks
		return nil
	})
}

// Remind is for the end of a turn. It returns words for the agent if that leaves an
// ask open of which it has not been reminded. They hold no word of a peer's.
func (t *Tracker) Remind() (text string) {
	t.with(func(v *View) {
		if !slices.ContainsFunc(v.book().Open, func(a Ask) bool { return v.book().stored.Marks[a.Key].Reminded.IsZero() }) {
			return
		}
		// One who waits is reminded after its answer.
		due := v.survey().Where(func(d *Debt) bool {
			return d.Holder == t.Box.Lane && d.Delivery == mailbox.Read && d.isOwed() && d.Reminded.IsZero() && !d.HolderWaits
		})
		n := 0
		remind := func(m *mark) {
			if m.Reminded.IsZero() {
				m.Reminded, n = time.Now().UTC(), n+1
			}
		}
		if due != nil && v.mark(due, remind) == nil && n > 0 { // unsaved, it would be said for ever
			text = fmt.Sprintf("Sidedoor: you still owe an answer to %s; check_inbox lists the ids. Use send_to_lane with reply_to, "+
				"and kind answer or decline. If the work is still running, do nothing.", words.Plural(n, "ask"))
		}
	})
	return text
}

// Redeliver is for a new session or conversation, which knows nothing of what the lane
// owes. It makes the open asks unread again, and they then say that they were begun.
func (t *Tracker) Redeliver(log zerolog.Logger) {
	t.with(func(v *View) {
		debts := slices.DeleteFunc(v.ledger.owed(t.Box.Lane), func(d Debt) bool { return d.Delivery != mailbox.Read || !d.isOwed() || d.Gone })
		if len(debts) == 0 {
			return
		}
		lines := make([]mailbox.Ref, len(debts))
		for i, d := range debts {
			lines[i] = d.Ref
		}
		_ = v.mark(debts, func(m *mark) { *m = mark{Begun: true} }) // without it, they only look new
		if err := v.ledger.own.MarkUnread(lines); err != nil {
			log.Error().Err(err).Msg("cannot bring the open asks back; check_inbox with last shows them")
		}
	})
}

// Extra returns what an ask that comes again is to say of that.
func (v *View) Extra(e *mailbox.Entry) inbox.Meta {
	if marks := v.book().stored.Marks; len(marks) == 0 || !marks[KeyOf(e.Message, e.Position)].Begun {
		return nil
	}
	asker := inbox.Name(e.From)
	if v.noted[asker] == nil {
		v.noted[asker] = Notes(v.Box.Of(asker), v.Box.Lane)
	}
	meta := inbox.Meta{inbox.StringField("begun", "you have read this before: see what is done already, and go on from there")}
	if notes := v.noted[asker][e.ID]; notes != nil {
		meta = append(meta, Progress(e.Message, notes, 3, 500))
	}
	return meta
}

// Notes returns a holder's recent notes to an asker, by the id of their ask, the newest first.
func Notes(asker store.Box, holder inbox.Name) map[string][]string {
	notes := map[string][]string{}
	mailbox.Recent(asker, inbox.KeyReplyTo, func(e mailbox.Entry) bool {
		if id := e.Message.ReplyTo(); e.Message.Kind == inbox.FYI && e.From == string(holder) {
			notes[id] = append(notes[id], e.Message.Content.String())
		}
		return true
	})
	return notes
}

// Progress returns the entry of meta that holds an ask's last few notes, each cut to a size, after any that it has.
func Progress(ask inbox.Message, notes []string, few, size int) inbox.Field {
	lines := []string{ask.Meta.String(KeyProgress)}
	for _, note := range slices.Backward(notes[:min(len(notes), few)]) {
		lines = append(lines, words.Brief(note, size))
	}
	return inbox.StringField(KeyProgress, strings.TrimSpace(strings.Join(lines, "\n")))
}

// NoteSign records that the lane has just done something, which keeps its debts from stalling as silent.
func (v *View) NoteSign() {
	if b := v.book(); len(b.Open) > 0 && time.Since(b.stored.Sign).Abs() >= time.Second {
		_ = fileOf(v.Box).Update(func(f *file, _ error) error { // the next sign tries again
			if f.Sign = time.Now().UTC(); !v.ledger.failed {
				b.saveIn(f)
			}
			return nil
		})
	}
}
