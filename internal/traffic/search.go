package traffic

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A search is one query's way through one lane's mail.
type search struct {
	*filter
	asks askBook
	// later is the time of the line after this one. A line came no later than that,
	// which keeps the files' order, and places the lines with no time of their own.
	later time.Time

	// The rest is for following.
	end     store.Position
	shown   []Row
	reading errlog.Step
}

func newSearch(f *filter, name inbox.Name) *search {
	return &search{filter: f, asks: askBook{box: store.BoxOf(f.Folder, name), withdrawn: map[[2]string]bool{}}}
}

// A mark stands for a row while rows are sorted, so that their text need not all be in memory.
type mark struct {
	mailbox.Outcome
	search *search
	box    *store.Box
	sum    uint64 // of the text, which is read again
	sent   string // all that is shown of a blocked line
	order  time.Time
}

var seed = maphash.MakeSeed()

func latest(marks []mark, n int) []mark {
	slices.SortStableFunc(marks, func(a, b mark) int { return a.order.Compare(b.order) })
	return slices.Delete(marks, 0, max(0, len(marks)-n))
}

// last marks the last matches in a lane's inboxes, oldest first.
func (s *search) last(ctx context.Context, inboxes []store.Box) (marks []mark, err error) {
	for i := range slices.Backward(inboxes) {
		var older []mark
		older, err = s.lastIn(ctx, &inboxes[i], s.Last-len(marks))
		if marks = append(older, marks...); err != nil || len(marks) == s.Last {
			break
		}
	}
	for i := len(marks) - 1; i > 0; i-- { // whatever the senders' clocks say
		if marks[i-1].order.After(marks[i].order) {
			marks[i-1].order = marks[i].order
		}
	}
	return marks, err
}

func (s *search) lastIn(ctx context.Context, box *store.Box, n int) (marks []mark, err error) {
	m, err := mailbox.Open(*box)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if s.later.IsZero() {
		s.later = m.Modified()
	}
	if s.Open {
		s.asks.reach(store.Position{Edition: m.Edition()})
		n = min(n, len(s.asks.open))
	}
	end, err := m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
		if len(marks) == n || ctx.Err() != nil {
			return false
		}
		if e, ok := s.match(m, line); ok {
			next := mark{Outcome: e.Outcome, search: s, box: box, sum: maphash.Bytes(seed, line.Text), order: s.later}
			if e.Delivery == mailbox.Blocked {
				next.sent = e.Message.TS
			} else if e.Message.Kind == inbox.Ask {
				s.asks.reach(e.Position) // before Recall, as it writes down any closing that is due
			}
			marks = append(marks, next)
		}
		return true
	})
	if !box.IsOld() {
		s.end = store.Position{Edition: m.Edition(), Cursor: end}
	}
	slices.Reverse(marks)
	outcomes := make([]mailbox.Outcome, len(marks))
	for i := range marks {
		outcomes[i] = marks[i].Outcome
	}
	if err == nil {
		err = m.Recall(outcomes)
	}
	for i := range marks {
		marks[i].Outcome = outcomes[i]
	}
	return marks, err
}

// match returns a line's entry, if the query wants it.
func (s *search) match(m *mailbox.Mailbox, line inbox.Line) (e mailbox.Entry, ok bool) {
	if bytes.Contains(line.Text, []byte(inbox.Cancel+`"`)) {
		s.asks.note(inbox.Parse(line.Text))
	}
	if !s.Since.IsZero() || !s.Until.IsZero() {
		s.later = cmp.Or(inbox.TimeOf(line.Text), s.later)
	}
	at := m.Ref(line, "").Position
	if !s.inTime(s.later) || s.Open && !s.asks.isOpen(at) || s.At != nil && *s.At != at || !s.mayMatch(m.Box.Lane, line) {
		return e, false
	}
	e = m.Entry(line)
	s.later = cmp.Or(e.Message.Time(), s.later)
	return e, s.matches(m.Box.Lane, e)
}

// show gives an entry its last touches, and shows it.
func (s *search) show(e mailbox.Entry) error {
	r := Row{Entry: e, Lane: s.asks.box.Lane}
	if mailbox.IsAsk(e.Message) {
		r.key = asks.KeyOf(e.Message, e.Position)
	}
	if r.key != "" || e.Delivery == mailbox.Blocked {
		s.asks.settle(&r)
	}
	if s.Follow && r.Delivery != mailbox.Skipped {
		s.keep(r)
	}
	return s.Show(r)
}

// maxOpen bounds the inboxes that showMarks keeps open.
const maxOpen = 64

// showMarks reads the marked lines again, and shows them one at a time.
func showMarks(marks []mark) error {
	files := openFiles{}
	defer files.close()
	for _, m := range marks {
		if err := m.show(files); err != nil {
			return err
		}
	}
	return nil
}

func (m mark) show(files openFiles) error {
	e := mailbox.Entry{Outcome: m.Outcome, Message: inbox.Message{TS: m.sent}}
	if m.Delivery == mailbox.Blocked || m.Size == 0 {
		return m.search.show(e)
	}
	file, err := files.open(m.box)
	if err != nil {
		return err
	}
	defer file.Shrink()
	line, err := file.Again(m.Offset, m.Size)
	if err != nil || maphash.Bytes(seed, line.Text) != m.sum { // the inbox was replaced meanwhile
		return err
	}
	e.Message = inbox.Parse(line.Text)
	e.ID = e.Message.ID
	return m.search.show(e)
}

// openFiles spare opening an inbox for each of its rows.
type openFiles map[*store.Box]*inbox.File

func (files openFiles) open(box *store.Box) (*inbox.File, error) {
	if file := files[box]; file != nil {
		return file, nil
	}
	if len(files) == maxOpen {
		files.close()
	}
	file, err := box.Open()
	if err == nil {
		files[box] = file
	}
	return file, err
}

func (files openFiles) close() {
	for _, file := range files {
		file.Close()
	}
	clear(files)
}
