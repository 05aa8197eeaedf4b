package store

import (
	"encoding/json/v2"
	"time"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// A Journal says what has been read, or rung, of an inbox.
type Journal struct {
	// Position is the furthest place reached. If it does not fit the inbox, then
	// nothing here applies to that file. It stands first, where the original looks for it.
	Position
	// Done is nil in a journal that the original or format 1 wrote, which says no more than its Position.
	Done Spans `json:"done"`

	// Last, in the rung journal, is the latest message that was rung.
	Last *Landmark `json:"last,omitzero"`

	// The rest is in the read journal alone.

	// PutBacks counts the times that mail was made unread again.
	PutBacks int `json:"put_backs,omitzero"`
	// Visitor is set while those who read the lane may have mistyped its name.
	Visitor bool `json:"visitor,omitzero"`
	// Loss is the last time that unread mail vanished.
	Loss *Loss `json:"loss,omitzero"`
	// Watched are the inboxes that were set aside and may still be written to.
	Watched []Watched `json:"watched,omitzero"`
	// Settled is the first edition in which an ask may be open, or an answer may have yet to close one.
	Settled  int      `json:"settled,omitzero"`
	Shortcut Shortcut `json:"shortcut,omitzero"`

	// Forwarded are the lines that are Done because another machine has them, but for those in ReadFirst.
	Forwarded Spans `json:"forwarded,omitempty"`
	ReadFirst Spans `json:"read_first,omitempty"`
	// Carried is set once a bridge has taken lines from this edition to another machine.
	Carried *Carried `json:"carried,omitzero"`
}

// Advance adds spans that are done with, the last of which ends at a cursor.
func (j *Journal) Advance(spans Spans, end inbox.Cursor) {
	j.Done = j.Done.With(spans)
	if end.Offset > j.Offset {
		j.Cursor = end
	}
}

// A Landmark is enough to know one message again.
type Landmark struct {
	Offset int64      `json:"offset"`
	From   string     `json:"from"`
	Hash   inbox.Hash `json:"hash"` // of its text
}

// A Loss is unread mail that left the inbox.
type Loss struct {
	Noticed time.Time `json:"noticed"`
	Told    bool      `json:"told,omitzero"` // a reader has been
}

// Watched is an inbox that was set aside. A writer that had it open can still
// add lines, which must then be moved to the inbox in use.
type Watched struct {
	SetAside time.Time `json:"set_aside"`
	Edition  int       `json:"edition"`
	Size     int64     `json:"size"` // the lines up to here need no moving
}

// A Basis is all that, by changing, can make a line unread that was not.
type Basis struct {
	Edition      int    `json:"edition"`
	PutBacks     int    `json:"put_backs"`
	Allow        string `json:"allow"`
	EarlierUntil int64  `json:"earlier_until"`
}

// A Shortcut spares a count of unread mail from going through the same floods again.
type Shortcut struct {
	Basis Basis        `json:"basis"` // it holds only while this stays the same
	End   inbox.Cursor `json:"end"`
	// Gaps are long runs in which no line wakes the lane.
	Gaps []Gap `json:"gaps,omitzero"`
	// The lines before SeenTo were there at Seen, which dates those with no time of their own.
	Seen   time.Time `json:"seen,omitzero"`
	SeenTo int64     `json:"seen_to,omitzero"`
}

// A Gap is a part of an inbox.
type Gap struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Quiet bool  `json:"quiet,omitzero"` // some lines in it are unread
}

// UnmarshalJSON also reads formats 2 and 3, whose spans overlap, and say themselves if they were forwarded.
func (j *Journal) UnmarshalJSON(data []byte) error {
	type fields Journal
	stored := struct {
		*fields
		Offset *int64 `json:"offset"`
		Done   []struct {
			Span
			Forwarded bool `json:"forwarded"`
		} `json:"done"`
	}{fields: (*fields)(j)}
	if err := json.Unmarshal(data, &stored, sanitize.Lenient); err != nil || stored.Offset == nil || *stored.Offset < 0 {
		return ErrCorrupt
	}
	j.Offset = *stored.Offset
	var done []Span
	for _, s := range stored.Done {
		if done = append(done, s.Span); s.Forwarded {
			j.ReadFirst = Sorted(done[:len(done)-1]).Without(j.Forwarded).With(j.ReadFirst)
			j.Forwarded = j.Forwarded.With(Spans{s.Span})
		}
	}
	if stored.Done != nil {
		j.Done = Sorted(done)
	}
	return nil
}

// RungJournal keeps what doorbells have rung for, in the file that the original
// uses. A power cut only repeats doorbells.
func (b Box) RungJournal() File[Journal] { return File[Journal]{b.path(rungFile), Lazy} }

// ReadJournal keeps what the lane has read.
func (b Box) ReadJournal() File[Journal] { return File[Journal]{b.path(readFile), Durable} }
