// Package host knows the programs that run agents: how each is wired to a lane,
// which of its hooks can ring, and how it is woken when idle.
//
// Whatever rings from here uses fixed words and a count. Hosts show hook output
// to the model unescaped and in the system's or the user's voice, so no word of
// a peer's may travel this way.
package host

import (
	"fmt"
	"strings"
)

// ServerKey is the server's name in every host. It is the original's, so that
// our entry replaces an old one instead of running beside it.
const ServerKey = "claude-channel"

// A Host is the one description of a program that both run and config draw on.
type Host struct {
	name  string
	hooks []hook
	// config writes the wiring in the form of the host's files, and says where it goes.
	config func(Host, Wiring) (text, where string, err error)
	// launch adds the wiring to a command line. It is nil if flags cannot do that.
	launch func(Host, Wiring, *Launch) error
	// watchesInbox is set if the host can be told to run a hook when a file changes.
	watchesInbox bool
	// wokenByServer is set if hooks must keep the server told of the session.
	wokenByServer bool
}

var hosts = []Host{claude, codex, gemini, cursor, opencode, pi}

// Names lists the hosts.
func Names() []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return names
}

// Named returns a host.
func Named(name string) (Host, error) {
	for _, h := range hosts {
		if h.name == name {
			return h, nil
		}
	}
	return Host{}, fmt.Errorf("name one of the hosts %s; got %q", strings.Join(Names(), ", "), name)
}

// Config returns the wiring as text to paste, and says where.
func (h Host) Config(w Wiring) (text, where string, err error) {
	if w.Image != "" {
		if err := w.prepareMount(); err != nil {
			return "", "", err
		}
	}
	text, where, err = h.config(h, w)
	if w.Image != "" && !w.SendOnly {
		where += "\nA container brings no hooks, so only a channel push wakes this lane; its agent can also wait in check_inbox."
	}
	if w.Lane == "" {
		where += "\nStart each session with its own LANE_NAME in the environment."
	}
	return text, where, err
}
