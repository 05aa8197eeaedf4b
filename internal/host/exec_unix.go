//go:build unix

package host

import (
	"fmt"
	"syscall"

	"sidedoor/sanitize"
)

// Exec replaces this process with the host, and so returns only an error.
func (l *Launch) Exec() (code int, err error) {
	err = syscall.Exec(l.Path, append([]string{l.Path}, l.Args...), l.Env)
	return 0, fmt.Errorf("cannot run %s: %w", l.Path, err)
}

func quote(word string) string { return sanitize.ShellWord(word) }
