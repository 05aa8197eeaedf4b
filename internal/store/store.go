// Package store keeps the files that stand beside an inbox: how far it has been
// rung and read, what has happened to it, who runs its lane, and the locks.
//
// Each state file changes by one Update: lock, load, change, save. A kill or a
// full disk leaves it as it was before, or as it is after.
package store

import (
	"os"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
)

// A Box is an inbox, with the files that belong to it.
type Box struct {
	inbox.Box
	// SetAside is when the inbox was set aside, and zero for the one in use.
	SetAside time.Time
}

// BoxOf returns a lane's box. It touches no file.
func BoxOf(folder inbox.Folder, lane inbox.Name) Box { return Box{Box: folder.Box(lane)} }

// Of returns the box of another lane in the same folder.
func (b Box) Of(lane inbox.Name) Box { return BoxOf(b.Folder, lane) }

// A Position is a place in a lane's mail. It holds even after its inbox was set aside.
type Position struct {
	// Edition counts the times that the inbox was set aside, emptied or replaced.
	Edition int `json:"edition,omitzero"`
	inbox.Cursor
}

// The endings of a lane's files.
const (
	rungFile     = "offset"
	readFile     = "read"
	recordFile   = "record"
	cardFile     = "card"
	sessionFile  = "session"
	launchFile   = "launch"
	asksFile     = "asks"
	arrivalsFile = "arrivals"
	liveLock     = "live-lock"
	readLock     = "read-lock"
	waitLock     = "wait-lock"
	replyLock    = "reply-lock"
	startLock    = "start-lock"
	// An id or a time follows these two.
	bodyFile = "body-"
	oldFile  = "old-"
)

func (b Box) path(ending string) string {
	if b.IsOld() {
		return b.Path + "." + ending
	}
	return b.Beside(ending)
}

// IsOld reports whether the inbox was set aside.
func (b Box) IsOld() bool { return !b.SetAside.IsZero() }

// Create makes the inbox, empty, if it is missing, so that it can be watched.
func (b Box) Create() error { return disk.Ensure(b.Path) }

// A Stat changes with the file that it was taken of. It is zero if there is none.
type Stat struct{ Size, Modified int64 }

func stat(path string) Stat {
	info, err := os.Lstat(path)
	if err != nil {
		return Stat{}
	}
	return Stat{info.Size(), info.ModTime().UnixNano()}
}

// hasSettled reports whether a file that changes from now on gets another time. Times move in ticks or, on some disks, in seconds.
func hasSettled(modified, now time.Time) bool {
	return now.Sub(modified) > 2*time.Second || modified.Nanosecond() != 0 && now.Sub(modified) > 20*time.Millisecond
}

func exists(path string) bool { return stat(path) != Stat{} }

// Stat returns how the inbox stands.
func (b Box) Stat() Stat { return stat(b.Path) }

// Exists reports whether the inbox does.
func (b Box) Exists() bool { return exists(b.Path) }

// Stats returns how the lane's mail and its states stand, and how its session does.
func (b Box) Stats() (mail [4]Stat, session [2]Stat) {
	return [...]Stat{b.Stat(), stat(b.path(readFile)), stat(b.path(rungFile)), stat(b.path(recordFile))},
		[...]Stat{stat(b.path(cardFile)), stat(b.path(sessionFile))}
}

// Touch sets the inbox's time to now, which a host that watches it takes for a change.
func (b Box) Touch() { touch(b.Path, 0) }

// touch sets the times of a file that is older than age to now.
func touch(path string, age time.Duration) {
	now := time.Now()
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && (age == 0 || now.Sub(info.ModTime()) > age) {
		_ = os.Chtimes(path, now, now) // in a shared folder, some are another user's to touch
	}
}
