package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/allowlist"
	"sidedoor/lane"
)

// A Launch is a host's command line, wired as a lane.
type Launch struct {
	Path  string
	Args  []string // without the program's name
	Env   []string
	Notes []string // what the user should know first

	unread lane.Unread
}

// Prepare reserves the lane and wires a command to it. A command that is empty,
// or starts with a flag, is Claude Code's.
func Prepare(l *lane.Lane, command []string) (*Launch, error) {
	if len(command) == 0 || strings.HasPrefix(command[0], "-") {
		command = append([]string{claude.name}, command...)
	}
	path, err := exec.LookPath(command[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; install it or make it executable, and put a prompt after the host's name: -- claude \"…\"", err)
	}
	card, err := l.Reserve()
	if err != nil {
		return nil, err
	}
	w, err := NewWiring(l.Settings)
	if err != nil {
		return nil, err
	}
	launch := &Launch{Path: path, Args: command[1:], Env: os.Environ()}
	if !l.Allow.Given() && card.Allow.Given() {
		launch.Notes = []string{fmt.Sprintf("lane %s keeps its allowlist, %s; --allow '*' admits everyone", l.Name, card.Allow)}
	}
	if w.Allow = card.Allow; card.Allow.Open() && card.Earlier == nil {
		w.Allow = allowlist.Everyone()
	}
	for name, value := range w.env() {
		launch.Env = slices.DeleteFunc(launch.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		launch.Env = append(launch.Env, name+"="+value)
	}
	if launch.unread, err = l.Unread(); err != nil {
		return nil, err
	}
	base := filepath.Base(path)
	if h, unknown := Named(strings.TrimSuffix(base, filepath.Ext(base))); unknown == nil && h.launch != nil {
		err = h.launch(h, w, launch)
	}
	return launch, err
}

// options returns the user's arguments up to "--", after which all is text.
func (l *Launch) options() []string {
	if i := slices.Index(l.Args, "--"); i >= 0 {
		return l.Args[:i]
	}
	return l.Args
}
