package inbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Check reports why the folder cannot hold mail safely, if it cannot.
func (f Folder) Check() error {
	info, err := os.Stat(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return Problemf("give every lane the same LANE_INBOX_DIR, or start one to create it", "%s does not exist, so no mail was ever sent there", f)
	} else if err != nil {
		return explain(err)
	}
	probe := filepath.Join(string(f), ownMarker+"probe-"+NewID())
	file, err := f.create(probe, os.O_WRONLY)
	if err == nil {
		err = errors.Join(writeAndClose(file, []byte{'\n'}, synced), os.Remove(probe))
	}
	if err == nil && f.public() && info.Mode()&fs.ModeSticky == 0 {
		return Problemf("run chmod o-w or chmod +t on it", "any user can remove or replace the inboxes in %s", f)
	}
	return explain(err)
}

// Check reports what is wrong with the lane's files, leaving aside their mail.
func (b Box) Check() []error {
	errs := []error{b.checkAccess()}
	for _, journal := range []Journal{b.RungJournal(), b.ReadJournal()} {
		_, _, err := journal.Load()
		if errors.Is(err, ErrCorrupt) {
			err = Problemf("the lane's next doorbell or read mends the file", "%w, so the inbox is taken from its top again", err)
		}
		errs = append(errs, err)
	}
	return errs
}

func (b Box) checkAccess() error {
	file, info, err := b.Folder.open(b.Path, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	switch mode := info.Mode(); {
	case mode&0o006 != 0 && b.Folder.reachable() && !b.Folder.public(): // there, open has just tightened it
		return Problemf("run chmod o-rw on it", "any user can open %s", b.Path)
	case mode&0o060 != 0o060 && b.Folder.sharedWith() >= 0:
		return Problemf("run chmod g+rw on it, and chgrp it to the folder's group", "a group shares the folder, but cannot write to %s", b.Path)
	}
	return nil
}
