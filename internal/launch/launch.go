// Package launch knows which hosts there are. It finds one in a command line, and
// starts it as a lane, or prints its wiring. Nothing above it tells one from another.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/host"
	"sidedoor/internal/host/claude"
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// MaxRole is the most bytes that a role may have, as it must fit on a command line.
const MaxRole = 32 << 10

// A Request says what to start. All of it may be empty.
type Request struct {
	// Command is Host's, or Claude Code's, if it is empty or starts with a flag.
	Command         []string
	Host, Dir, Role string
	Resume          bool
	// Team and Entry are as in store.Launch.
	Team, Entry string
}

// CheckRole says why a role cannot be handed to a host, if it cannot.
func CheckRole(role string) error {
	switch {
	case len(role) > MaxRole:
		return fmt.Errorf("the role has %d bytes, and the limit is %d KiB; put the rest in a file, and have the role name that", len(role), MaxRole>>10)
	case strings.Contains(role, "\x00") || !utf8.ValidString(role):
		return errors.New("the role is not UTF-8 text; write it again")
	}
	return nil
}

// Prepare goes to the request's folder, reserves the lane, and wires the command to it.
func Prepare(l *lane.Lane, r Request) (*host.Command, error) {
	c := &host.Command{Lane: l, Env: claude.WithoutSocket(os.Environ()), Resume: r.Resume}
	c.Launch = store.Launch{At: time.Now().UTC(), Role: r.Role, Team: r.Team, Entry: r.Entry}
	found, _ := project.Folder()
	c.Launch.FolderGiven = l.Folder != cmp.Or(found, lane.SharedFolder())
	w, err := host.NewWiring(l.Settings)
	if err != nil {
		return nil, err
	}
	if r.Dir != "" {
		if err := os.Chdir(r.Dir); err != nil {
			return nil, err
		}
		c.Setenv("PWD", r.Dir)
	}
	c.Launch.Dir, _ = os.Getwd()
	h, err := findProgram(c, r.Host, r.Command)
	if err != nil {
		return nil, err
	}
	isWired := h != nil && h.Launch != nil && (len(c.Args) == 0 || !slices.Contains(h.Commands, c.Args[0]))
	if err := reserve(c, &w, h == nil, isWired); err != nil {
		return nil, err
	}
	for name, value := range w.Env() {
		c.Setenv(name, value)
	}
	c.Setenv(host.EnvLaunch, inbox.NewID())
	if h != nil && h.ShellVariable != "" { // if an agent starts this lane, its hooks must not take it for a part of that agent
		c.Env = slices.DeleteFunc(c.Env, func(entry string) bool { return strings.HasPrefix(entry, h.ShellVariable+"=") })
	}
	last, _ := l.Box().Launch().Load()
	c.Launch.Conversation, c.Launch.HadFlags = last.Conversation, len(c.Program) > 1 || len(c.Args) > 0
	switch {
	case h == nil:
		c.Notef("%s gets the lane's environment only, and nothing wakes it; if it starts an agent host, name that with --host", r.Command[0])
	case h.Launch == nil:
		c.Launch.Host = h.Name
		c.Notef("%s gets the lane's environment only; for the rest, see 'sidedoor config %[1]s'", h.Name)
		if r.Role != "" || r.Resume {
			c.Launch.Note = "anew: Sidedoor can give " + h.Name + " neither a role nor its last conversation"
		}
	case !isWired:
		return c, nil
	default:
		c.Launch.Host, c.Launch.Wired = h.Name, true
		c.Fail(w.Check())
		if h.Launch(*h, w, c); c.Err != nil {
			return nil, c.Err
		}
		host.CleanCache()
	}
	if c.Launch.Note != "" {
		c.Notef("lane %s starts %s", l.Name, c.Launch.Note)
	}
	if err := l.Box().Launch().Save(c.Launch); err != nil { // a full disk is no reason not to start
		c.Notef("this start is not recorded, so the lane may not be resumed: %v", err)
	}
	return c, nil
}

// reserve keeps other launches out until a wired host is ready, or for as long as an
// entry's other program runs. It also settles the allowlist.
func reserve(c *host.Command, w *host.Wiring, isShell, isWired bool) (err error) {
	l := c.Lane
	if card, _ := l.Box().Card(); card != nil && card.Shell && os.Getenv(lane.EnvName) == string(l.Name) {
		_ = l.Box().EndStart() // the lane's own script hands it on
	}
	_, taken := l.Box().Starting()
	if (isWired || isShell && c.Launch.Team != "") && !l.Box().Live() {
		if c.Starting, err = l.Box().BeginStart(); err != nil {
			return err
		}
		taken = c.Starting == nil
	}
	if taken {
		return fmt.Errorf("lane %s is already live in %s, or on its way; look at its tab, or choose another name", l.Name, l.Folder)
	}
	card, err := l.Reserve(isShell)
	if !l.Allow.Given() && card.Allow.Given() {
		c.Notef("lane %s keeps its allowlist, %s; --allow '*' admits everyone", l.Name, card.Allow)
	}
	if w.Allow = card.Allow; card.Allow.Open() && card.Earlier == nil {
		w.Allow = allowlist.Everyone()
	}
	return err
}

// findProgram fills in the command's program and arguments, and returns its host, or nil.
func findProgram(c *host.Command, hostName string, command []string) (*host.Host, error) {
	if name := string(c.Lane.Name); !NamesProgram(command) && hostName == "" && name != claude.Host.Name && slices.Contains(HostNames(), name) {
		c.Notef("%s is the lane's name here, and Claude Code runs it; for that host, use: sidedoor run NAME -- %[1]s", name)
	}
	command = Whole(hostName, command)
	path, err := exec.LookPath(command[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; install it or make it executable, and put a prompt after the host's name: -- claude \"…\"", err)
	}
	h, words := findHost(hostName, command)
	c.Program, c.Args = append([]string{path}, command[1:words]...), command[words:]
	return h, nil
}

// NamesProgram is false for a command that is empty, or starts with a flag.
func NamesProgram(command []string) bool {
	return len(command) > 0 && !strings.HasPrefix(command[0], "-")
}

// Whole puts the host's name before a command that names no program.
func Whole(hostName string, command []string) []string {
	if !NamesProgram(command) {
		return append([]string{cmp.Or(hostName, claude.Host.Name)}, command...)
	}
	return command
}

// PersonsEnv returns this process's environment, without what makes it part of a lane or of a host's session.
func PersonsEnv() []string {
	return slices.DeleteFunc(claude.WithoutSocket(os.Environ()), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{lane.EnvName, lane.EnvAllow, lane.EnvInject, host.EnvLaunch}, name) ||
			slices.ContainsFunc(hosts, func(h host.Host) bool { return h.ShellVariable == name })
	})
}

// Run tells the user what they should know, runs the host, and returns its exit code.
func Run(c *host.Command, tell func(note string)) (code int, err error) {
	for _, note := range c.Notes {
		tell(note)
	}
	defer runtime.KeepAlive(c.Starting)
	if c.Run != nil {
		return c.Run(tell)
	}
	return c.Exec()
}

// Config returns a host's wiring as text to paste, and says where.
func Config(h host.Host, w host.Wiring) (text, where string, err error) {
	if h.HasDaemon && w.Lane == "" {
		return "", "", fmt.Errorf("give --lane: %s's sessions share one daemon, which would run them all under the first one's %s. "+
			"For a lane for each session, use 'sidedoor run NAME -- %[1]s'", h.Name, lane.EnvName)
	}
	if err = w.Check(); err == nil && w.Image != "" {
		err = w.PrepareMount()
	}
	text, where = h.Config(h, w)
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
