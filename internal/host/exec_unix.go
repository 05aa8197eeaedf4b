//go:build unix

package host

import (
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exec replaces this process with the host, and so returns only an error.
func (c *Command) Exec() (code int, err error) {
	if c.Starting != nil {
		_, _ = unix.FcntlInt(c.Starting.Fd(), unix.F_SETFD, 0) // or else a host that waits at a dialog shows as offline
	}
	err = syscall.Exec(c.Program[0], c.With(c.Args...).Args, c.Env)
	return 0, fmt.Errorf("cannot run %s: %w", c.Program[0], err)
}

// AdaptToSystem has nothing to do here.
func AdaptToSystem(*exec.Cmd) {}
