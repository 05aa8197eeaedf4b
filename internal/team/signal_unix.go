//go:build unix

package team

import (
	"os/signal"
	"syscall"
)

// signal goes to the pane's program and to those that it has started, unless they have left its group.
// This process may be one of them, and has to outlast it.
func (p pane) signal(s syscall.Signal) {
	signal.Ignore(syscall.SIGHUP)
	if syscall.Getpgrp() == p.pid {
		_ = syscall.Setpgid(0, 0) // only the pane's own program cannot leave
	}
	_ = syscall.Kill(-p.pid, s) // it may just have ended
}
