package team

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"sidedoor/internal/disk"
)

// approval is the file that holds a digest of the entries as the person last approved
// them. It is outside the project, where an agent's sandbox and a git pull do not write.
func (f *File) approval() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "sidedoor", "approved", digest(f.Path)), err
}

// Approved reports whether the entries are as the person last approved them.
func (f *File) Approved() bool {
	path, err := f.approval()
	kept, _ := os.ReadFile(path)
	return err == nil && string(kept) == digest(f.Entries)
}

// Approve records that the entries may run.
func (f *File) Approve() error {
	path, err := f.approval()
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), disk.Replace(path, []byte(digest(f.Entries)), true))
	}
	if err != nil {
		return fmt.Errorf("cannot keep your approval: %w; see that HOME is set, and that you can write to your configuration folder", err)
	}
	return nil
}
