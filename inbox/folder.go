// Package inbox owns the files that lanes share: their paths, the line format,
// appending, cursors, cards and locks.
//
// It promises that an append which returns nil is whole and on disk, that a
// cursor never skips a line whatever happens to the file under it, and that
// one bad line affects only itself. Other programs write to the same files and
// take no lock, so nothing here ever truncates an inbox.
package inbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	prefix    = "chan-"
	suffix    = "-in.jsonl"
	ownMarker = ".sidedoor-"
)

// A Folder is the absolute path of the directory that holds the inboxes.
type Folder string

// Create makes the folder, private to this user, if it is missing.
func (f Folder) Create() error {
	return explain(os.MkdirAll(string(f), 0o700))
}

// Lanes lists, sorted, each lane that has an inbox or a file of Sidedoor's in
// the folder. A missing folder has none.
func (f Folder) Lanes() ([]Name, error) {
	dir, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, explain(err)
	}
	defer dir.Close()
	files, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, explain(err)
	}
	var names []Name
	for _, file := range files {
		if name, ok := laneOf(file); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// laneOf finds L in "chan-L-in.jsonl" and in "chan-L-in.jsonl.L.sidedoor-…".
func laneOf(file string) (Name, bool) {
	rest, ok := strings.CutPrefix(file, prefix)
	if !ok {
		return "", false
	}
	name, ok := strings.CutSuffix(rest, suffix)
	if end := strings.LastIndex(rest, ownMarker); !ok && end > len(suffix) {
		name = rest[:(end-len(suffix)-1)/2]
		ok = rest[:end] == name+suffix+"."+name
	}
	return Name(name), ok && IsName(name)
}

// A Box is one lane's inbox and the files that belong to it.
type Box struct {
	Folder Folder
	Lane   Name
	Path   string // of the inbox itself
}

// Box returns a lane's box. It touches no file.
func (f Folder) Box(lane Name) Box {
	return Box{f, lane, filepath.Join(string(f), prefix+string(lane)+suffix)}
}

// A kind is one of the files that Sidedoor keeps beside an inbox.
type kind string

const (
	kindOffset   kind = "offset"
	kindRead     kind = "read"
	kindCard     kind = "card"
	kindSession  kind = "session"
	kindLiveLock kind = "live-lock"
	kindReadLock kind = "read-lock"
)

var kinds = []kind{kindOffset, kindRead, kindCard, kindSession, kindLiveLock, kindReadLock}

func (b Box) path(k kind) string {
	return b.Path + "." + string(b.Lane) + ownMarker + string(k)
}

// Create makes the inbox, empty, if it is missing, so that it can be watched.
func (b Box) Create() error {
	if info, err := os.Lstat(b.Path); err == nil {
		return b.Folder.vet(b.Path, info)
	}
	return b.Folder.ensure(b.Path)
}

// Seen reports whether a session or a reader, of any program, has left its mark
// on the lane. An inbox alone does not count: a mistyped target makes one.
func (b Box) Seen() bool {
	marks := []string{b.path(kindCard), b.path(kindRead), b.path(kindOffset), b.Path + ".offset", b.Path + ".poll-cursor"}
	return slices.ContainsFunc(marks, exists)
}

// Refresh sets the times of the lane's files that are older than age to now,
// because cleaners of temporary folders remove idle files.
func (b Box) Refresh(age time.Duration) {
	paths := []string{b.Path}
	for _, k := range kinds {
		paths = append(paths, b.path(k))
	}
	now := time.Now()
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && now.Sub(info.ModTime()) > age {
			_ = os.Chtimes(path, now, now) // in a shared folder, some are another user's to refresh
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isAt reports whether path still names the file that info describes.
func isAt(info fs.FileInfo, path string) bool {
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(info, now)
}
