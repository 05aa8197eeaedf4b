package others

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// envQwenInput names the file from which Qwen Code takes prompts. A line in it can
// also approve a tool call, so it is the user's alone, and not in the lanes' folder.
const envQwenInput = "SIDEDOOR_QWEN_INPUT"

// envQwenOutput names the file to which it writes its events. Only those tell of an answer to a dialog.
const envQwenOutput = "SIDEDOOR_QWEN_OUTPUT"

// Qwen Code reports by hooks, and its server wakes it through the input file.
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
		return qwenFiles{reported{agent: a, unheard: notRun}, os.Getenv(envQwenInput), os.Getenv(envQwenOutput)}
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
	var output string
	if !c.Has("--json-file", "--json-fd") { // it takes only one
		output = c.Keep("qwen-output", "")
		c.Prepend("--json-file=" + output)
	}
	c.Setenv(envQwenOutput, output) // for the hooks
	s := w.Server()
	s.Env[envQwenInput], s.Env[envQwenOutput] = input, output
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
		if e.Subagent != "" || os.Getenv(envQwenOutput) == "" { // nothing will tell of the answer
			return is(agent.Unsure)
		}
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

// A qwenFiles wakes an idle Qwen Code. In a turn, the hooks announce.
type qwenFiles struct {
	reported
	input, output string
}

// dialogEvent matches the opening of a dialog, or the answer to one.
var dialogEvent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\{"type":"control_(request|response)".*?"request_id":"([\w-]+)"`)
})

// Look tells when the dialogs have been answered, as the next hook comes only once the tool has ended.
func (q qwenFiles) Look(s agent.State) []agent.Event {
	events := q.reported.Look(s)
	if s.Own() == store.NeedsYou {
		if shows := q.shows(); shows != cmp.Or(s.Shown, s.Own()) {
			events = append(events, agent.Event{Kind: agent.Showing, Activity: shows})
		}
	} else if !s.InTurn() && len(host.TailOf(q.output, 1)) > 0 {
		_ = os.Truncate(q.output, 0) // or else it keeps a copy of the whole conversation
	}
	return events
}

func (q qwenFiles) shows() store.Activity {
	isOpen := map[string]bool{}
	// Where the file was emptied, it now has a hole.
	for _, event := range dialogEvent().FindAllSubmatch(bytes.TrimLeft(host.TailOf(q.output, 1<<20), "\x00"), -1) {
		isOpen[string(event[2])] = string(event[1]) == "request"
	}
	if len(isOpen) == 0 || slices.Contains(slices.Collect(maps.Values(isOpen)), true) {
		return store.NeedsYou
	}
	return store.Busy
}

func (q qwenFiles) Route(s agent.State) (agent.Route, bool) {
	return agent.Route{Patience: wakeTime, Silence: agent.Trouble{Why: "Qwen Code begins no turn for a line in its input file", Remedy: store.Relaunch}}, q.input != "" && s.Heard
}

func (q qwenFiles) Wake(words agent.Words) error {
	file, err := os.OpenFile(q.input, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(host.WriteLine(file, struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"submit", words.Text}), file.Close())
}
