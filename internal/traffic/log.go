package traffic

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// Log shows the traffic that a query matches, merged by time.
func Log(ctx context.Context, q Query) error {
	listing, err := store.List(q.Folder)
	if err != nil {
		return err
	}
	f := &filter{Query: q}
	if q.Grep != "" {
		f.grep = newGrep(q.Grep, q.Literal)
	}
	if q.Thread != "" {
		f.thread = findThread(ctx, listing, q.Thread)
	}
	searches := map[inbox.Name]*search{}
	var past []mark
	for _, name := range f.inboxes(listing) {
		searches[name] = newSearch(f, name)
		if files, found := listing[name]; found {
			marks, err := searches[name].last(ctx, files.Inboxes())
			if err != nil {
				q.Failed(err)
			}
			past = append(past, marks...)
			if len(past)/2 > q.Last {
				past = latest(past, q.Last)
			}
		}
	}
	past = latest(past, q.Last)
	if !q.Follow {
		q.checkNames(listing)
	}
	if err := show(past); err != nil {
		return err
	}
	if err := q.Flush(); err != nil || !q.Follow {
		return err
	}
	return follow(ctx, f, searches)
}

// checkNames reports a name that can only be a slip, whatever the other filters say.
func (q Query) checkNames(listing store.Listing) {
	for _, name := range slices.Concat(q.Lanes, q.To, q.From) {
		if _, has := listing[name]; !has && name != lane.Human && !hasSent(listing, name) {
			q.Failed(fmt.Errorf("lane %s has no mail and has never run in %s; 'sidedoor lanes' lists those that have", name, q.Folder))
		}
	}
}

func hasSent(listing store.Listing, name inbox.Name) (sent bool) {
	for _, files := range listing {
		for _, box := range slices.Backward(files.Inboxes()) {
			if m, err := mailbox.Open(box); err == nil { // the search itself reports a lane that cannot be read
				_, _ = m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
					sent = line.MaySay(string(name)) && m.Entry(line).From == string(name)
					return !sent
				})
				m.Close()
				if sent {
					return true
				}
			}
		}
	}
	return false
}

// A mark stands for a row while rows are sorted, so that their text need not all be in memory.
type mark struct {
	mailbox.Outcome
	search *search
	box    *store.Box
	isAsk  bool   // or may be
	sum    uint64 // of the text, which is read again
	sent   string // all that is shown of a blocked line
	order  time.Time
}

var seed = maphash.MakeSeed()

func latest(marks []mark, n int) []mark {
	slices.SortStableFunc(marks, func(a, b mark) int { return a.order.Compare(b.order) })
	return slices.Delete(marks, 0, max(0, len(marks)-n))
}

// A search is one query's way through one lane's mail.
type search struct {
	*filter
	asks askBook
	end  inbox.Cursor // of the inbox in use
	// later is the time of the line after this one. A line came no later than that,
	// which keeps the files' order, and places the lines with no time of their own.
	later time.Time
	next  time.Time // the order of the match after this one
	shown []Row     // whose changes are followed
}

func newSearch(f *filter, name inbox.Name) *search {
	return &search{filter: f, asks: askBook{box: store.BoxOf(f.Folder, name), withdrawn: map[[2]string]bool{}}}
}

// last marks the last matches in a lane's inboxes, oldest first.
func (s *search) last(ctx context.Context, inboxes []store.Box) (marks []mark, err error) {
	for i := len(inboxes) - 1; i >= 0 && err == nil && (len(marks) < s.Last || i == len(inboxes)-1); i-- {
		var older []mark
		older, err = s.lastIn(ctx, &inboxes[i], s.Last-len(marks))
		marks = append(older, marks...)
	}
	s.asks.open = nil // an ask may have come since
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
		s.asks.load()
		n = min(n, len(s.asks.open))
	}
	lines := 0
	end, err := m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
		lines++
		if len(marks) == n || lines%1024 == 0 && ctx.Err() != nil {
			return false
		}
		if next, ok := s.mark(m, line); ok {
			next.box = box
			if !s.next.IsZero() && next.order.After(s.next) {
				next.order = s.next
			}
			marks, s.next = append(marks, next), next.order
		}
		return true
	})
	if !box.IsOld() {
		s.end = end
	}
	slices.Reverse(marks)
	outcomes := make([]mailbox.Outcome, len(marks))
	for i := range marks {
		if outcomes[i] = marks[i].Outcome; marks[i].isAsk {
			s.asks.load() // which writes down any closing that is due
		}
	}
	if err == nil {
		err = m.Recall(outcomes)
	}
	for i := range marks {
		marks[i].Outcome = outcomes[i]
	}
	return marks, err
}

func (s *search) mark(m *mailbox.Mailbox, line inbox.Line) (_ mark, matches bool) {
	at := m.Ref(line, "").Position
	if bytes.Contains(line.Text, []byte(inbox.Cancel+`"`)) {
		s.asks.note(inbox.Parse(line.Text))
	}
	if s.isTimed() {
		if sent := inbox.TimeOf(line.Text); !sent.IsZero() {
			s.later = sent
		}
	}
	if !s.inTime(s.later) || s.Open && !s.asks.isOpen(at) || s.At != nil && *s.At != at || !s.mayMatch(m.Box.Lane, line) {
		return mark{}, false
	}
	e := m.Entry(line)
	if sent := e.Message.Time(); !sent.IsZero() {
		s.later = sent
	}
	next := mark{Outcome: e.Outcome, search: s, isAsk: e.Message.Kind == inbox.Ask, sum: maphash.Bytes(seed, line.Text), order: s.later}
	if e.Delivery == mailbox.Blocked {
		next.sent = e.Message.TS
	}
	return next, s.matches(m.Box.Lane, e)
}

// show gives a row its last touches, and shows it.
func (s *search) show(r Row) error {
	r.Lane = s.asks.box.Lane
	if mailbox.IsAsk(r.Message) || r.Delivery == mailbox.Blocked {
		r.key = asks.KeyOf(r.Message, r.Position)
		s.asks.settle(&r)
	}
	if s.Follow && r.Delivery != mailbox.Skipped {
		s.keep(r)
	}
	return s.Show(r)
}

// maxOpen bounds the inboxes that show keeps open.
const maxOpen = 64

// show reads the marked lines again, one at a time.
func show(marks []mark) error {
	files := map[*store.Box]*inbox.File{}
	closeAll := func() {
		for box, file := range files {
			file.Close()
			delete(files, box)
		}
	}
	defer closeAll()
	for _, m := range marks {
		e := mailbox.Entry{Outcome: m.Outcome, Message: inbox.Message{TS: m.sent}}
		if m.Delivery != mailbox.Blocked && m.Size > 0 {
			if files[m.box] == nil {
				if len(files) == maxOpen {
					closeAll()
				}
				file, err := m.box.Open()
				if err != nil {
					return err
				}
				files[m.box] = file
			}
			line, err := files[m.box].Again(m.Offset, m.Size)
			if err != nil {
				return err
			}
			if maphash.Bytes(seed, line.Text) != m.sum {
				continue // the inbox was replaced meanwhile
			}
			e.Message = inbox.Parse(line.Text)
			e.ID = e.Message.ID
			files[m.box].Shrink()
		}
		if err := m.search.show(Row{Entry: e}); err != nil {
			return err
		}
	}
	return nil
}
