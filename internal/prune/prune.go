// Package prune frees the disk of mail that is done with. It only ever renames
// an inbox, so it is safe beside every writer, and it deletes no unread message
// unless it is forced to.
package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

// leftoverAge is how old a file must be to be no step of a process still at work.
const leftoverAge = time.Hour

// A Result says what was done with one lane.
type Result struct {
	Lane     inbox.Name
	SetAside int64  // bytes
	Blocked  string // says what the allowlist had kept back of that, if anything
	Skipped  int    // lines of that which no reader was told of
	Left     error  // why the inbox was left in use
	Inboxes  int    // that were set aside earlier, and are now deleted
	Bodies   int    // deleted
	Err      error
}

// Lanes sets each lane's inbox aside if all of it is read, and deletes the old inboxes and the
// read bodies that are older than keep. It deletes first too, which makes room on a full disk.
func Lanes(ctx context.Context, folder inbox.Folder, names []inbox.Name, keep time.Duration) ([]Result, error) {
	listing, err := store.List(folder)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(names))
	for i, name := range names {
		r, files := &results[i], listing[name]
		if r.Lane = name; files.None() {
			continue
		}
		if r.Err = r.deleteOld(files, keep); r.Err == nil && files.Box.Stat().Size > 0 {
			r.Err = r.prune(ctx, files, keep == 0)
		}
	}
	if listing, err = store.List(folder); err != nil {
		return results, err
	}
	for i := range results {
		if r := &results[i]; r.SetAside > 0 {
			r.Err = r.deleteOld(listing[r.Lane], keep)
		}
	}
	return results, nil
}

func (r *Result) prune(ctx context.Context, files store.Files, forGood bool) error {
	if path := files.OthersCursor(); path != "" {
		r.Left = fmt.Errorf("another program keeps its place in it, in %s; remove that file if the program is gone", path)
		return nil
	}
	if card, _ := files.Box.Card(); card.Far() != nil {
		r.Left = errors.New("the lane lives on another machine, and this may be the only copy of its mail")
		return nil
	}
	reading, err := files.Box.LockReading(ctx)
	if err == nil {
		defer reading.Release()
		err = r.setAside(files, forGood, func() error { return nil })
	}
	// On Windows, a file that another program holds open cannot be renamed.
	if _, renaming := errors.AsType[*os.LinkError](err); errors.Is(err, disk.ErrBusy) || renaming && runtime.GOOS == "windows" {
		r.Left, err = err, nil
	}
	if r.SetAside > 0 {
		_ = files.Box.Create() // for watchers; any sender makes it too
	}
	return err
}

// setAside takes an inbox out of use, or says in Left why not. Hold LockReading for it.
// Agree is asked once it is known what was kept back from the lane.
func (r *Result) setAside(files store.Files, forGood bool, agree func() error) error {
	box, isBlocked := files.Box, func(d asks.Debt) bool { return d.Delivery == mailbox.Blocked }
	holding, err := asks.HoldingOf(box)
	if err != nil {
		return err
	}
	m, err := mailbox.Open(box)
	if err != nil {
		return err
	}
	defer m.Close()
	blocked := len(holding.Debts)
	if open := len(slices.DeleteFunc(holding.Debts, isBlocked)); open > 0 {
		r.Left = fmt.Errorf("it has %s open", words.Plural(open, "ask"))
	} else if holding.Unheard > 0 {
		r.Left = errors.New("it holds an answer that has not reached the lane; 'sidedoor doctor' says why")
	} else if err := r.findKeptBack(m); err != nil {
		return err
	}
	if r.Left != nil {
		return nil
	}
	if err := agree(); err != nil {
		return err
	}
	if blocked > 0 {
		if err := asks.Abandon(box, fmt.Sprintf("Sidedoor: lane %s never saw this ask, as its allowlist blocks you, and its inbox was pruned.", box.Lane), isBlocked); err != nil {
			return err
		}
	}
	if err = m.SetAside(files.NextOld(), holding.End, forGood); errors.Is(err, mailbox.ErrUnread) {
		r.Left = err
		return nil
	} else if err == nil {
		r.SetAside = holding.End.Offset
	}
	return err
}

// findKeptBack looks for the lines that a wider allowlist would still deliver, and for skipped ones that nobody has heard of.
func (r *Result) findKeptBack(m *mailbox.Mailbox) error {
	if unread, err := m.Unread(); err != nil {
		return err
	} else if unread.Count > 0 {
		r.Left = mailbox.ErrUnread
		return nil
	}
	from := m.FirstUnread()
	if m.Card != nil && (!m.Card.Allow.Open() || m.Card.Earlier != nil) {
		from = inbox.Cursor{}
	}
	var tally mailbox.Tally
	stop, err := m.Scan(from, func(e mailbox.Entry) bool {
		if e.Delivery == mailbox.Blocked || !m.Passed(e.Offset) {
			tally.Add(&e)
		}
		return true
	})
	if r.Blocked, r.Skipped = tally.Blocked(), tally.Skipped(); stop.Unfinished {
		r.Left = mailbox.Unfinished(stop.Cursor)
	}
	return err
}

// RequireFiles refuses a name that is no lane's, as a typo would be.
func RequireFiles(folder inbox.Folder, names []inbox.Name) error {
	listing, err := store.List(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if listing[name].None() {
			return noFiles(store.BoxOf(folder, name))
		}
	}
	return nil
}

func noFiles(box store.Box) error {
	return fmt.Errorf("lane %s has no files in %s; 'sidedoor lanes' lists those that have", box.Lane, box.Folder)
}

func (r *Result) deleteOld(files store.Files, keep time.Duration) error {
	bodies, err := removeBodies(files, keep)
	if r.Bodies += bodies; err != nil {
		return err
	}
	inboxes, err := removeOlds(files, func(old store.Box) bool {
		return time.Since(old.SetAside) >= keep || time.Since(time.Unix(0, old.Stat().Modified)) >= keep
	})
	r.Inboxes += inboxes
	return errors.Join(err, files.RemoveLeftovers(leftoverAge))
}

func removeOlds(files store.Files, expired func(store.Box) bool) (removed int, err error) {
	if len(files.Olds()) == 0 {
		return 0, nil
	}
	// An old inbox of format 3 may hold an answer that has yet to close its ask.
	if _, err := asks.HoldingOf(files.Box); err != nil {
		return 0, err
	}
	m, err := mailbox.Open(files.Box)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	return m.RemoveOld(files.Olds(), expired)
}
