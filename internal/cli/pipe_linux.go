package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// pipePatience is how long a reader that may be waiting for our exit has to take its first byte.
const pipePatience = 2 * time.Second

var errPipeClosed = errors.New("the output was closed before its end, so all of it stays unread; to take only some messages, use -n")

// awaitEmpty waits until the pipe's reader has taken all that is in it, and fails if
// the reader has gone. It gives up only where each side could wait for the other for ever.
func (p *checkedPipe) awaitEmpty() (taken bool, err error) {
	fd, start := int(p.file.Fd()), time.Now()
	mayAwaitExit := sync.OnceValue(func() bool { return ancestorMayRead(fd) })
	for closed := false; ; {
		left, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		waited := time.Since(start)
		switch {
		case err != nil || left == 0:
			return err == nil, nil //nolint:nilerr // If the system cannot tell, the write is all that we know.
		case closed:
			return false, errPipeClosed
		case left >= p.written && waited > pipePatience && mayAwaitExit():
			return false, nil
		}
		// Nothing signals that a pipe is empty. The pause grows, so a long wait costs no CPU.
		pause := min(10*time.Microsecond+waited/4, 50*time.Millisecond)
		ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(fd)}}, new(unix.NsecToTimespec(int64(pause))), nil)
		closed = ready > 0
	}
}

// ancestorMayRead reports whether the pipe's reader may be a process that started us,
// as only such a one can wait for our exit. Wrappers hold the writing end, like us. Above
// them is whoever made the pipe: a shell holds neither end of its pipelines.
func ancestorMayRead(fd int) bool {
	pipe, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	for pid := parentOf("self"); ; pid = parentOf(pid) {
		dir := filepath.Join("/proc", pid, "fd")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return true
		}
		writes := false
		for _, entry := range entries {
			target, err := os.Readlink(filepath.Join(dir, entry.Name()))
			if errors.Is(err, os.ErrPermission) {
				return true
			}
			if target != pipe {
				continue
			}
			// The link's mode tells which end it is.
			if link, err := entry.Info(); err != nil || link.Mode()&0o400 != 0 {
				return true
			}
			writes = true
		}
		if !writes {
			return false
		}
	}
}

// parentOf returns the id of a process's parent as /proc counts, or "0" if that is not known.
func parentOf(pid string) string {
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	_, afterName, _ := strings.CutLast(string(stat), ")")
	if fields := strings.Fields(afterName); len(fields) > 1 {
		return fields[1]
	}
	return "0"
}
