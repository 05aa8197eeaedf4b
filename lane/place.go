package lane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sidedoor/allowlist"
	"sidedoor/inbox"
)

// A place is where a lane's unread mail begins.
type place struct {
	cursor  inbox.Cursor
	saved   bool  // the read journal holds it
	corrupt error // why it is the start of the inbox instead of the saved cursor
}

// readPlace loads the read cursor. A lane that has none takes over from the
// original's doorbell offset. It never takes an offset of our own: that shows
// only what was rung, so a lost read cursor would lose unread mail with it.
func (v view) readPlace() (place, error) {
	cursor, found, err := v.ReadJournal().Load()
	p := place{cursor: cursor, saved: found && err == nil}
	if !found && err == nil {
		if cursor, _, err = v.RungJournal().Load(); cursor.Foreign() {
			p.cursor = cursor
		}
	}
	if errors.Is(err, inbox.ErrCorrupt) {
		p.corrupt, err = err, nil
	}
	return p, err
}

// A reading is one turn at a lane's read cursor.
type reading struct {
	view
	place
	file *inbox.File
	lock *inbox.Lock // nil for a peek
}

func (l *Lane) beginReading(ctx context.Context, peek bool) (_ *reading, err error) {
	r := &reading{}
	if !peek {
		if r.lock, err = l.Box().LockReading(ctx); err != nil {
			return nil, err
		}
	}
	if r.view, r.file, err = l.open(l.Name); err == nil {
		r.place, err = r.readPlace()
	}
	if err == nil && !peek && r.remote() != nil && !l.claimed.Load() {
		err = fmt.Errorf("lane %s lives on another machine, and reading here would keep its mail from it; read it there, or use --peek", l.Name)
	}
	if err != nil {
		r.end()
		return nil, err
	}
	return r, nil
}

func (r *reading) end() {
	if r.file != nil {
		r.file.Close()
	}
	if r.lock != nil {
		r.lock.Release()
	}
}

// page reads on from a cursor. A reader whose own list is narrower than the live
// session's must not consume, as blocked, mail which that session is to read.
func (r *reading) page(from inbox.Cursor) (Mail, inbox.Cursor, error) {
	var owed allowlist.Gate
	if r.lock != nil && len(r.gate) > 1 && !r.gate[0].Open() && !slices.Equal(r.gate[0], r.card.Allow) && r.Live() {
		owed = r.gate[1:]
	}
	return nextPage(r.file, r.gate, owed, from)
}

func (r *reading) moveTo(c inbox.Cursor) error {
	if r.lock == nil || r.saved && c == r.cursor {
		return nil
	}
	err := r.ReadJournal().Save(c)
	if err == nil {
		r.cursor, r.saved = c, true
	}
	return err
}

// pin saves the cursor where it stands in today's file.
func (r *reading) pin() error {
	c, err := r.file.Fit(r.cursor)
	if err != nil {
		return err
	}
	return r.moveTo(c)
}

// pinReadCursor runs before the first doorbell overwrites the original's offset,
// and when an inbox is seen to be emptied, lest the same words written again
// pass for the ones that were read.
func (l *Lane) pinReadCursor(ctx context.Context) {
	r, err := l.beginReading(ctx, false)
	if err == nil {
		defer r.end()
		if r.corrupt == nil { // else it is left for a reader, who is told
			err = r.pin()
		}
	}
	if err != nil {
		l.log.Warn().Err(err).Msg("cannot save the read cursor; old mail may be read again")
	}
}

// A Taken is the stretch of inbox that one Read consumed.
type Taken struct {
	Messages int
	from, to inbox.Cursor
}

// PutBack makes what a Read took unread again, for a caller who learns too late
// that it never arrived. Anything read since then is read again too.
func (l *Lane) PutBack(ctx context.Context, t Taken) error {
	if t.from == t.to {
		return nil
	}
	r, err := l.beginReading(ctx, false)
	if err != nil {
		return err
	}
	defer r.end()
	if r.cursor.Offset < t.from.Offset {
		return nil
	}
	return r.moveTo(t.from)
}
