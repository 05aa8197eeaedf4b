package host

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Exec runs the host and returns its exit code, as Windows cannot replace a process.
func (c *Command) Exec() (code int, err error) { return Supervise(c.With(c.Args...), func(int) {}) }

// AdaptToSystem has cmd.exe run a batch file, such as npm's codex.cmd. Windows would
// do that too, but with the arguments quoted for a program, which cmd.exe misreads.
func AdaptToSystem(cmd *exec.Cmd) {
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); ext != ".cmd" && ext != ".bat" {
		return
	}
	line, err := batchLine(append([]string{cmd.Path}, cmd.Args[1:]...))
	cmd.Path = filepath.Join(cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`), "System32", "cmd.exe")
	cmd.SysProcAttr, cmd.Err = &syscall.SysProcAttr{CmdLine: line}, cmp.Or(cmd.Err, err)
}
