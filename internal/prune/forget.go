package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/disk"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

// Forget removes a lane's files. It refuses a live lane and, unless forced, one with an open ask
// or with mail that nobody has read. Mail that is sent meanwhile starts a new inbox.
func Forget(ctx context.Context, box store.Box, force bool) error {
	if err := RequireFiles(box.Folder, []inbox.Name{box.Lane}); err != nil {
		return err
	}
	if !force && !box.Live() { // before the claim, which would make the lane look live
		if err := checkUnread(box); err != nil {
			return err
		}
	}
	claim, err := box.Claim()
	if claim == nil {
		return cmp.Or(err, fmt.Errorf("lane %s is live; end its session, or the bridge that forwards it, then try again", box.Lane))
	}
	defer claim.Release()
	// To the end, or a reader's place in a new inbox would be removed with the rest.
	reading, err := box.LockReading(ctx)
	if err == nil {
		defer reading.Release()
	}
	if force {
		// A full disk is a reason to forget a lane, and its askers then find that it no longer holds their asks.
		_ = asks.Abandon(box, fmt.Sprintf("Sidedoor: lane %s was removed before it had answered.", box.Lane), func(asks.Debt) bool { return true })
		err = disk.Remove(box.Path)
	} else if err == nil {
		err = setAsideForGood(box)
	}
	if err != nil {
		return err
	}
	files, err := box.Files()
	if err != nil {
		return err
	}
	return files.RemoveAll()
}

func checkUnread(box store.Box) error {
	if holding, _ := asks.HoldingOf(box); len(holding.Debts) > 0 {
		return fmt.Errorf("lane %s has %s open; answer or withdraw that first, or add --force", box.Lane, words.Plural(len(holding.Debts), "ask"))
	}
	status := mailbox.StatusOf(box)
	if status.Err != nil {
		return fmt.Errorf("cannot tell whether lane %s has unread mail, so only --force removes it: %w", box.Lane, status.Err)
	}
	if status.Unread.Count > 0 {
		return fmt.Errorf("lane %s has %s unread; read that first, or add --force to delete it", box.Lane, status.Unread)
	}
	return nil
}

// setAsideForGood takes the inbox out of use as prune does, so that no message
// comes between the check and the removal.
func setAsideForGood(box store.Box) error {
	files, err := box.Files()
	if err == nil && box.Exists() {
		_, err = setAside(files, true, func(blocked string) error {
			return fmt.Errorf("it has mail that nobody has read, as %s; start it with a list that admits that", blocked)
		})
		if err == nil {
			files, err = box.Files()
		}
	}
	removed := 0
	if err == nil {
		removed, err = removeOlds(files, func(store.Box) bool { return true })
	}
	if err == nil && removed < len(files.Olds()) {
		err = errors.New("a program still has its inbox open for writing; end that")
	}
	if err != nil {
		return fmt.Errorf("lane %s was not removed: %w, or add --force to delete it all the same", box.Lane, err)
	}
	return nil
}
