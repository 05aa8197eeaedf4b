package claude

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// Claude Code sets these for --safe-mode and --bare, and takes them for those flags.
const envSafe, envBare = "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"

var bare = agent.Trouble{Why: "Claude Code runs with --bare, which leaves it no hooks and no inbox socket", Remedy: store.Setting}

func isSet(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

// A policy is what an administrator's files forbid. One that comes from a server, or
// from the system's own management, cannot be seen from here.
type policy struct {
	NoHooks      bool           `json:"disableAllHooks"`
	ManagedHooks bool           `json:"allowManagedHooksOnly"`
	OnlyPlugins  jsontext.Value `json:"strictPluginOnlyCustomization"` // true, or a list
	NoFlags      bool           `json:"disableSideloadFlags"`
	Allowed      []serverRule   `json:"allowedMcpServers"`
	Denied       []serverRule   `json:"deniedMcpServers"`
	modeSetting

	folder string
}

type serverRule struct {
	Name    string   `json:"serverName"`
	Command []string `json:"serverCommand"`
}

func loadPolicy() (p policy) {
	p.folder = cmp.Or(map[string]string{"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`}[runtime.GOOS], "/etc/claude-code")
	more, _ := filepath.Glob(filepath.Join(p.folder, "managed-settings.d", "*.json"))
	for _, path := range append([]string{filepath.Join(p.folder, "managed-settings.json")}, more...) {
		before := p
		p.Allowed, p.Denied = nil, nil
		data, _ := os.ReadFile(path)
		_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &p, sanitize.Lenient) // Claude Code tells of a broken file
		if p.Denied = append(before.Denied, p.Denied...); before.Allowed != nil {
			p.Allowed = append(before.Allowed, p.Allowed...)
		}
	}
	return p
}

func (p policy) setting(key string) string { return "the managed setting " + key + " in " + p.folder }

// dropsHooks returns what turns our hooks off, or "".
func (p policy) dropsHooks() string {
	switch {
	case p.NoHooks:
		return p.setting("disableAllHooks")
	case p.ManagedHooks:
		return p.setting("allowManagedHooksOnly")
	case string(p.OnlyPlugins) == "true" || bytes.Contains(p.OnlyPlugins, []byte(`"hooks"`)):
		return p.setting("strictPluginOnlyCustomization")
	}
	return ""
}

// dropsServer returns what keeps run's server from starting, or "".
func (p policy) dropsServer(program string) string {
	isOurs := func(r serverRule) bool {
		return r.Name == agent.ServerKey || slices.Equal(r.Command, []string{program})
	}
	exclusive := filepath.Join(p.folder, "managed-mcp.json")
	switch _, err := os.Stat(exclusive); {
	case err == nil:
		return exclusive
	case p.NoFlags:
		return p.setting("disableSideloadFlags")
	case slices.ContainsFunc(p.Denied, isOurs):
		return p.setting("deniedMcpServers")
	case p.Allowed != nil && !slices.ContainsFunc(p.Allowed, isOurs):
		return p.setting("allowedMcpServers")
	}
	return ""
}

// noteObstacles names whatever drops our wiring.
func noteObstacles(h host.Host, w host.Wiring, c *host.Command) {
	p := loadPolicy()
	cause := p.dropsServer(w.Program)
	if c.Has("--safe-mode") || isSet(c.Getenv(envSafe)) {
		cause = "--safe-mode"
	}
	switch {
	case cause != "":
		trouble := agent.Trouble{Why: cause + " keeps Claude Code from starting Sidedoor's server", Remedy: store.Setting}
		c.Notef("%s, so this lane has no tools, and nothing wakes it", trouble.Why)
		c.Run = func(func(string)) (int, error) { return runDeaf(h, c, trouble) }
	case c.Has("--bare") || isSet(c.Getenv(envBare)):
		c.Notef("%s, so nothing wakes this lane", bare.Why)
	case p.dropsHooks() != "":
		c.Notef("%s turns Sidedoor's hooks off, so mail is announced, and no ask is recalled at the end of a turn", p.dropsHooks())
	}
}

// runDeaf holds the lane in the server's place, so that senders are told why it is deaf.
// Should the server start after all, it calls releaseLaunch, and gets the lane.
func runDeaf(h host.Host, c *host.Command, trouble agent.Trouble) (code int, err error) {
	session, err := c.Hold()
	if err != nil {
		return 0, err
	}
	defer session.Leave()
	a := &agent.Agent{Lane: c.Lane, Host: h.Name, Instance: c.Getenv(host.EnvLaunch), Session: session}
	if _, err := a.Hear(agent.Event{Kind: agent.Troubled, Trouble: trouble}); err != nil {
		return 0, err
	}
	return host.Supervise(c.With(c.Args...), func(int) {
		go func() {
			for s, ours := a.Load(); !ours || s.Trouble == trouble; s, ours = a.Load() {
				time.Sleep(time.Second)
			}
			session.Leave()
		}()
	})
}

func releaseLaunch(a *agent.Agent) {
	launch := &agent.Agent{Lane: a.Lane, Host: a.Host, Instance: os.Getenv(host.EnvLaunch)}
	if _, holds := launch.Load(); holds && launch.Instance != "" {
		_, _ = launch.Hear(agent.Event{Kind: agent.Troubled}) // or else it stays a guest, and says so
	}
}
