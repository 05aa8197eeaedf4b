// Package traffic looks on at the lanes, for the commands and the board alike: it
// searches their mail, follows its changes, and says what needs the person. It
// marks nothing.
package traffic

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"sidedoor/inbox"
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

func newFilter(ctx context.Context, q Query, listing store.Listing) *filter {
	f := &filter{Query: q}
	if q.Grep != "" {
		f.grep = newGrep(q.Grep, q.Literal)
	}
	if q.Thread != "" {
		f.thread = findThread(ctx, listing, q.Thread)
	}
	return f
}

// lanes returns those whose mail can match.
func (f *filter) lanes(listing store.Listing) []inbox.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(listing)), func(name inbox.Name) bool { return !isAmong(f.To, name) })
}

// isAmong takes no names for all.
func isAmong(names []inbox.Name, name inbox.Name) bool {
	return len(names) == 0 || slices.Contains(names, name)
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
	return isAmong(f.From, from) && (isAmong(f.Lanes, from) || isAmong(f.Lanes, to)) && (!f.Unread || e.Delivery.Unread()) &&
		(f.thread == nil || f.thread.holds(e)) && (f.grep == nil || f.grep.matches(e.Message))
}

func (f *filter) inTime(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}
