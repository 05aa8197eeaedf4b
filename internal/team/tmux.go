package team

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/launch"
	"sidedoor/sanitize"
)

// A Session is the tmux session of a folder's lanes, on the person's usual server.
// It need not exist. Only it and its panes get any option.
type Session struct {
	name   string // unless the person has renamed it
	folder inbox.Folder
	id     string // of the folder
}

// SessionOf names a folder's session after its project.
func SessionOf(folder inbox.Folder) Session {
	path, err := filepath.EvalSymlinks(string(folder))
	if err != nil {
		path = string(folder)
	}
	project, _, _ := strings.Cut(path, filepath.FromSlash("/.git/"))
	name, id := regexp.MustCompile(`[^\w-]+`).ReplaceAllString(filepath.Base(project), "_"), inbox.DerivedID(path)
	return Session{fmt.Sprintf("%.20s-%.6s", strings.TrimLeft(name, "-"), id), folder, id}
}

// HasTmux reports whether tmux is installed.
func HasTmux() bool {
	_, err := exec.LookPath("tmux")
	return err == nil
}

// A script is commands for tmux. They go by stdin, as they hold the environment's secrets.
type script struct{ strings.Builder }

// add spells nearly each byte as a number, so that none means anything to tmux's parser.
func (s *script) add(words ...string) {
	for _, word := range words {
		s.WriteByte('"')
		for _, b := range []byte(word) {
			if 'a' <= b && b <= 'z' || b == '-' {
				s.WriteByte(b)
			} else {
				fmt.Fprintf(s, `\%03o`, b)
			}
		}
		s.WriteString(`" `)
	}
	s.WriteByte('\n')
}

func (s *script) run() error {
	_, err := tmux(s.String(), "start-server", ";", "source-file", "-")
	return err
}

func tmux(stdin string, args ...string) (string, error) {
	cmd := exec.Command("tmux", append([]string{"-u"}, args...)...)
	cmd.Env, cmd.Stdin = launch.PersonsEnv(), strings.NewReader(stdin) // a new server keeps it
	out, err := cmd.CombinedOutput()
	if err != nil || strings.HasPrefix(string(out), "error creating ") { // with no socket, it still exits 0
		return "", fmt.Errorf("tmux fails: %s; see that 'tmux new' works here, with version 3.2 or later", cmp.Or(strings.TrimSpace(string(out)), fmt.Sprint(err)))
	}
	return string(out), nil
}

// A pane is one that up has started a lane in.
type pane struct {
	id     string
	pid    int
	dead   bool
	atHome bool // in the team's session
}

func (p pane) runs() bool { return p.pid > 1 && !p.dead }

// panes returns those of the lanes, wherever the person has moved them, and the
// session as tmux knows it now, which is zero if there is none.
func (s Session) panes() (panes map[inbox.Name]pane, home struct{ id, name string }) {
	panes = map[inbox.Name]pane{}
	// It fails if there is no server, and anything else shows at the next command.
	out, _ := tmux("", "list-panes", "-a", "-F", "#{pane_id},#{pane_pid},#{pane_dead},#{@sidedoor},#{@sidedoor_folder},#{session_id},#{session_name}")
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ",", 7)
		if len(fields) < 7 {
			continue
		}
		atHome := fields[4] == s.id || fields[6] == s.name
		if atHome {
			home.id, home.name = "$"+strings.TrimLeft(fields[5], `\$`), fields[6]
		}
		if escaped, ours := strings.CutPrefix(fields[3], s.id); ours {
			lane, _ := url.QueryUnescape(escaped)
			pid, _ := strconv.Atoi(fields[1])
			// A window is listed once for each session that shows it.
			panes[inbox.Name(lane)] = pane{fields[0], pid, fields[2] == "1", atHome || panes[inbox.Name(lane)].atHome}
		}
	}
	return panes, home
}

// AttachCommand returns the command that shows the session, or "" if there is none.
func (s Session) AttachCommand() string {
	if _, home := s.panes(); home.id != "" {
		return sanitize.Command("tmux", "attach", "-t", home.name)
	}
	return ""
}

// open adds the commands that make the session, with a spare pane.
func (s Session) open(to *script, countAlerts string) {
	to.add("new-session", "-d", "-s", s.name, "-x", "160", "-y", "48", "sleep", "60")
	// tmux expands an option's value no further, so any path is safe in one.
	for _, option := range [][2]string{
		{"destroy-unattached", "off"}, {"@sidedoor_folder", s.id}, {"status-left-length", "32"}, {"status-interval", "2"},
		{"@sidedoor_alerts", countAlerts}, {"status-right", "alerts: #(#{@sidedoor_alerts}) "},
		{"after-new-window", ""}, // a hook that splits it would have start mark the wrong pane
	} {
		to.add("set-option", "-t", "="+s.name+":", option[0], option[1])
	}
}

// shareEnv gives the lanes this process's environment, where tmux would give them its server's.
func shareEnv(to *script, target string) {
	servers, _ := tmux("", "show-environment", "-g", ";", "show-environment", "-t", target)
	if servers == "" {
		servers, _ = tmux("", "show-environment", "-g")
	}
	for _, name := range regexp.MustCompile(`(?m)^\w+=`).FindAllString(servers, -1) {
		to.add("set-environment", "-r", "-t", target, strings.TrimSuffix(name, "="))
	}
	for _, entry := range launch.PersonsEnv() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			to.add("set-environment", "-t", target, "--", name, value)
		}
	}
}

// start adds the commands that run a lane in a pane or, given none, in a new window.
func (s Session) start(to *script, target, pane string, lane inbox.Name, command []string) {
	if pane == "" {
		pane = target + "{end}"
		to.add(slices.Concat([]string{"new-window", "-d", "-a", "-t", pane, "-c", "#{@sidedoor_dir}", "--"}, command)...)
	} else {
		to.add(slices.Concat([]string{"respawn-pane", "-k", "-t", pane, "-c", "#{@sidedoor_dir}", "--"}, command)...)
	}
	for _, option := range [][2]string{{"remain-on-exit", "on"}, {"allow-rename", "off"}, {"@sidedoor", s.id + url.QueryEscape(string(lane))}, {"@sidedoor_lane", string(lane)}} {
		to.add("set-option", "-p", "-t", pane, option[0], option[1])
	}
	to.add("rename-window", "-t", pane, "#{@sidedoor_lane}")
}

// exit returns the code or the signal with which a dead pane's program has ended.
// tmux can miss a child's end until another ends, so it is given one.
func (p pane) exit() (code string) {
	within(time.Second, func() bool {
		out, _ := tmux("", "run-shell", "true", ";", "display-message", "-p", "-t", p.id, "#{?pane_dead_signal,signal #{pane_dead_signal},#{pane_dead_status}}")
		code = strings.TrimSpace(out)
		return code != ""
	})
	return cmp.Or(code, "a signal") // tmux 3.2 names none
}

// lastWords returns the last lines that a pane's program has written.
func (p pane) lastWords() []string {
	out, _ := tmux("", "capture-pane", "-p", "-J", "-S", "-50", "-t", p.id)
	lines := slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "Pane is dead")
	})
	return lines[max(0, len(lines)-3):]
}

// Attach shows the session on this terminal, at a lane's window, until the person detaches.
func (s Session) Attach(lane inbox.Name) error {
	panes, home := s.panes()
	if home.id == "" {
		return nil
	}
	verb := "attach-session"
	if os.Getenv("TMUX") != "" {
		verb = "switch-client"
	}
	cmd := exec.Command("tmux", verb, "-t", cmp.Or(panes[lane].id, home.id))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the lanes run, but tmux cannot show them here (%w); run this in a terminal: %s", err, s.AttachCommand())
	}
	return nil
}
