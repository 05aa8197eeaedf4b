package lane

import (
	"slices"
	"strconv"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/words"
)

const (
	// Counting stops at these, so that a flooded inbox costs no more than a full one.
	maxCount     = 999
	maxCountSize = 16 << 20
	// A count that passes over this many bytes of other lines saves its index.
	worthIndexing = 32 << 10
)

// Unread describes the allowed mail that a lane has not read.
type Unread struct {
	Count  int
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
}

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

// Unread counts the unread mail.
func (m *Mailbox) Unread() (u Unread, err error) {
	index, err := m.index()
	if u.Count = len(index.Unread); u.Count == 0 {
		return u, err
	}
	if u.More = isFull(index.Unread); u.More {
		u.Count--
	}
	// Any one line's time can be wrong or missing, but none came after those that follow it.
	u.Oldest = slices.MinFunc(index.Unread, func(a, b inbox.Indexed) int { return a.Stored.Compare(b.Stored) }).Stored
	newest := index.Unread[len(index.Unread)-1]
	u.Bound, u.Newest = index.Unread[0].Bound, Arrival{m.read.Edition, m.read.PutBacks, newest.Offset + int64(newest.Size)}
	return u, err
}

// isFull reports whether the last of some messages is one more than is counted.
func isFull(unread []inbox.Indexed) bool {
	return len(unread) > maxCount || len(unread) > 1 && sizeOf(unread[:len(unread)-1]) > maxCountSize
}

func sizeOf(unread []inbox.Indexed) (size int) {
	for _, message := range unread {
		size += message.Size
	}
	return size
}

// index lists the unread messages. It goes on from the saved index, so that a
// flood of blocked lines is gone through once, and not by every hook.
func (m *Mailbox) index() (index inbox.Index, err error) {
	index = m.savedIndex()
	if isFull(index.Unread) {
		return index, nil
	}
	before, size, untimed := sizeOf(index.Unread), sizeOf(index.Unread), false
	stop, err := m.Scan(index.To, func(e Entry) bool {
		if n := len(index.Unread); n > maxCount || n > 1 && size-index.Unread[n-1].Size > maxCountSize {
			return false
		}
		if e.Delivery.Unread() {
			message := m.indexed(e)
			index.Unread, size, untimed = append(index.Unread, message), size+message.Size, untimed || message.Bound
		}
		return true
	})
	if err != nil {
		return index, err
	}
	passed := stop.Cursor.Offset - index.To.Offset - int64(size-before)
	// The lane's owner also keeps when it first saw a line that has no time.
	if index.To = stop.Cursor; passed > worthIndexing || untimed && m.ownCard != nil {
		_ = m.Box.SaveIndex(index) // without it, the next count is only slower
	}
	return index, nil
}

func (m *Mailbox) indexed(e Entry) inbox.Indexed {
	message := inbox.Indexed{Offset: e.Offset, Size: e.Line.Size, From: inbox.Sender(e.From), Stored: e.Message.Time()}
	if message.Stored.IsZero() || message.Stored.After(time.Now().Add(time.Minute)) {
		message.Stored, message.Bound = m.Modified().UTC(), true
	}
	return message
}

// savedIndex returns what still holds of the saved index, or an empty one.
func (m *Mailbox) savedIndex() inbox.Index {
	first := m.FirstUnread()
	index, ok := m.Box.Index()
	if ok = ok && index.Basis == m.basis() && index.From <= first.Offset && first.Offset < index.To.Offset; ok {
		_, ok, _ = m.file.Fit(index.To)
	}
	if !ok {
		return inbox.Index{Basis: m.basis(), From: first.Offset, To: first}
	}
	index.From = first.Offset
	index.Unread = slices.DeleteFunc(index.Unread, func(message inbox.Indexed) bool { return m.IsDone(message.Offset, message.From) })
	return index
}
