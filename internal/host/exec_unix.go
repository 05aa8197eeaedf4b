//go:build unix

package host

import (
	"fmt"
	"os/exec"
	"syscall"
)

// Exec replaces this process with the host, and so returns only an error.
func (c *Command) Exec() (code int, err error) {
	err = syscall.Exec(c.Program[0], c.With(c.Args...).Args, c.Env)
	return 0, fmt.Errorf("cannot run %s: %w", c.Program[0], err)
}

// AdaptToSystem has nothing to do here.
func AdaptToSystem(*exec.Cmd) {}
