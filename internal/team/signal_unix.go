//go:build unix

package team

import "syscall"

// signal goes to the pane's program and to those that it has started, unless they have left its group.
func (p pane) signal(s syscall.Signal) { _ = syscall.Kill(-p.pid, s) } // it may just have ended
