package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
)

// oldLayout spells a time in a file's name, so that names sort by it.
const oldLayout = "20060102T150405.000000Z"

// ErrGrew means that mail came before the inbox could be set aside.
var ErrGrew = errors.New("mail has just come")

// Old returns the box of the inbox that was set aside at a time.
func (b Box) Old(setAside time.Time) Box {
	b = b.Of(b.Lane)
	b.Path, b.SetAside = b.path(oldFile+setAside.UTC().Format(oldLayout)), setAside
	return b
}

// Olds returns the inboxes that were set aside, oldest first.
func (f Files) Olds() (boxes []Box) {
	for _, ending := range slices.Sorted(slices.Values(f.endings(oldFile))) {
		if t, err := time.Parse(oldLayout, ending); err == nil {
			boxes = append(boxes, f.Box.Old(t))
		}
	}
	return boxes
}

// Inboxes returns the Olds, and then the one in use.
func (f Files) Inboxes() []Box { return append(f.Olds(), f.Box) }

// NextOld returns the box for the next inbox to be set aside. It sorts after
// the others, even if the clock has gone back.
func (f Files) NextOld() Box {
	now := time.Now().UTC().Truncate(time.Microsecond)
	if olds := f.Olds(); len(olds) > 0 && !now.After(olds[len(olds)-1].SetAside) {
		now = olds[len(olds)-1].SetAside.Add(time.Microsecond)
	}
	return f.Box.Old(now)
}

// MoveTo renames the inbox and its record to old, provided that it is still the file that was
// read, and ends at size. Sidedoor's senders wait for the rename, and then open the new inbox.
// Other writers do not, so a line of theirs can still follow it: see Watched.
func (b Box) MoveTo(old Box, read *inbox.File, size int64) error {
	lock, err := disk.Acquire(context.Background(), b.Path, os.O_RDONLY, disk.Exclusive)
	if errors.Is(err, disk.ErrBusy) {
		return problem.New("try again", "%w: a sender is stuck on %s", err, b.Path)
	} else if err != nil {
		return err
	}
	defer lock.Release()
	if read.Superseded() || lock.Info.Size() != size {
		return ErrGrew
	}
	if err := disk.Rename(b.Path, old.Path); err != nil {
		return disk.Explain(err)
	}
	touch(old.Path, 0)
	if err := disk.Rename(b.path(recordFile), old.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return disk.Explain(err)
	}
	return disk.SyncFolder(string(b.Folder))
}

// Remove deletes an inbox that was set aside, with its journal and record.
func (b Box) Remove() error {
	if !b.IsOld() {
		return errors.New("only an inbox that was set aside is ever removed")
	}
	return errors.Join(disk.Remove(b.Path), disk.Remove(b.path(readFile)), disk.Remove(b.path(recordFile)))
}
