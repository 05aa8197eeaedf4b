// Package claude is the adapter for Claude Code. That is woken by a post to its
// inbox socket. Hooks give the receipt for a post, announce mail in a turn, and
// wake it where posts do not arrive.
package claude

import (
	"path/filepath"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

// Host describes Claude Code.
var Host = host.Host{
	Name: "claude", Aliases: []string{"@anthropic-ai/claude-code"}, Client: "claude-code", Limits: host.Large,
	Hooks: []host.Hook{
		{Event: "SessionStart", Moment: host.Start, Say: host.AsContext, Watches: true},
		{Event: "CwdChanged", Watches: true}, // which drops the watch
		{Event: "UserPromptSubmit", Moment: host.Prompt, Say: host.AsContext, Detaches: true},
		{Event: "PreToolUse", Matcher: tools + "__" + agent.ReadTool},
		{Event: "PermissionRequest"},
		{Event: "PostToolUse", Moment: host.ToolEnd, Say: host.AsContext},
		{Event: "PostToolUseFailure", Moment: host.ToolEnd, Say: host.AsContext},
		{Event: "Stop", Moment: host.Stop, Say: host.AsContext},
		{Event: "StopFailure"},
	},
	Config: config, Launch: launch, Hear: hear, Rewake: rewake, Connect: connect,
	Instance: func() string { return inheritedSocket().instance() },
}

const tools = "mcp__" + agent.ServerKey

// The agent view moves a conversation to a process of its own, under a new id. Its
// window then has no say in which of several servers gets the lane.
const (
	envNoAgentView = "CLAUDE_CODE_DISABLE_AGENT_VIEW"
	noAgentView    = "Claude Code's agent view (←) is turned off, as mail cannot follow a conversation there"
)

type settingsFile struct {
	Servers     host.Servers      `json:"mcpServers,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Permissions struct {
		Allow []string `json:"allow"`
	} `json:"permissions,omitzero"`
	Hooks host.HookTable `json:"hooks,omitempty"`
}

func settings(h host.Host, w host.Wiring) settingsFile {
	// With args, no shell comes between Claude Code and the paths.
	file := settingsFile{Hooks: host.EveryHook(h, w, host.Handler{Type: "command", Command: w.Program, Args: w.HookArgs(h)})}
	file.Permissions.Allow = []string{tools}
	wake := func(flags ...string) host.Handler {
		return host.Handler{Type: "command", Command: w.Program, Args: append(w.HookArgs(h), flags...), AsyncRewake: true}
	}
	file.Hooks.Add(host.Hook{Event: "SessionStart"}, wake("--wake", "--after-server")) // for mail that is already waiting
	file.Hooks.Add(host.Hook{Event: "FileChanged"}, wake("--wake"))
	return file
}

func config(h host.Host, w host.Wiring) (text, where string) {
	var file settingsFile
	where = `Put this in .mcp.json. To use the tools without a prompt, allow "` + tools + `".`
	if w.Hooked() {
		file, where = settings(h, w), `Put "mcpServers" in .mcp.json, and the rest in .claude/settings.local.json.`+"\nWith that, "+noAgentView+"."
		file.Env = map[string]string{envNoAgentView: "1"}
	}
	file.Servers = host.Servers{agent.ServerKey: w.Server()}
	return host.IndentedJSON(file), where
}

func launch(h host.Host, w host.Wiring, c *host.Command) {
	if c.Getenv(envNoAgentView) == "" {
		c.Setenv(envNoAgentView, "1")
		if !c.Has("-p", "--print") {
			c.Notef(noAgentView)
		}
	}
	noteObstacles(h, w, c)
	if id := c.Resumes(host.Resume{Last: "-c --continue", Chosen: "-r --resume --session-id --from-pr --teleport"}); id != "" {
		c.Prepend("--resume="+id, "--system-prompt-snapshot=off") // or else it keeps the role that it began with
	}
	resetMode(c)
	c.AddRoleTo("--append-system-prompt")
	addHooks(c, settings(h, w))
	c.Prepend("--mcp-config=" + host.JSON(w.Server().File()))
}

func addHooks(c *host.Command, ours settingsFile) {
	if !c.Has("--settings") {
		c.Prepend("--settings=" + host.JSON(ours))
		return
	}
	// Only the last --settings counts, and merging the user's into ours would
	// put their secrets on a command line. A plugin's hooks add to theirs.
	c.Keep("claude/.claude-plugin/plugin.json", `{"name":"sidedoor","description":"Wakes this lane for mail"}`)
	path := c.Keep("claude/hooks/hooks.json", host.IndentedJSON(settingsFile{Hooks: ours.Hooks}))
	c.Prepend("--allowedTools="+tools, "--plugin-dir="+filepath.Dir(filepath.Dir(path)))
}
