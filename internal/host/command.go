package host

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sidedoor/internal/disk"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// A Command is a host's command line, while it is wired as a lane.
type Command struct {
	Lane    *lane.Lane
	Program []string // the host, after any wrapper
	Args    []string // the host's own
	Env     []string
	Notes   []string // what the user should know first
	// Launch is what is to be recorded of this one. Resume asks for its conversation.
	Launch store.Launch
	Resume bool
	// Starting is the lane's lock from BeginStart, which the host inherits.
	Starting *disk.Lock
	// Run is nil unless the host needs this process to stay beside it.
	Run func(tell func(note string)) (code int, err error)
	// Err is the first thing that has gone wrong in the wiring. With one, the host is not started.
	Err error
}

// Fail records an error, unless it is nil or there is one already.
func (c *Command) Fail(err error) { c.Err = cmp.Or(c.Err, err) }

// Notef adds a note.
func (c *Command) Notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// With returns the host's command with some arguments, not yet started.
func (c *Command) With(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Program[0], slices.Concat(c.Program[1:], args)...)
	cmd.Env = c.Env
	AdaptToSystem(cmd)
	return cmd
}

// Prepend puts arguments before the user's.
func (c *Command) Prepend(args ...string) { c.Args = slices.Concat(args, c.Args) }

// Append puts arguments after the user's, but before any "--".
func (c *Command) Append(args ...string) { c.Args = slices.Insert(c.Args, len(c.Options()), args...) }

// Options returns the user's arguments up to "--", after which all is text.
func (c *Command) Options() []string {
	if i := slices.Index(c.Args, "--"); i >= 0 {
		return c.Args[:i]
	}
	return c.Args
}

// Has reports whether the user has given any of some flags.
func (c *Command) Has(flags ...string) bool {
	return slices.ContainsFunc(c.Options(), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// Getenv also sees what a wrapper sets, as in "env NAME=value host".
func (c *Command) Getenv(name string) (value string) {
	for _, entry := range slices.Concat(c.Env, c.Program[1:]) {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Setenv sets a variable for the host, also where a wrapper would.
func (c *Command) Setenv(name, value string) {
	sets := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
	c.Env = append(slices.DeleteFunc(c.Env, sets), name+"="+value)
	if i := slices.IndexFunc(c.Program, sets); i > 0 {
		c.Program[i] = name + "=" + value
	}
}

// Hold takes the lane for this process, which is to stay beside the host.
func (c *Command) Hold() (*lane.Session, error) {
	session, err := c.Lane.Join()
	if err == nil && !session.Owns() {
		session.Leave()
		return nil, fmt.Errorf("lane %s has just gone live elsewhere; end that session, or choose another name", c.Lane.Name)
	}
	return session, err
}

// Supervise runs a command on this terminal, passes signals on to it, and returns its
// exit code. It calls started with the process's id.
func Supervise(cmd *exec.Cmd, started func(pid int)) (code int, err error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	started(cmd.Process.Pid)
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received) // on Windows, the console has done that
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// ProgramName gives "claude" for /bin/claude and for claude.exe.
func ProgramName(path string) string {
	name := filepath.Base(path)
	return strings.TrimSuffix(name, filepath.Ext(name))
}
