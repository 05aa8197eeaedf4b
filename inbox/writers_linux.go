package inbox

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// HasWriter reports whether any process has an inbox that was set aside open for
// writing, and whether the system could tell.
func (b Box) HasWriter() (has, sure bool) {
	file, _, err := b.Folder.open(b.Path, os.O_RDONLY)
	if err != nil {
		return false, false
	}
	defer file.Close()
	// The kernel grants this lease only if there is none. Closing the file ends it.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	has = errors.Is(err, unix.EAGAIN)
	return has, has || err == nil
}
