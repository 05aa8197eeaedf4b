// Package launch knows which hosts there are. It finds one in a command line, and
// starts it as a lane, or prints its wiring. Nothing above it tells one from another.
package launch

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/host"
	"sidedoor/internal/host/claude"
	"sidedoor/lane"
)

// Prepare reserves the lane and wires a command to it. The host's name may be
// empty. A command that is empty, or starts with a flag, is that host's or
// Claude Code's.
func Prepare(l *lane.Lane, hostName string, command []string) (*host.Command, error) {
	c := &host.Command{Lane: l, Env: claude.WithoutSocket(os.Environ())}
	if len(command) == 0 || strings.HasPrefix(command[0], "-") {
		if _, err := HostNamed(string(l.Name)); err == nil && hostName == "" && string(l.Name) != claude.Host.Name {
			c.Notef("%s is the lane's name here, and Claude Code runs it; for that host, use: sidedoor run NAME -- %[1]s", l.Name)
		}
		command = append([]string{cmp.Or(hostName, claude.Host.Name)}, command...)
	}
	path, err := exec.LookPath(command[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; install it or make it executable, and put a prompt after the host's name: -- claude \"…\"", err)
	}
	h, words := findHost(hostName, command)
	c.Program, c.Args = append([]string{path}, command[1:words]...), command[words:]
	card, err := l.Reserve(h == nil)
	if err != nil {
		return nil, err
	}
	w, err := host.NewWiring(l.Settings)
	if err != nil {
		return nil, err
	}

	if !l.Allow.Given() && card.Allow.Given() {
		c.Notef("lane %s keeps its allowlist, %s; --allow '*' admits everyone", l.Name, card.Allow)
	}
	w.Allow = card.Allow
	if card.Allow.Open() && card.Earlier == nil {
		w.Allow = allowlist.Everyone()
	}
	for name, value := range w.Env() {
		c.Setenv(name, value)
	}
	c.Setenv(host.EnvLaunch, inbox.NewID())
	if h != nil && h.ShellVariable != "" { // if an agent starts this lane, its hooks must not take it for a part of that agent
		c.Env = slices.DeleteFunc(c.Env, func(entry string) bool { return strings.HasPrefix(entry, h.ShellVariable+"=") })
	}
	switch {
	case h == nil:
		c.Notef("%s gets the lane's environment only, and nothing wakes it; if it starts an agent host, name that with --host", command[0])
	case len(c.Args) > 0 && slices.Contains(h.Commands, c.Args[0]):
	case h.Launch == nil:
		c.Notef("%s gets the lane's environment only; for the rest, see 'sidedoor config %[1]s'", h.Name)
	default:
		err = h.Launch(*h, w, c)
		host.CleanCache()
	}
	return c, err
}

// Run tells the user what they should know, runs the host, and returns its exit code.
func Run(c *host.Command, tell func(note string)) (code int, err error) {
	for _, note := range c.Notes {
		tell(note)
	}
	if c.Run != nil {
		return c.Run(tell)
	}
	return c.Exec()
}

// Config returns a host's wiring as text to paste, and says where.
func Config(h host.Host, w host.Wiring) (text, where string, err error) {
	if w.Image != "" {
		if err := w.PrepareMount(); err != nil {
			return "", "", err
		}
	}
	text, where, err = h.Config(h, w)
	if w.Image != "" && !w.SendOnly {
		where += "\nA container brings no hooks, so only a channel push wakes this lane; its agent can also wait in check_inbox."
	}
	if h.NeedsRun && w.Hooked() {
		where += "\nThat gives it the tools. To have mail wake it, start it with 'sidedoor run NAME -- " + h.Name + "' instead."
	}
	if w.Lane == "" {
		where += "\nStart each session with its own LANE_NAME in the environment."
	}
	return text, where, err
}
