package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sidedoor/internal/problem"
)

// CheckFolder reports why a folder cannot hold mail safely, if it cannot.
func CheckFolder(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return problem.New("give every lane the same LANE_INBOX_DIR, or start one to create it", "%s does not exist, so no mail was ever sent there", dir)
	} else if err != nil {
		return Explain(err)
	}
	probe := filepath.Join(dir, ".sidedoor-probe-"+rand.Text())
	if err = Replace(probe, []byte{'\n'}, true); err == nil {
		err = Remove(probe)
	}
	if err == nil && isPublic(dir) && info.Mode()&fs.ModeSticky == 0 {
		return problem.New("run chmod o-w or chmod +t on it", "any user can remove or replace the inboxes in %s", dir)
	}
	return err
}

// CheckFile reports a file that too many can open, or too few.
func CheckFile(path string) error {
	file, info, err := Open(path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	switch mode, dir := info.Mode(), filepath.Dir(path); {
	case mode&0o006 != 0 && isReachable(dir) && !isPublic(dir): // there, Open has just tightened it
		return problem.New("run chmod o-rw on it", "any user can open %s", path)
	case mode&0o060 != 0o060 && sharedWith(dir) >= 0:
		return problem.New("run chmod g+rw on it, and chgrp it to the folder's group", "a group shares the folder, but cannot write to %s", path)
	}
	return nil
}
