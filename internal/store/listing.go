package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
)

const prefix, suffix, ownMarker = "chan-", "-in.jsonl", ".sidedoor-"

// othersCursors are the endings of the cursors that other readers keep.
var othersCursors = []string{".offset", ".poll-cursor"}

// A Listing is the files of each lane, as one pass over a folder found them.
type Listing map[inbox.Name]Files

// List lists a folder. A missing one has no lanes.
func List(folder inbox.Folder) (Listing, error) {
	dir, err := os.Open(string(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, disk.Explain(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	listing := Listing{}
	for _, name := range names {
		if lane, ok := laneOf(name); ok {
			files, seen := listing[lane]
			if !seen {
				files.Box = BoxOf(folder, lane)
			}
			files.names = append(files.names, name)
			listing[lane] = files
		}
	}
	return listing, disk.Explain(err)
}

// laneOf finds L in "chan-L-in.jsonl", in "chan-L-in.jsonl.L.sidedoor-…", and in
// the name of another reader's cursor.
func laneOf(file string) (inbox.Name, bool) {
	rest, ok := strings.CutPrefix(file, prefix)
	if !ok {
		return "", false
	}
	name, ok := strings.CutSuffix(rest, suffix)
	if end := strings.LastIndex(rest, ownMarker); !ok && end > len(suffix) {
		name = rest[:(end-len(suffix)-1)/2]
		ok = rest[:end] == name+suffix+"."+name
	}
	for _, ending := range othersCursors {
		if !ok {
			name, ok = strings.CutSuffix(rest, suffix+ending)
		}
	}
	lane := disk.FromFileName(name)
	return inbox.Name(lane), ok && inbox.IsName(lane)
}

// Lanes returns, sorted, each lane that has an inbox or is known.
func (l Listing) Lanes() []inbox.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(name inbox.Name) bool { return !l[name].hasInbox() && !l[name].Known() })
}

// Lanes is List, and then its Lanes.
func Lanes(folder inbox.Folder) ([]inbox.Name, error) {
	listing, err := List(folder)
	return listing.Lanes(), err
}

var recent struct {
	sync.Mutex
	folder  inbox.Folder
	listing Listing
	stat    Stat
	listed  time.Time
	took    time.Duration
}

// RecentList is List for those who ask again and again, and can do with a moment's delay: in a
// crowded /tmp a listing costs more than all the rest. It is not theirs to change.
func RecentList(folder inbox.Folder) Listing {
	recent.Lock()
	defer recent.Unlock()
	now, age := stat(string(folder)+string(os.PathSeparator)), time.Since(recent.listed).Abs()
	settled := hasSettled(time.Unix(0, now.Modified), recent.listed)
	if folder != recent.folder || age >= 20*recent.took && (now != recent.stat || !settled) {
		recent.folder, recent.stat, recent.listed = folder, now, time.Now()
		recent.listing, _ = List(folder) // whoever goes on to use the folder gets the error
		recent.took = time.Since(recent.listed)
	}
	return recent.listing
}
