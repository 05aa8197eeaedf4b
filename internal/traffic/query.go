// Package traffic looks on at the lanes, for the commands and the board alike: it
// searches their mail, follows its changes, and says what needs the person. It
// marks nothing.
package traffic

import (
	"bytes"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A Row is one line of one lane's mail.
type Row struct {
	mailbox.Entry
	Lane inbox.Name
	Open bool // it is an ask that waits for its answer
	// Change is set if the row was shown before, in another state. It then has no text.
	Change bool

	key store.Key // of an ask
}

// A Query says which traffic to show, and takes it. Each filter that is set must hold.
type Query struct {
	Folder       inbox.Folder
	Lanes        []inbox.Name // the mail to or from any of these
	From, To     []inbox.Name
	Since, Until time.Time
	Grep         string
	Literal      bool            // Grep is no regular expression
	Thread       string          // any id in it
	Open         bool            // only the asks that are
	Unread       bool            // only the mail that is
	At           *store.Position // only the line that stands there

	Last   int  // how many past matches
	Follow bool // go on with new ones, and changes, until the context ends
	Show   func(Row) error
	// Flush is called whenever there is nothing more to show for now.
	Flush func() error
	// Failed takes the error of a lane that cannot be shown. The others go on.
	Failed func(error)
}

// A filter is a query, made ready to go through many lines.
type filter struct {
	Query
	grep   *grep
	thread thread
}

// inboxes returns the lanes whose mail can match.
func (f *filter) inboxes(listing store.Listing) []inbox.Name {
	names := slices.Clone(f.To)
	if len(names) == 0 {
		for name := range listing {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mayMatch rules most lines out without parsing them.
func (f *filter) mayMatch(to inbox.Name, line inbox.Line) bool {
	return line.EscapesLetters() || mayBeFrom(f.From, line.Text) && (slices.Contains(f.Lanes, to) || mayBeFrom(f.Lanes, line.Text)) &&
		(f.thread == nil || f.thread.mayHold(line.Text)) && (f.grep == nil || f.grep.mayMatch(line.Text))
}

func mayBeFrom(names []inbox.Name, text []byte) bool {
	return len(names) == 0 || anyValue(text, inbox.KeyFrom, func(value []byte) bool {
		return slices.ContainsFunc(names, func(name inbox.Name) bool { return string(name) == string(value) })
	})
}

// anyValue reports whether a string or number after a key, at any depth of a
// line, is one that is wanted. One that is spelled with escapes may be.
func anyValue(text []byte, key string, wanted func([]byte) bool) bool {
	for {
		at := bytes.Index(text, []byte(key))
		if at < 0 {
			return false
		}
		var isKey bool
		text, isKey = bytes.CutPrefix(text[at+len(key):], []byte{'"'})
		if !isKey {
			continue
		}
		value, ends := bytes.TrimLeft(text, " \t:"), ",} \t"
		if quoted, ok := bytes.CutPrefix(value, []byte{'"'}); ok {
			value, ends = quoted, `"`
		}
		if end := bytes.IndexAny(value, ends); end >= 0 && (wanted(value[:end]) || bytes.IndexByte(value[:end], '\\') >= 0) {
			return true
		}
	}
}

// matches leaves aside the times, and whether an ask is open.
func (f *filter) matches(to inbox.Name, e mailbox.Entry) bool {
	from := inbox.Name(e.From)
	return (len(f.From) == 0 || slices.Contains(f.From, from)) && (!f.Unread || e.Delivery.Unread()) &&
		(len(f.Lanes) == 0 || slices.Contains(f.Lanes, from) || slices.Contains(f.Lanes, to)) &&
		(f.thread == nil || f.thread.holds(e)) && (f.grep == nil || f.grep.matches(e.Message))
}

func (f *filter) isTimed() bool { return !f.Since.IsZero() || !f.Until.IsZero() }

func (f *filter) inTime(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

// An askBook says how the asks to one lane stand.
type askBook struct {
	box       store.Box
	open      map[store.Position]bool // nil until it is needed, and again when it may be out of date
	keys      map[store.Key]bool      // of the open ones: an ask that has followed its holder here stands twice
	withdrawn map[[2]string]bool      // by asker and id
}

func (b *askBook) load() {
	if b.open == nil {
		b.open, b.keys = map[store.Position]bool{}, map[store.Key]bool{}
		holding, _ := asks.HoldingOf(b.box) // the search itself reports a lane that cannot be read
		for _, d := range holding.Debts {
			b.open[d.Position], b.keys[d.Key] = b.open[d.Position] || !d.Gone, true
		}
	}
}

func (b *askBook) isOpen(at store.Position) bool {
	b.load()
	return b.open[at]
}

func (b *askBook) note(m inbox.Message) {
	if m.Kind == inbox.Cancel {
		b.withdrawn[[2]string{m.From(), m.ReplyTo()}] = true
	}
}

// settle gives the row of an ask its state. The record does not know how one has
// ended if its inbox was edited since, or was set aside in format 3.
func (b *askBook) settle(r *Row) {
	r.Open = b.isOpen(r.Position)
	if r.Open || r.Delivery.Closed() || r.Delivery == mailbox.Blocked || r.Delivery == mailbox.Skipped || b.keys[r.key] {
		return
	}
	r.Delivery, r.Since = mailbox.Answered, (time.Time{})
	if b.withdrawn[[2]string{r.From, r.ID}] {
		r.Delivery = mailbox.Withdrawn
	}
}
