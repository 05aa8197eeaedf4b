// Package codex is the adapter for Codex. That is woken through its app server, if run
// can start one for it. Otherwise hooks follow its conversations, and its server wakes
// it with "codex queue".
package codex

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// envCodex names the codex program with which a server wakes its host.
const envCodex = "SIDEDOOR_CODEX"

// Host describes Codex.
var Host = host.Host{
	Name: name, Aliases: []string{"@openai/codex"}, Client: "codex-mcp-client", Limits: host.Large, ShellVariable: "CODEX_THREAD_ID", ServerEach: true, HasDaemon: true,
	Hooks: []host.Hook{
		{Event: "SessionStart", Moment: host.Start},
		{Event: "UserPromptSubmit", Moment: host.Prompt, Say: host.AsContext},
		{Event: "PostToolUse", Moment: host.ToolEnd, Say: host.AsContext},
		{Event: "Stop", Moment: host.Stop, Say: host.ByDecision("block")}, // Stop refuses context
	},
	Config:   config,
	Launch:   launch,
	Hear:     hear,
	Connect:  connect,
	Instance: func() string { return hookedInstance },
}

const name = "codex"

// A setting is one key of Codex's configuration, with its value in TOML.
type setting struct{ key, value string }

const serverTable = "mcp_servers." + agent.ServerKey

func serverSettings(w host.Wiring, program string) []setting {
	s := w.Server()
	if w.Hooked() {
		s.Env[envCodex] = program
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+" = "+tomlString(s.Env[name]))
	}
	return []setting{
		{"command", tomlString(s.Command)},
		{"args", tomlStrings(s.Args)},
		{"env", "{ " + strings.Join(env, ", ") + " }"},
		// A server gets almost none of the shell's variables unless they are named.
		{"env_vars", tomlStrings(append(w.Inherited(), lane.EnvBurst, lane.EnvStall, lane.EnvLoop, "CODEX_HOME"))},
		{"enabled", "true"},
		// Otherwise Codex's daemon starts it only at the first tool call.
		{"required", strconv.FormatBool(!w.SendOnly)},
		{"default_tools_approval_mode", `"approve"`},
		{"tool_timeout_sec", strconv.Itoa(host.CallTimeoutSeconds)},
		// Otherwise Codex cuts the middle out of long mail, which is then marked read.
		{"tools.check_inbox.output_token_limit", strconv.Itoa(host.LargeResult)},
	}
}

func handler(h host.Host, w host.Wiring) string {
	return `[{ type = "command", command = ` + tomlString(w.HookLine(h)) + ` }]`
}

func config(h host.Host, w host.Wiring) (text, where string) {
	text = "[" + serverTable + "]"
	for _, s := range serverSettings(w, h.Name) {
		text += "\n" + s.key + " = " + s.value
	}
	where = "Put this at the end of ~/.codex/config.toml, or of .codex/config.toml in a trusted project."
	if w.Hooked() {
		for _, hook := range h.Hooks {
			text += "\n\n[[hooks." + hook.Event + "]]\nhooks = " + handler(h, w)
		}
		where += "\nPut the next line at the top of ~/.codex/config.toml, so that a conversation takes no mail after /quit:\n" +
			"thread_unload_delay_secs = 0\nThen run 'codex app-server daemon stop'. Codex asks once whether to trust the hooks."
	}
	return text, where
}

func launch(h host.Host, w host.Wiring, c *host.Command) {
	var wiring []string
	for _, s := range serverSettings(w, wakingProgram(c.Program)) {
		wiring = append(wiring, "-c", serverTable+"."+s.key+"="+s.value)
	}
	addResume(c)
	addRole(c)
	line := parseLine(c.Args)
	c.Run = func(tell func(string)) (int, error) {
		if line.interactive {
			app, err := startAppServer(c, line, wiring)
			if err == nil {
				c.Lane.Allow = w.Allow
				var code int
				if code, err = app.runTerminal(c, line, tell); !errors.As(err, &hiddenObstacle{}) {
					return code, err
				}
			}
			tell(fmt.Sprintf("%v; so Codex is woken more slowly, and only once it has had a prompt", err))
		}
		if c.RoleHasChanged() {
			tell("without an app server, Codex takes its new role only after /compact or /new")
		}
		wireHooks(h, w, c, wiring)
		return c.Exec()
	}
}

// A hiddenObstacle is one that a wrapper has added to the command line.
type hiddenObstacle struct{ error }

// wakingProgram returns what a server can run to wake Codex. Behind a wrapper, that is the one on the PATH.
func wakingProgram(program []string) string {
	if len(program) > 1 {
		return name
	}
	return program[0]
}

func wireHooks(h host.Host, w host.Wiring, c *host.Command, flags []string) {
	// Codex asks the user to trust each new command. With the lane and folder
	// left to the environment, one answer serves every lane and project.
	group := "{ hooks = " + handler(h, host.Wiring{Program: w.Program}) + " }"
	for _, hook := range h.Hooks {
		if key := "hooks." + hook.Event; !joinUsersHooks(c.Options(), key, group) {
			flags = append(flags, "-c", key+"=["+group+"]")
		}
	}
	c.Prepend(flags...)
}

// joinUsersHooks adds group to the user's own -c for key, which would replace ours.
func joinUsersHooks(args []string, key, group string) (joined bool) {
	for i, arg := range args {
		name, list, _ := strings.Cut(arg, "[")
		bare := strings.TrimPrefix(strings.TrimPrefix(name, "--config="), "-c")
		if strings.ReplaceAll(bare, " ", "") == key+"=" {
			args[i], joined = name+"["+group+","+list, true
		}
	}
	return joined
}

// tomlString relies on every JSON escape but "\/" being TOML's too.
func tomlString(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return sanitize.JSON(string(quoted))
}

func tomlStrings(list []string) string {
	quoted := make([]string, len(list))
	for i, s := range list {
		quoted[i] = tomlString(s)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
