package cli

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var errPipeClosed = errors.New("the output was closed before its end, so all of it stays unread; to take only some messages, use -n")

// awaitEmpty waits until a pipe's reader has taken all that is in it. It gives up
// once the reader has stood still for patience, and fails if the reader has gone.
func awaitEmpty(pipe *os.File, patience time.Duration) (taken bool, err error) {
	fd := int(pipe.Fd())
	before, since := 0, time.Now()
	for pause, closed := 10*time.Microsecond, false; time.Since(since) < patience; pause = min(2*pause, 2*time.Millisecond) {
		left, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		switch {
		case err != nil || left == 0:
			return err == nil, nil //nolint:nilerr // If the system cannot tell, the write is all that we know.
		case closed:
			return false, errPipeClosed
		case left != before:
			before, since = left, time.Now()
		}
		ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(fd)}}, new(unix.NsecToTimespec(int64(pause))), nil)
		closed = ready > 0
	}
	return false, nil
}
