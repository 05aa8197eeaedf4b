package inbox

import (
	"context"
	"os"
)

// A Shared is a small JSON file beside an inbox, which several processes change.
// What it holds is for the package that keeps it.
type Shared struct {
	box  Box
	kind kind
}

// Asks is the file that lists the open asks to a lane.
func (b Box) Asks() Shared { return Shared{b, kindAsks} }

// Notices is the file that lists the stalls of a lane's own asks.
func (b Box) Notices() Shared { return Shared{b, kindNotices} }

// Lock is to be held from loading the file until saving it.
func (s Shared) Lock() (*Lock, error) {
	return s.box.lock(context.Background(), s.kind+"-lock", "another process is stuck while it writes the "+string(s.kind)+" of lane %s")
}

// Load reads the file into a struct. It reports false if there is no sound one.
func (s Shared) Load(into any) bool {
	found, err := s.box.stateFile(s.kind).load(into)
	return found && err == nil
}

// Size is zero if there is no such file.
func (s Shared) Size() int64 {
	if info, err := os.Lstat(s.box.path(s.kind)); err == nil {
		return info.Size()
	}
	return 0
}

// Save replaces the file. A power cut may undo that.
func (s Shared) Save(value any) error { return s.box.stateFile(s.kind).save(value, unsynced) }
