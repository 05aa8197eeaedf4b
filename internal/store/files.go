package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
)

// Files are a lane's files, as a listing of the folder found them.
type Files struct {
	Box   Box // of the inbox in use
	names []string
}

// Files lists the lane's files.
func (b Box) Files() (Files, error) {
	listing, err := List(b.Folder)
	return Files{b.Of(b.Lane), listing[b.Lane].names}, err
}

// None reports whether the lane has no file at all.
func (f Files) None() bool { return len(f.names) == 0 }

func (f Files) has(path string) bool { return slices.Contains(f.names, filepath.Base(path)) }

func (f Files) hasInbox() bool { return f.has(f.Box.Path) }

// Known reports whether there is good evidence that the lane exists: a session,
// or a reader that is more than a visitor, of any program. An inbox alone is
// none, since a mistyped target makes one.
func (b Box) Known() bool { return b.known(exists) }

// MayBeKnown is false for a lane that has only an inbox.
func (f Files) MayBeKnown() bool { return len(f.names) > 1 || !f.hasInbox() }

// Known is Box.Known, by the listing.
func (f Files) Known() bool { return !f.None() && f.Box.known(f.has) }

func (b Box) known(exists func(path string) bool) bool {
	if slices.ContainsFunc([]string{b.path(cardFile), b.path(rungFile), b.Path + othersCursors[0], b.Path + othersCursors[1]}, exists) {
		return true
	}
	if !exists(b.path(readFile)) {
		return false
	}
	read, err := b.ReadJournal().Load()
	return !errors.Is(err, fs.ErrNotExist) && !read.Visitor
}

// endings returns what follows in the names whose ending begins so.
func (f Files) endings(start string) (rests []string) {
	start = filepath.Base(f.Box.path(start))
	for _, name := range f.names {
		if rest, ok := strings.CutPrefix(name, start); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// OthersCursor returns the path of a cursor that another program keeps on the inbox, or "".
func (f Files) OthersCursor() string {
	for _, ending := range othersCursors {
		if f.has(f.Box.Path + ending) {
			return f.Box.Path + ending
		}
	}
	if rung, _ := f.Box.RungJournal().Load(); rung.Bare() {
		return f.Box.path(rungFile)
	}
	return ""
}

// RemoveAll removes every file but the inbox in use. The locks go last, as they keep others out until then.
func (f Files) RemoveAll() (err error) {
	isLock := func(name string) bool { return strings.HasSuffix(name, "-lock") }
	for _, name := range append(slices.DeleteFunc(slices.Clone(f.names), isLock), f.names...) {
		if path := filepath.Join(string(f.Box.Folder), name); path != f.Box.Path {
			err = errors.Join(err, disk.Remove(path))
		}
	}
	return err
}

// unused are the endings of files that only earlier formats had.
var unused = []string{"index", "notices", "record-lock", "asks-lock", "notices-lock", "session-lock"}

// RemoveLeftovers removes, once they are older than age, the files that nothing uses, and what
// a kill has left: a state file's next version, or the journal of an inbox that is gone.
func (f Files) RemoveLeftovers(age time.Duration) (err error) {
	for _, ending := range f.endings("") {
		path := f.Box.path(ending)
		orphan := strings.HasPrefix(ending, oldFile) && !strings.HasSuffix(ending, "Z") && !exists(strings.TrimSuffix(path, filepath.Ext(path)))
		if (orphan || strings.Contains(ending, "~") || slices.Contains(unused, ending)) && time.Since(time.Unix(0, stat(path).Modified)) > age {
			err = errors.Join(err, disk.Remove(path))
		}
	}
	return err
}

// Check reports what is wrong with the lane's files, leaving aside their mail.
func (b Box) Check() []error {
	errs := []error{disk.CheckFile(b.Path)}
	for _, journal := range []File[Journal]{b.RungJournal(), b.ReadJournal()} {
		switch _, err := journal.Load(); {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, ErrCorrupt):
			errs = append(errs, problem.New("the lane's next doorbell or read mends the file", "%w, so the inbox is taken from its top again", err))
		default:
			errs = append(errs, err)
		}
	}
	return errs
}

// A running lane checks this often for files that have been idle this long.
const renewEvery, renewAfter = 10 * time.Minute, 6 * time.Hour

// A Renewer keeps a lane's files from looking idle to the cleaners of temporary
// folders. The zero value is ready to use.
type Renewer struct{ last time.Time }

// Renew may be called as often as is handy: it does its work every ten minutes.
func (r *Renewer) Renew(box Box) {
	// By the wall clock, which runs on while a laptop sleeps.
	now := time.Now().Round(0)
	if now.Sub(r.last).Abs() <= renewEvery {
		return
	}
	r.last = now
	files, _ := box.Files()
	for _, name := range files.names {
		if strings.Contains(name, ownMarker) || strings.HasSuffix(name, suffix) {
			touch(filepath.Join(string(box.Folder), name), renewAfter)
		}
	}
}
