package mailbox

import (
	"cmp"
	"strconv"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

const (
	// Counting stops at these, so that a flooded inbox costs no more than a full one.
	maxCount     = 999
	maxCountSize = 16 << 20
	// A run of other lines is worth remembering from this many bytes on.
	longGap = 32 << 10
)

// Unread describes the allowed mail that a lane has not read.
type Unread struct {
	Count  int
	Quiet  int       // how many of them wake nobody
	More   bool      // counting stopped early
	Oldest time.Time // when the oldest was stored; zero if there is none
	Bound  bool      // the oldest has no time of its own, and came by Oldest at the latest
	Newest Arrival
}

// An Arrival is the same for as long as no other message has become unread.
type Arrival struct {
	Edition  int   `json:"edition"`
	PutBacks int   `json:"put_backs"`
	End      int64 `json:"end"`
	// Notices is for a caller who counts notices of its own among the mail.
	Notices int `json:"notices,omitzero"`
}

// Wakes reports whether any of the mail is worth waking an agent for.
func (u Unread) Wakes() bool { return u.Count > u.Quiet }

// String gives the count, as "3" or "999+".
func (u Unread) String() string {
	if u.More {
		return strconv.Itoa(u.Count) + "+"
	}
	return strconv.Itoa(u.Count)
}

// Age gives the age of the oldest, as "3m" or, if it may be more, "3m+".
func (u Unread) Age() string {
	if u.Bound {
		return words.Age(u.Oldest) + "+"
	}
	return words.Age(u.Oldest)
}

// Notice is how a hook or a reminder rings. It holds no word of a peer's, not
// even a name, since hosts show it to the model as their own.
func (u Unread) Notice() string {
	return "Sidedoor: " + u.String() + " unread; check_inbox returns them."
}

// add counts a message. Any one line's time can be wrong or missing, but none came after those that follow it.
func (u *Unread) add(stored time.Time, bound bool) {
	if u.Count++; u.Count == 1 {
		u.Oldest, u.Bound = stored, bound
	} else if stored.Before(u.Oldest) {
		u.Oldest = stored
	}
}

// A count goes through the unread mail. It counts quiet mail apart, so that a flood of that hides no other.
type count struct {
	*Mailbox
	waking, quiet Unread
	size          int
	shortcut      store.Shortcut
	gap           store.Gap // since the last message that was counted
	gaps          []store.Gap
	passed        int // bytes of lines that were not
}

// Unread counts the unread mail.
func (m *Mailbox) Unread() (Unread, error) {
	from := m.FirstUnread()
	c := &count{Mailbox: m, shortcut: m.read.Shortcut, gap: store.Gap{From: from.Offset}}
	if c.shortcut.Basis != m.Basis() || !m.Fits(m.position(c.shortcut.End)) {
		c.shortcut = store.Shortcut{Basis: m.Basis()}
	}
	for {
		var jump store.Gap
		stop, err := m.file.Scan(from, func(line inbox.Line) bool {
			jump = c.gapAt(line.Offset)
			return jump.To == 0 && c.take(line)
		})
		if err != nil {
			return Unread{}, err
		}
		if jump.To == 0 {
			c.endGap(stop.Cursor.Offset, 0)
			c.keepShortcut(stop.Cursor)
			break
		}
		from, c.gap.Quiet = inbox.Cursor{Offset: jump.To}, c.gap.Quiet || jump.Quiet
	}
	u := c.waking
	if u.Count == 0 { // an old fyi is nothing to worry about, if there is other mail
		u.Oldest, u.Bound = c.quiet.Oldest, c.quiet.Bound
	}
	u.Count, u.Quiet, u.More = u.Count+c.quiet.Count, c.quiet.Count, u.More || c.quiet.More
	return u, nil
}

// gapAt returns the gap that holds an offset, if nothing in it is left to count.
func (c *count) gapAt(offset int64) store.Gap {
	for len(c.shortcut.Gaps) > 0 && c.shortcut.Gaps[0].To <= offset {
		c.shortcut.Gaps = c.shortcut.Gaps[1:]
	}
	if gaps := c.shortcut.Gaps; len(gaps) > 0 && gaps[0].From <= offset && (!gaps[0].Quiet || c.quiet.More) {
		return gaps[0]
	}
	return store.Gap{}
}

// take reports false once enough is counted.
func (c *count) take(line inbox.Line) bool {
	switch e := c.Entry(line); {
	case e.Wakes():
		c.waking.Newest = Arrival{Edition: c.read.Edition, PutBacks: c.read.PutBacks, End: e.end()}
		if c.waking.More = c.waking.Count == maxCount || c.size > maxCountSize; c.waking.More {
			return false
		}
		c.waking.add(c.stored(&e))
		c.size += e.Size
	case e.Delivery.Unread() && c.quiet.Count < maxCount:
		c.quiet.add(c.stored(&e))
	default:
		c.quiet.More = c.quiet.More || e.Delivery.Unread()
		c.gap.Quiet, c.passed = c.gap.Quiet || e.Delivery.Unread(), c.passed+cmp.Or(line.Size, longGap+1) // an oversized line has no size
		return true
	}
	c.endGap(line.Offset, line.Size)
	return true
}

// endGap ends the gap at a line, and begins the next after it.
func (c *count) endGap(offset int64, size int) {
	if c.gap.To = offset; c.gap.To-c.gap.From > longGap {
		c.gaps = append(c.gaps, c.gap)
	}
	c.gap = store.Gap{From: offset + int64(size)}
}

// stored returns a message's own time or, as a bound, the latest that it can have come.
func (c *count) stored(e *Entry) (_ time.Time, bound bool) {
	switch sent := e.Message.Time(); {
	case !sent.IsZero() && sent.Before(time.Now().Add(time.Minute)):
		return sent, false
	case e.Offset < c.shortcut.SeenTo:
		return c.shortcut.Seen, true
	}
	return c.Modified().UTC(), true
}

// keepShortcut saves what spares the next count a flood. The lane's owner also
// keeps when it first saw a line that has no time.
func (c *count) keepShortcut(end inbox.Cursor) {
	s := c.shortcut
	dates := c.ownCard != nil && c.waking.Bound && s.SeenTo <= c.FirstUnread().Offset
	if dates {
		s.Seen, s.SeenTo = c.Modified().UTC(), end.Offset
	}
	if s.End, s.Gaps = end, c.gaps; !dates && (c.passed <= longGap || s.Gaps == nil) || !c.mayMark() || c.Recover() != nil {
		return
	}
	_ = c.update(c.Box.ReadJournal().Lazy(), func() error { // without it, the next count is only slower
		c.read.Shortcut = s
		return nil
	})
}
