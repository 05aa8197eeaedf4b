// Package prune frees the disk of mail that is done with. It only ever renames
// an inbox, so it is safe beside every writer, and it deletes no unread message
// unless it is forced to.
package prune

import (
	"cmp"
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
			if r.Err = r.prune(ctx, files, keep == 0); isReason(r.Err) {
				r.Left, r.Err = r.Err, nil
			}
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

// A reason says why an inbox stays in use, where nothing has failed.
type reason struct{ error }

func because(format string, args ...any) error { return reason{fmt.Errorf(format, args...)} }

func isReason(err error) bool {
	_, given := errors.AsType[reason](err)
	// On Windows, a file that another program holds open cannot be renamed.
	_, renaming := errors.AsType[*os.LinkError](err)
	return given || errors.Is(err, mailbox.ErrUnread) || errors.Is(err, disk.ErrBusy) || renaming && runtime.GOOS == "windows"
}

func (r *Result) prune(ctx context.Context, files store.Files, forGood bool) error {
	if path := files.OthersCursor(); path != "" {
		return because("another program keeps its place in it, in %s; remove that file if the program is gone", path)
	}
	if card, _ := files.Box.Card(); card.Far() != nil {
		return because("the lane lives on another machine, and this may be the only copy of its mail")
	}
	reading, err := files.Box.LockReading(ctx)
	if err != nil {
		return err
	}
	defer reading.Release()
	r.SetAside, err = setAside(files, forGood, func(blocked string) error {
		r.Blocked = blocked
		return nil
	})
	if err == nil {
		_ = files.Box.Create() // for watchers; any sender makes it too
	}
	return err
}

// setAside takes an inbox out of use, and returns its size. Hold LockReading for it.
// If the allowlist has kept lines back, agree is first told whose they are.
func setAside(files store.Files, forGood bool, agree func(blocked string) error) (size int64, err error) {
	box, isBlocked := files.Box, func(d asks.Debt) bool { return d.Delivery == mailbox.Blocked }
	holding, err := asks.HoldingOf(box)
	if err != nil {
		return 0, err
	}
	if open := len(slices.DeleteFunc(slices.Clone(holding.Debts), isBlocked)); open > 0 {
		return 0, because("it has %s open", words.Plural(open, "ask"))
	}
	if holding.Unheard > 0 {
		return 0, because("it holds an answer that has not reached the lane; 'sidedoor doctor' says why")
	}
	m, err := mailbox.Open(box)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	blocked, err := checkRead(m)
	if err == nil && blocked != "" {
		err = agree(blocked)
	}
	if err == nil && len(holding.Debts) > 0 {
		err = asks.Abandon(box, fmt.Sprintf("Sidedoor: lane %s never saw this ask, as its allowlist blocks you, and its inbox was pruned.", box.Lane), isBlocked)
	}
	if err == nil {
		err = m.SetAside(files.NextOld(), holding.End, forGood)
	}
	if err != nil {
		return 0, err
	}
	return holding.End.Offset, nil
}

// checkRead fails unless a reader has had each line, or been told of it. It excepts the blocked ones, and describes them.
func checkRead(m *mailbox.Mailbox) (blocked string, err error) {
	if unread, err := m.Unread(); err != nil || unread.Count > 0 {
		return "", cmp.Or(err, mailbox.ErrUnread)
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
	switch {
	case stop.Unfinished:
		return "", reason{mailbox.Unfinished(stop.Cursor)}
	case tally.Skipped() > 0:
		return "", because("%s had to be skipped, and no reader has been told; read the lane's mail first", words.Plural(tally.Skipped(), "line"))
	}
	return tally.Blocked(), err
}

// RequireFiles refuses a name that is no lane's, as a typo would be.
func RequireFiles(folder inbox.Folder, names []inbox.Name) error {
	listing, err := store.List(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if listing[name].None() {
			return fmt.Errorf("lane %s has no files in %s; 'sidedoor lanes' lists those that have", name, folder)
		}
	}
	return nil
}

func (r *Result) deleteOld(files store.Files, keep time.Duration) error {
	bodies, _, err := removeSpent(files, Usage{}, keep)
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
