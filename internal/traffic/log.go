// Package traffic shows the mail between lanes, and how far each message has
// come. It looks on, and marks nothing.
package traffic

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// A Query says which traffic to show, and takes it.
type Query struct {
	Folder inbox.Folder
	Lanes  []inbox.Name // none means all
	Last   int          // how many past entries
	Follow bool         // go on with new ones until the context ends
	Show   func(inbox.Name, lane.Entry) error
	// Flush is called whenever there is nothing more to show for now.
	Flush func() error
	// Failed takes the error of a lane that cannot be shown. The others go on.
	Failed func(error)
}

// Log shows the lanes' traffic, merged by time.
func Log(ctx context.Context, q Query) error {
	listing, err := q.Folder.List()
	if err != nil {
		return err
	}
	ends := map[inbox.Name]inbox.Cursor{}
	var past []mark
	for _, name := range q.lanes(listing) {
		files, found := listing[name]
		if !found {
			if !q.Follow && name != lane.Human {
				q.Failed(fmt.Errorf("lane %s has no mail and has never run in %s; 'sidedoor lanes' lists those that have", name, q.Folder))
			}
			continue
		}
		marks, end, err := markLast(files.Inboxes(), q.Last)
		if err != nil {
			q.Failed(err)
		}
		ends[name], past = end, append(past, marks...)
		if len(past) > 2*q.Last {
			past = latest(past, q.Last)
		}
	}
	if err := show(latest(past, q.Last), q); err != nil {
		return err
	}
	if err := q.Flush(); err != nil || !q.Follow {
		return err
	}
	return follow(ctx, ends, q)
}

func (q Query) lanes(listing map[inbox.Name]inbox.Files) []inbox.Name {
	names := slices.Clone(q.Lanes)
	if len(names) == 0 {
		for name := range listing {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A mark stands for an entry while entries are sorted, so that their text need
// not all be in memory.
type mark struct {
	lane.Outcome
	box   *inbox.Box
	size  int
	sum   uint64 // of the text, which is read again
	sent  string // all that is shown of a blocked line
	order time.Time
}

var seed = maphash.MakeSeed()

func latest(marks []mark, n int) []mark {
	slices.SortStableFunc(marks, func(a, b mark) int { return a.order.Compare(b.order) })
	return slices.Delete(marks, 0, max(0, len(marks)-n))
}

// markLast marks the last n lines of a lane's inboxes, and returns the cursor
// at the end of the one in use.
func markLast(inboxes []inbox.Box, n int) (marks []mark, end inbox.Cursor, err error) {
	marks, end, err = markInbox(&inboxes[len(inboxes)-1], n)
	for i := len(inboxes) - 2; i >= 0 && len(marks) < n && err == nil; i-- {
		var older []mark
		older, _, err = markInbox(&inboxes[i], n-len(marks))
		marks = append(older, marks...)
	}
	// A line came no later than the one after it. That keeps the files' order,
	// and places the lines that have no time of their own.
	for i := len(marks) - 2; i >= 0; i-- {
		if next := marks[i+1].order; marks[i].order.IsZero() || marks[i].order.After(next) {
			marks[i].order = next
		}
	}
	return marks, end, err
}

func markInbox(box *inbox.Box, n int) (marks []mark, end inbox.Cursor, err error) {
	m, err := lane.Open(*box)
	if err != nil {
		return nil, end, err
	}
	defer m.Close()
	from, err := m.Rewind(n)
	if err != nil {
		return nil, end, err
	}
	var outcomes []lane.Outcome
	stop, err := m.Scan(from, func(e lane.Entry) bool {
		next := mark{box: box, size: e.Line.Size, sum: maphash.Bytes(seed, e.Line.Text), order: e.Message.Time()}
		if e.Delivery == lane.Blocked {
			next.sent = e.Message.TS
		}
		marks, outcomes = append(marks, next), append(outcomes, e.Outcome)
		return true
	})
	if err == nil {
		err = m.Recall(outcomes)
	}
	for i := range marks {
		marks[i].Outcome = outcomes[i]
	}
	if last := len(marks) - 1; last >= 0 && marks[last].order.IsZero() {
		marks[last].order = m.Modified()
	}
	return marks, stop.Cursor, err
}

// maxOpen bounds the inboxes that show keeps open.
const maxOpen = 64

// show reads the marked lines again, one at a time.
func show(marks []mark, q Query) error {
	files := map[*inbox.Box]*inbox.File{}
	closeAll := func() {
		for box, file := range files {
			file.Close()
			delete(files, box)
		}
	}
	defer closeAll()
	for _, m := range marks {
		e := lane.Entry{Outcome: m.Outcome, Message: inbox.Message{TS: m.sent}}
		if m.Delivery != lane.Blocked && m.size > 0 {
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
			text, err := files[m.box].Again(m.Offset, m.size)
			if err != nil {
				return err
			}
			if maphash.Bytes(seed, text) != m.sum {
				continue // the inbox was replaced meanwhile
			}
			e.Message = inbox.Parse(text)
			files[m.box].Shrink()
		}
		if err := q.Show(m.box.Lane, e); err != nil {
			return err
		}
	}
	return nil
}
