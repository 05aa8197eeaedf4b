package others

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

// OpenCode and its fork Kilo take the server, and a plugin for their terminal, from variables.
var (
	opencode = host.Host{
		Name: "opencode", Aliases: []string{"opencode-ai", "@opencode/cli", "opencode2"}, Client: "opencode", ShellVariable: "OPENCODE",
		Commands: strings.Fields("upgrade update uninstall debug auth mcp plugin models stats session service reload pair"),
		Limits: func(c host.Client) host.Limits {
			return host.Limits{Result: host.LargeResult, CancelsResults: isOpenCode1(c.Version)}
		},
		Config: opencodeConfig, Launch: opencodeLaunch, Connect: connect, NeedsRun: true,
	}
	kilo = host.Host{
		Name: "kilo", Aliases: []string{"@kilocode/cli", "kilocode"}, Client: "kilo",
		Limits: func(host.Client) host.Limits { return host.Limits{Result: host.LargeResult, CancelsResults: true} },
		Config: opencodeConfig, Launch: opencode1Launch, Connect: connect, NeedsRun: true,
	}
)

func isOpenCode1(version string) bool {
	major, _, _ := strings.Cut(strings.TrimLeft(version, "abcdefghijklmnopqrstuvwxyz "), ".")
	return major == "0" || major == "1"
}

// An opencodeServer has its timeout as a number in version 1, and as an object in 2.
type opencodeServer[Timeout any] struct {
	Type        string            `json:"type"`
	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment"`
	Timeout     Timeout           `json:"timeout"`
	Enabled     bool              `json:"enabled,omitzero"`
	CodeMode    *bool             `json:"codemode,omitzero"`
}

func newOpencodeServer[Timeout any](w host.Wiring, timeout Timeout) opencodeServer[Timeout] {
	s := w.ServerExpanding("{env:%s}")
	return opencodeServer[Timeout]{Type: "local", Command: append([]string{s.Command}, s.Args...), Environment: s.Env, Timeout: timeout}
}

type opencode1File struct {
	Servers map[string]opencodeServer[int] `json:"mcp"`
	opencode1Rules
	Agents map[string]opencode1Rules `json:"agent,omitempty"`
}

type opencode1Rules struct {
	Permission map[string]string `json:"permission"`
}

func opencode1Settings(h host.Host, w host.Wiring) opencode1File {
	s := newOpencodeServer(w, host.CallTimeoutSeconds*1000)
	s.Enabled = true
	rules := opencode1Rules{map[string]string{agent.ServerKey + "_*": "allow"}}
	file := opencode1File{Servers: map[string]opencodeServer[int]{agent.ServerKey: s}, opencode1Rules: rules}
	if h.Name == "kilo" { // whose read-only agents would ask each time
		file.Agents = map[string]opencode1Rules{"plan": rules, "ask": rules}
	}
	return file
}

type opencode2Timeout struct {
	Execution int `json:"execution"`
}

type opencode2Rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

type opencode2File struct {
	MCP struct {
		Servers map[string]opencodeServer[opencode2Timeout] `json:"servers"`
	} `json:"mcp"`
	Permissions []opencode2Rule `json:"permissions"`
}

func opencode2Settings(w host.Wiring) (file opencode2File) {
	s := newOpencodeServer(w, opencode2Timeout{host.CallTimeoutSeconds * 1000})
	s.CodeMode = new(false) // or else the tools are not offered to the model
	file.MCP.Servers = map[string]opencodeServer[opencode2Timeout]{agent.ServerKey: s}
	file.Permissions = []opencode2Rule{{agent.ServerKey + "_*", "*", "allow"}}
	return file
}

func opencodeConfig(h host.Host, w host.Wiring) (text, where string) {
	return host.IndentedJSON(opencode1Settings(h, w)), "Put this in " + h.Name + ".json."
}

func opencodeLaunch(h host.Host, w host.Wiring, c *host.Command) {
	version, err := c.With("--version").Output()
	lines := strings.Split(strings.TrimSpace(string(version)), "\n") // a wrapper may speak first
	switch {
	case err != nil:
		c.Fail(fmt.Errorf("OpenCode does not tell its version (%w), and 1 and 2 are wired differently; see that it runs with --version", err))
	case isOpenCode1(lines[len(lines)-1]):
		opencode1Launch(h, w, c)
	default:
		opencode2Launch(h, w, c)
	}
}

func opencode1Launch(h host.Host, w host.Wiring, c *host.Command) {
	prefix := strings.ToUpper(h.Name)
	addResumeAndRole(c, prefix, "export")
	c.AddToVariable(prefix+"_CONFIG_CONTENT", opencode1Settings(h, w))
	theirs, plugin := c.Getenv(prefix+"_TUI_CONFIG"), filepath.Join(addPlugins(c, h, w, pluginSettings{}), "opencode.js")
	c.AddToFile(prefix+"_TUI_CONFIG", theirs, map[string][]string{"plugin": {plugin}}, keepPaths(theirs))
}

func opencode2Launch(h host.Host, w host.Wiring, c *host.Command) {
	switch {
	case c.Has("--server"):
		c.Notef("with --server, OpenCode runs on that server's settings, and so without this lane's tools")
	case !c.Has("--standalone"): // without it, all launches share the first one's settings
		c.Append("--standalone")
	}
	addResumeAndRole(c, "OPENCODE", "session", "export", "--standalone")
	c.AddToVariable("OPENCODE_CONFIG_CONTENT", opencode2Settings(w))

	// A list in the variable replaces that of the user's file, so it repeats their plugins.
	const variable = "OPENCODE_CLI_CONFIG_CONTENT"
	type settings struct {
		Plugins []jsontext.Value `json:"plugins"`
	}
	ours := settings{[]jsontext.Value{jsontext.Value(host.JSON(filepath.Join(addPlugins(c, h, w, pluginSettings{}), "opencode2")))}}
	if !strings.Contains(c.Getenv(variable), `"plugins"`) {
		home, _ := os.UserHomeDir()
		configs := cmp.Or(c.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		path := filepath.Join(cmp.Or(c.Getenv("OPENCODE_CONFIG_DIR"), filepath.Join(configs, "opencode")), "cli.json")
		both, err := host.WithUsersFile(path, ours, keepPaths(path))
		c.Fail(err)
		if all, ok := host.Decode[settings]([]byte(both)); ok {
			ours = all
		}
	}
	c.AddToVariable(variable, ours)
}

// addResumeAndRole takes the start of the host's variables, and its command that fails for a conversation that is gone.
func addResumeAndRole(c *host.Command, prefix string, export ...string) {
	has := func(id string) bool { return c.With(append(export, id)...).Run() == nil }
	if id := c.Resumes(host.Resume{Last: "-c --continue", Chosen: "-s --session", InPlace: true, Has: has}); id != "" {
		c.Append("--session", id)
	}
	role := c.Role()
	if prefix == "KILO" { // which would put a variable or a file in their place, and knows no escape
		role = strings.NewReplacer("{env:", "{\u2060env:", "{file:", "{\u2060file:").Replace(role)
	}
	if role != "" {
		c.AddToVariable(prefix+"_CONFIG_CONTENT", map[string][]string{"instructions": {c.Keep("role.md", role)}})
	}
}

// keepPaths spells out the paths in a file that are relative to it, as its copy is elsewhere.
func keepPaths(file string) func([]byte) []byte {
	dir, _ := filepath.Abs(filepath.Dir(file))
	quoted := host.JSON(dir + "/")
	start := strings.ReplaceAll(quoted[1:len(quoted)-1], "$", "$$")
	return func(text []byte) []byte {
		return regexp.MustCompile(`("|\{file:)(\.\.?/)`).ReplaceAll(text, []byte("${1}"+start+"${2}"))
	}
}
