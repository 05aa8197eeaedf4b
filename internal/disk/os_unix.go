//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

var self = os.Geteuid()

// openNoFollow refuses a symlink, and is not blocked by a FIFO.
func openNoFollow(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

var openFile = os.OpenFile

// Rename renames a file within its folder.
func Rename(from, to string) error { return os.Rename(from, to) }

func tryLock(file *os.File, mode Mode) (bool, error) {
	how := syscall.LOCK_EX
	if mode == Shared {
		how = syscall.LOCK_SH
	}
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Unlock ends the lock on a file that stays open.
func Unlock(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

func ownedByUs(info fs.FileInfo) bool { return int(stat(info).Uid) == self }

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// isPublic reports whether anyone may write in a folder.
func isPublic(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o002 != 0
}

// sharedWith returns the group that may write in a folder, or -1 if none may or everyone may.
func sharedWith(dir string) int {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o022 != 0o020 {
		return -1
	}
	return int(stat(info).Gid)
}

// isReachable reports whether every user can get to the files in a folder.
func isReachable(dir string) bool {
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// SyncFolder makes the names in a folder last through a power cut.
func SyncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) { // as a VM's shared folders answer
		return err
	}
	return nil
}

// ToFileName has nothing to do here: a file's name can hold any lane's.
func ToFileName(lane string) string { return lane }

// FromFileName undoes ToFileName.
func FromFileName(part string) string { return part }
