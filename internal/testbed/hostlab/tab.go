//go:build linux

package hostlab

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// AskFirst makes Claude Code prompt for any tool that is not allowed.
const AskFirst = "--permission-mode=default"

// A Tab is a terminal with a host in it.
type Tab struct {
	lab  *Lab
	Lane string
	name string
}

// Tab returns a lane's tab with no terminal, for a host that runs without one.
func (l *Lab) Tab(lane string) Tab { return Tab{lab: l, Lane: lane} }

var (
	prompt    = regexp.MustCompile(`mock (default|low)|(mode|edits) on|ctrl\+p|\(mock\) mock|Type your message|\? help|\d unread`)
	dialog    = regexp.MustCompile(`(?i)enter (to )?co|trust the files|Approve this server`)
	declining = regexp.MustCompile(`[❯›].*(No, exit|Yes, set auto mode|Continue without|Review hooks)|↓ Yes, I trust`)
)

// Start starts a lane's host.
func (l *Lab) Start(lane string, command ...string) Tab {
	l.t.Helper()
	tb := Tab{l, lane, fmt.Sprint(lane, time.Now().UnixNano())}
	tb.tmux(slices.Concat([]string{"set", "-g", "remain-on-exit", "on", ";", "new-session", "-d", "-s", tb.name, "-x", "160", "-y", "60"},
		[]string{"env", "ANTHROPIC_BASE_URL=" + os.Getenv("ANTHROPIC_BASE_URL") + "/lane/" + lane}, command)...)
	return tb.showIfFailed()
}

func (tb Tab) showIfFailed() Tab {
	l, lane := tb.lab, tb.Lane
	l.t.Cleanup(func() {
		if l.t.Failed() && strings.Contains(tb.tmux("list-panes", "-a", "-F", "#{pane_dead}#{session_name},#{pane_dead}#{pane_id},"), "0"+tb.name+",") {
			l.t.Logf("%s shows:\n%s", lane, regexp.MustCompile(`\s*\n\s*`).ReplaceAllString(tb.Screen(), "\n"))
			requests := tb.Requests()
			for _, r := range requests[max(0, len(requests)-6):] {
				l.t.Logf("%s at %s: …%s", lane, r.At.Format("04:05.000"), r.News()[max(0, len(r.News())-300):])
			}
		}
	})
	return tb
}

// Open starts a lane's host, and answers its first-run dialogs as a user would.
func (l *Lab) Open(lane string, command ...string) Tab {
	l.t.Helper()
	return l.Start(lane, command...).PassDialogs()
}

// Window returns the tab that "sidedoor up" has opened for a lane, until that is closed.
func (l *Lab) Window(lane string) Tab {
	l.t.Helper()
	tb := Tab{lab: l, Lane: lane}
	for line := range strings.Lines(tb.tmux("list-panes", "-a", "-F", "#{pane_id} #{window_name}")) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == lane {
			tb.name = id
		}
	}
	if tb.name == "" {
		l.t.Fatalf("no window is named %s", lane)
	}
	return tb.showIfFailed()
}

// PassDialogs answers a host's first-run dialogs as a user would.
func (tb Tab) PassDialogs() Tab {
	tb.lab.t.Helper()
	atPrompt := 0
	tb.lab.within(90*time.Second, tb.Lane+" is at its prompt", func() bool {
		time.Sleep(500 * time.Millisecond)
		screen := tb.Screen()
		if _, rest, restarted := strings.Cut(screen, "is restarting"); restarted { // Gemini CLI leaves its dialog on the screen
			screen = rest
		}
		switch {
		case declining.MatchString(screen):
			tb.Press("Down")
		case dialog.MatchString(screen):
			tb.Press("Enter")
		case prompt.MatchString(screen):
			atPrompt++ // a dialog can still come up over it
			return atPrompt > 2
		}
		atPrompt = 0
		return false
	})
	return tb
}

func (tb Tab) tmux(args ...string) string {
	tb.lab.t.Helper()
	return Run(tb.lab.t, tb.lab.Project, append([]string{"tmux", "-f", "/dev/null", "start-server", ";"}, args...)...)
}

// Screen returns what the terminal shows.
func (tb Tab) Screen() string { return tb.tmux("capture-pane", "-p", "-t", tb.name) }

// Shows waits until the terminal shows some words.
func (tb Tab) Shows(words string) {
	tb.lab.t.Helper()
	tb.lab.within(patience, tb.Lane+" shows "+words, func() bool { return strings.Contains(tb.Screen(), words) })
}

// Ask returns one of tmux's values for the terminal, such as pane_pid.
func (tb Tab) Ask(name string) string { return tb.tmux("display", "-p", "-t", tb.name, "#{"+name+"}") }

// Press presses a key, by tmux's name for it.
func (tb Tab) Press(key string) { tb.tmux("send-keys", "-t", tb.name, key) }

// Type types text, and leaves it as a draft.
func (tb Tab) Type(text string) { tb.tmux("send-keys", "-t", tb.name, "-l", text) }

// Say gives a prompt or a command.
func (tb Tab) Say(text string) {
	tb.Type(text)
	time.Sleep(700 * time.Millisecond) // or Enter is taken for part of a paste
	tb.Press("Enter")
}

// Close hangs the terminal up, as closing its tab does.
func (tb Tab) Close() { tb.tmux("respawn-pane", "-k", "-t", tb.name, "true") }

// Requests returns those that the lane's host has made so far.
func (tb Tab) Requests() []Request { return tb.lab.Model.Seen(tb.Lane) }

// patience ends before the first reminder, which would hide a lane that went deaf.
const patience = 28 * time.Second

// Sees waits until a request brings the model some words, and returns it.
func (tb Tab) Sees(words string) (found Request) {
	tb.lab.t.Helper()
	tb.lab.within(patience, tb.Lane+"'s model sees "+words, func() bool {
		requests := tb.Requests()
		i := slices.IndexFunc(requests, func(r Request) bool { return strings.Contains(r.News(), words) })
		if i >= 0 {
			found = requests[i]
		}
		return i >= 0
	})
	return found
}

// Rests waits until the host has stopped asking the model, and returns how often it has asked.
func (tb Tab) Rests() (requests int) {
	for before := -1; before != requests; requests = len(tb.Requests()) {
		before = len(tb.Requests())
		time.Sleep(2 * time.Second)
	}
	return requests
}
