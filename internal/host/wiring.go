package host

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/npx"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// callTimeoutSeconds outlasts check_inbox's longest wait.
const callTimeoutSeconds = 660

// A Wiring is what a host must know to be a lane.
type Wiring struct {
	Program  string     // this binary
	Lane     inbox.Name // empty if each session brings its own
	Folder   inbox.Folder
	Allow    allowlist.List
	SendOnly bool
	Image    string // if set, the server runs in a container of this image
}

// NewWiring returns the wiring of a live lane with these settings.
func NewWiring(s lane.Settings) (Wiring, error) {
	program, err := programPath()
	if err == nil {
		program, err = npx.LastingPath(program)
	}
	return Wiring{Program: program, Lane: s.Name, Folder: s.Folder, Allow: s.Allow}, err
}

// programPath returns the path by which this binary was called. Behind a link on
// the PATH may stand a versioned file, which the next upgrade removes.
func programPath() (string, error) {
	self, err := os.Executable()
	called, _ := exec.LookPath(os.Args[0])
	called, _ = filepath.Abs(called)
	calledInfo, _ := os.Stat(called)
	if selfInfo, _ := os.Stat(self); os.SameFile(calledInfo, selfInfo) {
		return called, nil
	}
	return self, err
}

// A server is an entry under mcpServers, which most hosts write alike.
type server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Timeout int               `json:"timeout,omitzero"`
	Trust   bool              `json:"trust,omitzero"`

	Type       string   `json:"type,omitzero"`
	Tools      []string `json:"tools,omitzero"`           // Copilot CLI's
	AlwaysLoad bool     `json:"alwaysLoadTools,omitzero"` // Qwen Code's
	Exposure   string   `json:"exposure,omitzero"`        // pi's
	Channel    bool     `json:"channel_enabled,omitzero"` // Crush's
}

type servers map[string]server

// A settingsFile holds a server and its hooks, in the keys that several hosts share.
type settingsFile struct {
	Servers servers   `json:"mcpServers,omitempty"`
	Hooks   hookTable `json:"hooks,omitempty"`
}

// env spells out even the defaults, so that nothing is inherited from the
// shell or from an older entry.
func (w Wiring) env() map[string]string {
	env := map[string]string{lane.EnvDir: string(w.Folder), lane.EnvInject: "1"}
	if w.Lane != "" {
		env[lane.EnvName] = string(w.Lane)
	}
	if w.SendOnly {
		env[lane.EnvInject] = "0"
	} else if w.Lane != "" || w.Allow.Given() {
		env[lane.EnvAllow] = strings.Join(w.Allow, ",") // with no list, not "*": that would release what was blocked
	}
	return env
}

// inherited lists the variables that each session must bring.
func (w Wiring) inherited() (names []string) {
	for _, name := range []string{lane.EnvName, lane.EnvAllow} {
		if _, set := w.env()[name]; !set && !w.SendOnly {
			names = append(names, name)
		}
	}
	return names
}

func (w Wiring) server() server {
	if w.Image != "" {
		return server{Command: "docker", Args: w.dockerArgs(), Env: map[string]string{}}
	}
	return server{Command: w.Program, Env: w.env()}
}

// serverExpanding is for a host that hands a variable on only if the entry
// refers to it, in the form that reference gives for its name.
func (w Wiring) serverExpanding(reference string) server {
	s := w.server()
	for _, name := range w.inherited() {
		s.Env[name] = fmt.Sprintf(reference, name)
	}
	return s
}

// hooked reports whether the host gets hooks, which need the binary installed.
func (w Wiring) hooked() bool { return !w.SendOnly && w.Image == "" }

// hookArgs name the lane and folder, because hooks do not see the server's env.
func (w Wiring) hookArgs(h Host) []string {
	args := []string{"hook", "--host=" + h.name}
	if w.Lane != "" {
		args = append(args, "--lane="+string(w.Lane))
	}
	if w.Folder != "" {
		args = append(args, "--dir="+string(w.Folder))
	}
	return args
}

// hookLine is the hook's command for a host that runs it through a shell.
func (w Wiring) hookLine(h Host) string {
	words := append([]string{w.Program}, w.hookArgs(h)...)
	if runtime.GOOS == "windows" {
		return powerShellLine(words)
	}
	return sanitize.Command(words...)
}

// powerShellLine is for Windows, where the hosts run their hooks in PowerShell.
func powerShellLine(words []string) string {
	// It takes the curly quotes for straight ones too.
	doubled := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
	var line strings.Builder
	line.WriteString("&")
	for _, word := range words {
		line.WriteString(" '" + doubled.Replace(word) + "'")
	}
	return line.String()
}

// A handler is one hook, in the shape that Claude Code began and others follow.
type handler struct {
	Type        string   `json:"type"`
	Command     string   `json:"command"`
	Args        []string `json:"args,omitempty"`
	Shell       string   `json:"shell,omitzero"`
	AsyncRewake bool     `json:"asyncRewake,omitzero"`
}

type handlerGroup struct {
	Matcher string    `json:"matcher,omitzero"`
	Hooks   []handler `json:"hooks"`
}

// A hookTable gives each event its handlers.
type hookTable map[string][]handlerGroup

func (t hookTable) add(k hook, h handler) {
	t[k.event] = append(t[k.event], handlerGroup{k.matcher, []handler{h}})
}

// everyHook sets one handler on each of the host's events, if it gets hooks.
func everyHook(h Host, w Wiring, with handler) hookTable {
	table := hookTable{}
	if w.hooked() {
		for _, hook := range h.hooks {
			table.add(hook, with)
		}
	}
	return table
}

func compactJSON(value any, options ...json.Options) (string, error) {
	data, err := json.Marshal(value, append(options, json.Deterministic(true))...)
	return string(data), err
}

func indentedJSON(value any) (string, error) { return compactJSON(value, jsontext.WithIndent("  ")) }
