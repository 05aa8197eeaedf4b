package inbox

import (
	"io/fs"
	"os"
)

// On Windows a new file takes its folder's access list, and the temporary
// folder is the user's own, so owners and modes need no care here.

const safeFlags = 0

// tryLockInbox takes no lock, because here one would fail the inbox's readers.
func tryLockInbox(*os.File) (bool, error) { return true, nil }

func unlockInbox(*os.File) {}

func openNoFollow(path string, flag int) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	return os.OpenFile(path, flag, 0)
}

func ownedByUs(fs.FileInfo) bool { return true }

func (Folder) public() bool { return false }

func (Folder) sharedWith() int { return -1 }

func (Folder) reachable() bool { return false }

func (Folder) sync() error { return nil }
