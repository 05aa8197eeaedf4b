package others

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// envQwenInput names the file from which Qwen Code takes prompts. A line in it can
// also approve a tool call, so it is the user's alone, and not in the lanes' folder.
const envQwenInput = "SIDEDOOR_QWEN_INPUT"

// Qwen Code reports by hooks, and its server wakes it through that file.
var qwen = host.Host{
	Name: "qwen", Aliases: []string{"@qwen-code/qwen-code"}, Client: "qwen-cli-mcp-client-*", ShellVariable: envInQwen, NeedsRun: true,
	Commands: strings.Fields("auth board channel extensions hooks mcp sandbox sessions update"),
	Hooks: []host.Hook{
		{Event: "SessionStart", Moment: host.Start}, {Event: "UserPromptSubmit"}, {Event: "PreToolUse"}, {Event: "PermissionRequest"},
		{Event: "PostToolUse", Moment: host.ToolEnd, Say: host.AsContext}, {Event: "PostToolUseFailure", Moment: host.ToolEnd, Say: host.AsContext},
		{Event: "Stop"}, {Event: "StopFailure"}, {Event: "Notification"}, {Event: "SubagentStart"}, {Event: "SubagentStop"},
	},
	Config: func(_ host.Host, w host.Wiring) (text, where string) {
		return host.IndentedJSON(qwenServers(w.ServerExpanding("${%s}"))), "Put this in .qwen/settings.json."
	},
	Launch: qwenLaunch,
	Hear:   qwenHear,
	Connect: func(a *agent.Agent, _ host.Client) agent.Host {
		return qwenInput{reported{agent: a, unheard: notRun}, os.Getenv(envQwenInput)}
	},
}

const envInQwen = "QWEN_CODE"

func qwenServers(s host.Server) host.SettingsFile {
	s.Trust, s.AlwaysLoad, s.Timeout = true, true, host.CallTimeoutSeconds*1000
	return s.File()
}

func qwenLaunch(h host.Host, w host.Wiring, c *host.Command) {
	if c.Has("--input-file") {
		c.Fail(errors.New("--input-file is how Qwen Code is woken, and it takes only one; leave yours out"))
	}
	input := c.Keep("qwen-input", "")
	if id := c.Resumes(host.Resume{Last: "-c --continue", Chosen: "-r --resume --session-id", InPlace: true}); id != "" {
		c.Prepend("--resume=" + id)
	}
	c.AddRoleTo("--append-system-prompt")
	c.Prepend("--input-file=" + input)
	s := w.Server()
	s.Env[envQwenInput] = input
	ours := qwenServers(s)
	if !c.Has("--mcp-config") { // which wins over any older entry, but is taken only once
		c.Prepend("--mcp-config=" + host.JSON(ours))
		ours.Servers = nil
	}
	// With the lane left to the environment, a run inside this one adds no second set.
	with := host.Handler{Type: "command", Command: host.Wiring{Program: w.Program}.HookLine(h)}
	defaults := "/etc/qwen-code/system-defaults.json"
	switch runtime.GOOS {
	case "windows":
		defaults, with.Shell = `C:\ProgramData\qwen-code\system-defaults.json`, "powershell"
	case "darwin":
		defaults = "/Library/Application Support/QwenCode/system-defaults.json"
	}
	ours.Hooks = host.EveryHook(h, w, with)
	const envDefaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	c.AddToFile(envDefaults, cmp.Or(c.Getenv(envDefaults), defaults), ours, nil)
}

func qwenHear(_ agent.State, e host.Event) []agent.Event {
	if isNested(envInQwen) {
		return nil
	}
	who := cmp.Or(e.Subagent, e.Session)
	is := func(activity store.Activity) []agent.Event {
		return []agent.Event{{Kind: agent.Doing, Conversation: who, Activity: activity, Stopped: e.Name == "Notification"}}
	}
	switch e.Name {
	case "UserPromptSubmit":
		if e.Typed != "" {
			return append([]agent.Event{{Kind: agent.Opened, Conversation: who, Transcript: e.TranscriptPath()}, {Kind: agent.Prompted, Text: e.Typed}}, is(store.Busy)...)
		} else if strings.HasPrefix(e.Prompt, agent.Prefix) {
			return append(is(store.Busy), agent.Event{Kind: agent.Prompted, Conversation: who, Text: e.Prompt})
		}
		return is(store.Busy)
	case "PreToolUse":
		return append([]agent.Event{{Kind: agent.Calling, Conversation: who, Tool: e.Tool}}, is(store.Busy)...)
	case "SubagentStart":
		return is(store.Busy)
	case "PermissionRequest":
		return is(store.NeedsYou)
	case "Stop", "SubagentStop":
		return is(store.Idle)
	case "StopFailure":
		return is(store.Failed)
	case "Notification":
		if e.Notification == "idle_prompt" { // the only sign of Esc
			return is(store.Idle)
		}
	case "PostToolUse", "PostToolUseFailure":
		if e.Subagent != "" {
			return is(store.Busy)
		}
	}
	return e.Usual(store.Busy)
}

// A qwenInput wakes an idle Qwen Code. In a turn, the hooks announce.
type qwenInput struct {
	reported
	path string
}

func (q qwenInput) Route(s agent.State) (agent.Route, bool) {
	return agent.Route{Patience: wakeTime, Silence: agent.Trouble{Why: "Qwen Code begins no turn for a line in its input file", Remedy: store.Relaunch}}, q.path != "" && s.Heard
}

func (q qwenInput) Wake(words agent.Words) error {
	file, err := os.OpenFile(q.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(host.WriteLine(file, struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"submit", words.Text}), file.Close())
}
