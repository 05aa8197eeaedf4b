package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

func openNoFollow(path string, flag int) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	return openFile(path, flag, 0)
}

// openFile goes through a Root, because only a file that is opened so can be
// renamed or removed while it is open.
func openFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(filepath.Base(path), flag, perm)
}

// Rename renames a file within its folder. Unlike os.Rename, it can replace a file that is open.
func Rename(from, to string) error {
	root, err := os.OpenRoot(filepath.Dir(from))
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Rename(filepath.Base(from), filepath.Base(to))
}

// lockedByte lies far past the end of any file, since here a lock keeps readers out too.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

func tryLock(file *os.File, mode Mode) (bool, error) {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if mode == Exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// Unlock ends the lock on a file that stays open.
func Unlock(file *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
}

// A file's name cannot hold : ? or |. They stand as U+F000 plus their code, as
// they do in the names that Cygwin and WSL write.
var (
	toStandIns   = strings.NewReplacer(":", "\uf03a", "?", "\uf03f", "|", "\uf07c")
	fromStandIns = strings.NewReplacer("\uf03a", ":", "\uf03f", "?", "\uf07c", "|")
)

// ToFileName spells a lane's name for a file's.
func ToFileName(lane string) string { return toStandIns.Replace(lane) }

// FromFileName undoes ToFileName.
func FromFileName(part string) string { return fromStandIns.Replace(part) }

// A new file takes its folder's access list, and the temporary folder is the
// user's own, so owners and modes need no care here.

func ownedByUs(fs.FileInfo) bool { return true }
func isPublic(string) bool       { return false }
func sharedWith(string) int      { return -1 }
func isReachable(string) bool    { return false }

// SyncFolder has nothing to do here.
func SyncFolder(string) error { return nil }
