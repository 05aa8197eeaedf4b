package team

import "syscall"

// signal has nothing to do, as Windows has no tmux.
func (pane) signal(syscall.Signal) {}
