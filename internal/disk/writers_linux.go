package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// HasWriter reports whether any process has a file open for writing,
// and whether the system could tell.
func HasWriter(path string) (has, sure bool) {
	file, _, err := Open(path, os.O_RDONLY)
	if err != nil {
		return false, false
	}
	defer file.Close()
	// The kernel grants this lease only if there is none. Closing the file ends it.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	has = errors.Is(err, unix.EAGAIN)
	return has, has || err == nil
}
