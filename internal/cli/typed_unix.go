//go:build unix

package cli

import (
	"os"
	"syscall"
)

// wasTyped reports whether the command begins a line that a person has typed. A shell
// at its prompt makes each such line a process group; a script's commands share the script's.
func wasTyped() bool { return isTerminal(os.Stdin) && syscall.Getpgrp() == os.Getpid() }
