//go:build unix

package host

import (
	"fmt"
	"strings"
	"syscall"
)

// Exec replaces this process with the host, and so returns only an error.
func (l *Launch) Exec() (code int, err error) {
	err = syscall.Exec(l.Path, append([]string{l.Path}, l.Args...), l.Env)
	return 0, fmt.Errorf("cannot run %s: %w", l.Path, err)
}

// quote makes word one argument to a shell.
func quote(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
