//go:build unix

package server

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangUp blocks until the other end of in or out is closed, and returns
// which. It returns nil if the system cannot tell.
func awaitHangUp(in, out *os.File) *os.File {
	const closed = unix.POLLHUP | unix.POLLERR
	fds := []unix.PollFd{{Fd: descriptor(in), Events: pollHalfClosed}, {Fd: descriptor(out)}}
	_, err := unix.Poll(fds, -1)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(fds, -1)
	}
	switch {
	case fds[1].Revents&closed != 0:
		return out
	case fds[0].Revents&(closed|pollHalfClosed) != 0:
		return in
	}
	return nil
}

// isFull reports whether a write to out would block.
func isFull(out *os.File) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: descriptor(out), Events: unix.POLLOUT}}, 0)
	return err == nil && ready == 0
}

func descriptor(file *os.File) int32 { return int32(file.Fd()) }
