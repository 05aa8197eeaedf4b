// Package tailer follows an inbox by whole lines from a journaled cursor.
//
// Lines are delivered first and journaled second, so a crash can repeat one
// batch but skips nothing. The poll alone is correct; file events only make it
// prompt.
package tailer

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
)

// settle is how long a file that no longer fits the cursor is given to fit it
// again. An editor empties a file before it writes the same lines back.
const settle = 50 * time.Millisecond

// A Tailer is a cursor that moves through an inbox. One goroutine owns it.
type Tailer struct {
	box     inbox.Box
	journal *inbox.Journal // nil if the cursor is not kept
	log     zerolog.Logger
	file    *inbox.File
	at      inbox.Cursor
	saved   inbox.Cursor
	failing bool // the last save failed, and that was logged
}

// Resume returns a tailer that goes on from the journal and keeps it up to date.
func Resume(box inbox.Box, journal inbox.Journal, log zerolog.Logger) (*Tailer, error) {
	at, _, err := journal.Load()
	if errors.Is(err, inbox.ErrCorrupt) {
		log.Warn().Err(err).Msg("starting from the top of the inbox")
	} else if err != nil {
		return nil, err
	}
	return &Tailer{box: box, journal: &journal, log: log, at: at, saved: at}, nil
}

// From returns a tailer that starts at a cursor and keeps no journal.
func From(box inbox.Box, at inbox.Cursor) *Tailer {
	return &Tailer{box: box, log: zerolog.Nop(), at: at}
}

// Close closes the inbox. A later Drain opens it again.
func (t *Tailer) Close() {
	if t.file != nil {
		t.file.Close()
		t.file = nil
	}
}

// A Deliver function deals with a batch, and returns how far it got: batch.End,
// or further if it read on in file. After an error the batch comes again.
type Deliver func(file *inbox.File, batch inbox.Batch) (inbox.Cursor, error)

// Drain delivers every whole line that waits. If another file has taken the
// inbox's name, it finishes the old one first.
func (t *Tailer) Drain(ctx context.Context, deliver Deliver) error {
	for ctx.Err() == nil {
		if t.file == nil {
			file, err := t.box.Open()
			if err != nil {
				return err
			}
			t.file = file
		}
		moved, err := t.step(deliver)
		if err == nil && !moved && t.file.Superseded() {
			// A line may have come between that read and the rename.
			if moved, err = t.step(deliver); err == nil && !moved {
				t.Close()
				continue
			}
		}
		if err != nil || !moved {
			return err
		}
	}
	return ctx.Err()
}

// step delivers and journals one batch.
func (t *Tailer) step(deliver Deliver) (moved bool, err error) {
	batch, err := t.file.Read(t.at)
	if err == nil && batch.Restarted {
		time.Sleep(settle)
		batch, err = t.file.Read(t.at)
	}
	if err != nil {
		return false, err
	}
	next := batch.End
	if len(batch.Lines) > 0 || batch.Restarted {
		if next, err = deliver(t.file, batch); err != nil {
			return false, err
		}
	}
	if batch.Restarted {
		t.log.Warn().Str("inbox", t.box.Path).Msg("the inbox was truncated or replaced; starting from its top")
	}
	t.at = next
	t.save()
	return batch.End != batch.Start, nil
}

// save goes on after a failure: a full disk should not silence a lane, and a
// journal that lags only repeats lines.
func (t *Tailer) save() {
	if t.journal == nil || t.saved == t.at {
		return
	}
	err := t.journal.Save(t.at)
	if err == nil {
		t.saved = t.at
	} else if !t.failing {
		t.log.Warn().Err(err).Msg("cannot save the offset; a restart will repeat lines")
	}
	t.failing = err != nil
}
