// Package disk opens and locks the files of a mail folder, which other users and
// programs may write to. It opens only regular files, never through a symlink,
// and keeps them private. Its errors name their fix.
package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sidedoor/internal/problem"
)

// Open is the one way in to a file. With os.O_CREATE it makes the folder too.
func Open(path string, flag int) (*os.File, fs.FileInfo, error) {
	file, err := openNoFollow(path, flag&^os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) {
		if flag&os.O_CREATE == 0 {
			return nil, nil, Explain(err)
		}
		if file, err = Create(path, flag); errors.Is(err, fs.ErrExist) {
			file, err = openNoFollow(path, flag&^os.O_CREATE)
		}
	}
	if err != nil {
		// The file itself tells more than "too many links" or "permission denied".
		if info, statErr := os.Lstat(path); statErr == nil {
			if refusal := vet(path, info); refusal != nil {
				return nil, nil, refusal
			}
		}
		return nil, nil, Explain(err)
	}
	info, err := file.Stat()
	if err == nil {
		err = vet(path, info)
	}
	if err == nil && info.Mode().Perm()&0o077 != 0 && isPublic(filepath.Dir(path)) {
		err = Explain(file.Chmod(0o600))
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Ensure makes an empty file, unless there is one that Open accepts.
func Ensure(path string) error {
	if info, err := os.Lstat(path); err == nil {
		return vet(path, info)
	}
	file, _, err := Open(path, os.O_RDONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	return file.Close()
}

// Create makes a new file that only its owner can open or, in a folder that a
// group shares, that group.
func Create(path string, flag int) (*os.File, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := openFile(path, flag|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// Neither the umask nor the creator's own group may lock the others out. The
	// folder's owner need not be in its group, and the file then stays private.
	if group := sharedWith(dir); group >= 0 && file.Chown(-1, group) == nil {
		_ = file.Chmod(0o660) // fails only where files have no modes
	}
	return file, nil
}

// Replace gives a file new content, whole or not at all. A kill can leave a file with "~" in its name.
func Replace(path string, data []byte, sync bool) error {
	temp := path + "~" + rand.Text()[:12]
	file, err := Create(temp, os.O_WRONLY)
	if err != nil {
		return Explain(err)
	}
	if _, err = file.Write(data); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return Explain(err)
}

// Remove removes a file that need not be there.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return Explain(err)
	}
	return nil
}

// IsAt reports whether path still names the file that info describes.
func IsAt(info fs.FileInfo, path string) bool {
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(info, now)
}

func vet(path string, info fs.FileInfo) error {
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return problem.New("remove it, or point LANE_INBOX_DIR at the folder that it leads to", "%s is a symbolic link, and those are not followed", path)
	case !info.Mode().IsRegular():
		return problem.New("remove it", "%s is not a regular file", path)
	case !ownedByUs(info) && IsPlanted(filepath.Dir(path), info):
		return problem.New("point LANE_INBOX_DIR at a folder of your own or your group's", "%s belongs to another user, in a folder where anyone can write", path)
	}
	return nil
}

// IsPlanted reports whether a file in dir belongs to another user who needed
// nobody's leave to put it there.
func IsPlanted(dir string, info fs.FileInfo) bool { return !ownedByUs(info) && isPublic(dir) }

// Explain adds the fix to the system errors that people meet.
func Explain(err error) error {
	var fix string
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		fix = "point LANE_INBOX_DIR at a writable folder"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		fix = "free some space there, then try again"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		fix = "in an agent's sandbox, use the MCP tools, or `sidedoor read` with --peek or --last, which write nothing; " +
			"elsewhere give this user write access there, or point LANE_INBOX_DIR at a writable folder"
	default:
		return err
	}
	return &problem.Error{Cause: err, Fix: fix}
}
