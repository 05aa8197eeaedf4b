package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// envQwenInput names the file from which Qwen Code takes prompts. A line in it can
// also approve a tool call, so it is the user's alone, and not in the lanes' folder.
const envQwenInput = "SIDEDOOR_QWEN_INPUT"

// Qwen Code reports by hooks, and its server wakes it through that file.
var qwen = Host{
	name: "qwen", aliases: []string{"@qwen-code/qwen-code"}, client: "qwen-cli-mcp-client-*", shellVariable: "QWEN_CODE", needsRun: true,
	commands: strings.Fields("auth board channel extensions hooks mcp sandbox sessions update"),
	hooks: []hook{
		{event: "SessionStart"}, {event: "UserPromptSubmit"}, {event: "PreToolUse"}, {event: "PermissionRequest"},
		{event: "PostToolUse", say: asContext}, {event: "PostToolUseFailure", say: asContext},
		{event: "Stop"}, {event: "StopFailure"}, {event: "Notification"}, {event: "SubagentStart"}, {event: "SubagentStop"},
	},
	config: func(_ Host, w Wiring) (text, where string, err error) {
		text, err = indentedJSON(qwenServers(w.serverExpanding("${%s}")))
		return text, "Put this in .qwen/settings.json.", err
	},
	launch: qwenLaunch,
	hear:   qwenHear,
	connect: func(_ context.Context, h Host, base plain, l *lane.Lane, _ Client) Link {
		return &qwenLink{reportedLink: newReportedLink(h, base, l), notifier: notifier{visitor: h.visitor(l)}, input: os.Getenv(envQwenInput)}
	},
}

func qwenServers(s server) settingsFile {
	s.Trust, s.AlwaysLoad, s.Timeout = true, true, callTimeoutSeconds*1000
	return settingsFile{Servers: servers{ServerKey: s}}
}

func qwenLaunch(h Host, w Wiring, l *Launch) error {
	if l.has("--input-file") {
		return errors.New("--input-file is how Qwen Code is woken, and it takes only one; leave yours out")
	}
	input, err := cachePath(string(w.Folder) + "\x00" + string(w.Lane))
	if err == nil {
		err = os.WriteFile(input, nil, 0o600)
	}
	if err != nil {
		return err
	}
	l.args = append([]string{"--input-file=" + input}, l.args...)
	s := w.server()
	s.Env[envQwenInput] = input
	ours := qwenServers(s)
	if !l.has("--mcp-config") { // which wins over any older entry, but is taken only once
		config, err := compactJSON(ours)
		if err != nil {
			return err
		}
		l.args, ours.Servers = append([]string{"--mcp-config=" + config}, l.args...), nil
	}
	// With the lane left to the environment, a run inside this one adds no second set.
	with := handler{Type: "command", Command: Wiring{Program: w.Program}.hookLine(h)}
	defaults := "/etc/qwen-code/system-defaults.json"
	switch runtime.GOOS {
	case "windows":
		defaults, with.Shell = `C:\ProgramData\qwen-code\system-defaults.json`, "powershell"
	case "darwin":
		defaults = "/Library/Application Support/QwenCode/system-defaults.json"
	}
	ours.Hooks = everyHook(h, w, with)
	const envDefaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	return l.addToFile(envDefaults, cmp.Or(l.getenv(envDefaults), defaults), ours, nil)
}

// qwenReports says what a hook's event means.
func qwenReports(e Event) []report {
	who := cmp.Or(e.Subagent, e.Session)
	is := func(activity store.Activity) report {
		return report{What: doing, Conversation: who, Activity: activity}
	}
	switch e.Name {
	case "SessionStart":
		return []report{{What: onScreen, Conversation: who, New: e.Source == "clear"}}
	case "UserPromptSubmit":
		if e.Typed != "" {
			return []report{{What: onScreen, Conversation: who}, {What: prompted, Conversation: who, Text: e.Typed}, is(store.Busy)}
		}
		return []report{is(store.Busy)}
	case "PreToolUse": // which comes after any approval
		return []report{{What: calling, Conversation: who, Tool: e.Tool}, is(store.Busy)}
	case "SubagentStart":
		return []report{is(store.Busy)}
	case "PermissionRequest":
		return []report{is(store.NeedsYou)}
	case "Stop", "SubagentStop":
		return []report{is(store.Idle)}
	case "StopFailure":
		return []report{is(store.Failed)}
	case "Notification":
		if e.Notification == "idle_prompt" { // the only sign of Esc
			return []report{{What: doing, Conversation: who, Activity: store.Idle, Stopped: true}}
		}
	}
	return nil
}

func qwenHear(h Host, l *lane.Lane, e Event) (notice string, err error) {
	if os.Getenv(h.shellVariable) != "" { // a Qwen Code that the agent has started
		return "", nil
	}
	visitErr := h.visitor(l).visit(func(s *session) {
		for _, r := range qwenReports(e) {
			s.hearReport(l, r)
		}
		if e.endsTool() && e.Subagent == "" && s.InTurn {
			var unread mailbox.Unread
			unread, err = waiting(l)
			notice = s.nextNotice(l, unread)
		}
	})
	return notice, cmp.Or(err, visitErr)
}

type qwenLink struct {
	*reportedLink
	notifier notifier
	input    string
	waking   errlog.Step
}

func (q *qwenLink) Rang(kind sanitize.Kind) {
	q.reportedLink.Rang(kind)
	q.Poll()
}

// Poll wakes an idle Qwen Code. In a turn, the hooks announce.
func (q *qwenLink) Poll() {
	q.reportedLink.Poll()
	if q.input == "" || !q.bound || loadSession(q.visitor.lane.Box()).InTurn {
		return
	}
	notice, err := q.notifier.due()
	if notice.Text != "" {
		err = q.submit(notice.Text)
	}
	q.waking.Log(q.visitor.lane.Log, err, "cannot wake the host; the next doorbell or reminder tries again")
}

func (q *qwenLink) submit(text string) error {
	line, err := compactJSON(struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"submit", text})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(q.input, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
