// Package inbox is the part of Sidedoor that other programs share: the names of
// lanes, the path and line format of an inbox, and appending and reading lines.
//
// It promises that an append which returns nil is whole and on disk, that a
// cursor never skips a line whatever happens to the file under it, and that
// one bad line affects only itself. Other programs write to the same files and
// take no lock, so nothing here ever truncates an inbox or changes a whole line.
package inbox

import (
	"path/filepath"

	"sidedoor/internal/disk"
)

// A Folder is the absolute path of the directory that holds the inboxes.
type Folder string

// A Box names one lane's inbox.
type Box struct {
	Folder Folder
	Lane   Name
	Path   string
}

// Box returns a lane's box. It touches no file.
func (f Folder) Box(lane Name) Box {
	return Box{Folder: f, Lane: lane, Path: filepath.Join(string(f), "chan-"+disk.ToFileName(string(lane))+"-in.jsonl")}
}

// Beside returns the path of a file that Sidedoor keeps beside the inbox.
func (b Box) Beside(ending string) string {
	return b.Path + "." + disk.ToFileName(string(b.Lane)) + ".sidedoor-" + ending
}
