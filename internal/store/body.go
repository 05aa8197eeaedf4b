package store

import (
	"os"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
)

// A Body is a file beside the inbox that holds what was too large for a message.
type Body struct {
	ID       string // of the message
	Path     string
	Size     int64
	Modified time.Time
}

// Attach stores the body of the message with an id, and returns its path.
func (b Box) Attach(id string, body []byte) (path string, err error) {
	path = b.path(bodyFile + id)
	if err := disk.Replace(path, body, true); err != nil {
		return "", err
	}
	return path, disk.Explain(disk.SyncFolder(string(b.Folder)))
}

// Scratch returns a file on the inbox's disk that has no name, and so ends when it is closed.
func (b Box) Scratch() (*os.File, error) {
	path := b.path(bodyFile) + "~" + inbox.NewID() // a leftover, should we be killed just now
	file, err := disk.Create(path, os.O_RDWR)
	if err == nil {
		_ = os.Remove(path)
	}
	return file, disk.Explain(err)
}

// Bodies returns the lane's bodies.
func (f Files) Bodies() (bodies []Body) {
	for _, id := range f.endings(bodyFile) {
		path := f.Box.path(bodyFile + id)
		if info, err := os.Lstat(path); err == nil && !strings.Contains(id, "~") {
			bodies = append(bodies, Body{id, path, info.Size(), info.ModTime()})
		}
	}
	return bodies
}
