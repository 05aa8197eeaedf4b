package host

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// OpenCode and its fork Kilo take the server, and a plugin for their terminal, from variables.
var (
	opencode = Host{
		name: "opencode", aliases: []string{"opencode-ai", "@opencode/cli", "opencode2"}, client: "opencode", shellVariable: "OPENCODE",
		commands: strings.Fields("upgrade update uninstall debug auth mcp plugin models stats session service reload pair"),
		limits: func(c Client) Limits {
			return Limits{Result: largeResult, CancelsResults: isOpenCode1(c.Version)}
		},
		config: opencodeConfig, launch: opencodeLaunch, connect: reportedConnect, needsRun: true,
	}
	kilo = Host{
		name: "kilo", aliases: []string{"@kilocode/cli", "kilocode"}, client: "kilo",
		limits: func(Client) Limits { return Limits{Result: largeResult, CancelsResults: true} },
		config: opencodeConfig, launch: opencode1Launch, connect: reportedConnect, needsRun: true,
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

func newOpencodeServer[Timeout any](w Wiring, timeout Timeout) opencodeServer[Timeout] {
	s := w.serverExpanding("{env:%s}")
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

func opencode1Settings(h Host, w Wiring) opencode1File {
	s := newOpencodeServer(w, callTimeoutSeconds*1000)
	s.Enabled = true
	rules := opencode1Rules{map[string]string{ServerKey + "_*": "allow"}}
	file := opencode1File{Servers: map[string]opencodeServer[int]{ServerKey: s}, opencode1Rules: rules}
	if h.name == "kilo" { // whose read-only agents would ask each time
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

func opencode2Settings(w Wiring) (file opencode2File) {
	s := newOpencodeServer(w, opencode2Timeout{callTimeoutSeconds * 1000})
	s.CodeMode = new(false) // or else the tools are not offered to the model
	file.MCP.Servers = map[string]opencodeServer[opencode2Timeout]{ServerKey: s}
	file.Permissions = []opencode2Rule{{ServerKey + "_*", "*", "allow"}}
	return file
}

func opencodeConfig(h Host, w Wiring) (text, where string, err error) {
	text, err = indentedJSON(opencode1Settings(h, w))
	return text, "Put this in " + h.name + ".json.", err
}

func opencodeLaunch(h Host, w Wiring, l *Launch) error {
	version, err := l.command("--version").Output()
	if err != nil {
		return fmt.Errorf("OpenCode does not tell its version (%w), and 1 and 2 are wired differently; see that it runs with --version", err)
	}
	lines := strings.Split(strings.TrimSpace(string(version)), "\n") // a wrapper may speak first
	if isOpenCode1(lines[len(lines)-1]) {
		return opencode1Launch(h, w, l)
	}
	dir, err := l.addPlugins(h, w, nil)
	if err != nil {
		return err
	}
	switch {
	case l.has("--server"):
		l.notes = append(l.notes, "with --server, OpenCode runs on that server's settings, and so without this lane's tools")
	case !l.has("--standalone"): // without it, all launches share the first one's settings
		l.args = slices.Insert(l.args, len(l.options()), "--standalone")
	}
	return cmp.Or(l.addToVariable("OPENCODE_CONFIG_CONTENT", opencode2Settings(w)), addOpenCode2Plugin(l, filepath.Join(dir, "opencode2")))
}

// addOpenCode2Plugin repeats the plugins of the user's file, since a list in the variable replaces that.
func addOpenCode2Plugin(l *Launch, plugin string) error {
	const variable = "OPENCODE_CLI_CONFIG_CONTENT"
	type settings struct {
		Plugins []jsontext.Value `json:"plugins"`
	}
	quoted, _ := compactJSON(plugin)
	ours := settings{[]jsontext.Value{jsontext.Value(quoted)}}
	if !strings.Contains(l.getenv(variable), `"plugins"`) {
		home, _ := os.UserHomeDir()
		configs := cmp.Or(l.getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		path := filepath.Join(cmp.Or(l.getenv("OPENCODE_CONFIG_DIR"), filepath.Join(configs, "opencode")), "cli.json")
		both, err := withUsersFile(path, ours, keepPaths(path))
		if err != nil {
			return err
		}
		if all, ok := decode[settings]([]byte(both)); ok {
			ours = all
		}
	}
	return l.addToVariable(variable, ours)
}

func opencode1Launch(h Host, w Wiring, l *Launch) error {
	dir, err := l.addPlugins(h, w, nil)
	if err != nil {
		return err
	}
	prefix := strings.ToUpper(h.name)
	theirs := l.getenv(prefix + "_TUI_CONFIG")
	return cmp.Or(l.addToVariable(prefix+"_CONFIG_CONTENT", opencode1Settings(h, w)),
		l.addToFile(prefix+"_TUI_CONFIG", theirs, map[string][]string{"plugin": {filepath.Join(dir, "opencode.js")}}, keepPaths(theirs)))
}

// keepPaths spells out the paths in a file that are relative to it, as its copy is elsewhere.
func keepPaths(file string) func([]byte) []byte {
	dir, _ := filepath.Abs(filepath.Dir(file))
	quoted, _ := compactJSON(dir + "/")
	start := strings.ReplaceAll(quoted[1:len(quoted)-1], "$", "$$")
	return func(text []byte) []byte {
		return regexp.MustCompile(`("|\{file:)(\.\.?/)`).ReplaceAll(text, []byte("${1}"+start+"${2}"))
	}
}
