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
	"unicode/utf8"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/agent"
	"sidedoor/internal/npx"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// CallTimeoutSeconds outlasts check_inbox's longest wait.
const CallTimeoutSeconds = 660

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

// Check refuses a path that a host's settings cannot spell, as they would lead elsewhere.
func (w Wiring) Check() error {
	for _, path := range []string{w.Program, string(w.Folder)} {
		if !utf8.ValidString(path) {
			return fmt.Errorf("a host's settings cannot name %q, which is not UTF-8; rename it", path)
		}
	}
	return nil
}

// A Server is an entry under mcpServers, which most hosts write alike.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Timeout int               `json:"timeout,omitzero"`
	Trust   bool              `json:"trust,omitzero"`

	Type       string   `json:"type,omitzero"`
	Tools      []string `json:"tools,omitzero"`           // Copilot CLI's
	AlwaysLoad bool     `json:"alwaysLoadTools,omitzero"` // Qwen Code's
	Exposure   string   `json:"exposure,omitzero"`        // pi's
}

// Servers are those entries, by key.
type Servers map[string]Server

// A SettingsFile holds a server and its hooks, in the keys that several hosts share.
type SettingsFile struct {
	Servers Servers   `json:"mcpServers,omitempty"`
	Hooks   HookTable `json:"hooks,omitempty"`
}

// File returns the settings that hold this server alone.
func (s Server) File() SettingsFile { return SettingsFile{Servers: Servers{agent.ServerKey: s}} }

// Env spells out even the defaults, so that nothing is inherited from the
// shell or from an older entry.
func (w Wiring) Env() map[string]string {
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

// Inherited lists the variables that each session must bring.
func (w Wiring) Inherited() (names []string) {
	for _, name := range []string{lane.EnvName, lane.EnvAllow} {
		if _, set := w.Env()[name]; !set && !w.SendOnly {
			names = append(names, name)
		}
	}
	return names
}

// Server returns the lane's entry.
func (w Wiring) Server() Server {
	if w.Image != "" {
		return Server{Command: "docker", Args: w.dockerArgs(), Env: map[string]string{}}
	}
	return Server{Command: w.Program, Env: w.Env()}
}

// ServerExpanding is for a host that hands a variable on only if the entry
// refers to it, in the form that reference gives for its name.
func (w Wiring) ServerExpanding(reference string) Server {
	s := w.Server()
	for _, name := range w.Inherited() {
		s.Env[name] = fmt.Sprintf(reference, name)
	}
	return s
}

// Hooked reports whether the host gets hooks, which need the binary installed.
func (w Wiring) Hooked() bool { return !w.SendOnly && w.Image == "" }

// HookArgs name the lane and folder, because hooks do not see the server's env.
func (w Wiring) HookArgs(h Host) []string {
	args := []string{"hook", "--host=" + h.Name}
	if w.Lane != "" {
		args = append(args, "--lane="+string(w.Lane))
	}
	if w.Folder != "" {
		args = append(args, "--dir="+string(w.Folder))
	}
	return args
}

// HookLine is the hook's command for a host that runs it through a shell.
func (w Wiring) HookLine(h Host) string {
	words := append([]string{w.Program}, w.HookArgs(h)...)
	if runtime.GOOS == "windows" {
		return powerShellLine(words)
	}
	return sanitize.Command(words...)
}

// powerShellLine is for Windows, where the hosts run their hooks in PowerShell.
func powerShellLine(words []string) string {
	// It takes the curly quotes for straight ones too.
	doubled := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
	line := []string{"&"}
	for _, word := range words {
		line = append(line, "'"+doubled.Replace(word)+"'")
	}
	return strings.Join(line, " ")
}

// A Handler is one hook, in the shape that Claude Code began and others follow.
type Handler struct {
	Type        string   `json:"type"`
	Command     string   `json:"command"`
	Args        []string `json:"args,omitempty"`
	Shell       string   `json:"shell,omitzero"`
	AsyncRewake bool     `json:"asyncRewake,omitzero"`
}

type handlerGroup struct {
	Matcher string    `json:"matcher,omitzero"`
	Hooks   []Handler `json:"hooks"`
}

// A HookTable gives each event its handlers.
type HookTable map[string][]handlerGroup

// Add gives an event one more handler.
func (t HookTable) Add(k Hook, h Handler) {
	t[k.Event] = append(t[k.Event], handlerGroup{k.Matcher, []Handler{h}})
}

// EveryHook sets one handler on each of the host's events, if it gets hooks.
func EveryHook(h Host, w Wiring, with Handler) HookTable {
	table := HookTable{}
	if w.Hooked() {
		for _, hook := range h.Hooks {
			table.Add(hook, with)
		}
	}
	return table
}

// JSON returns one of this program's own values on one line, the same each time. Only
// text that is not UTF-8 could make that fail, and Wiring.Check keeps such paths out.
func JSON(value any, options ...json.Options) string {
	data, _ := json.Marshal(value, append(options, json.Deterministic(true), sanitize.Lenient)...)
	return string(data)
}

// IndentedJSON is JSON for people to read.
func IndentedJSON(value any) string { return JSON(value, jsontext.WithIndent("  ")) }
