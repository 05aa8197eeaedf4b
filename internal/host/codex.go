package host

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sidedoor/lane"
	"sidedoor/sanitize"
)

// envCodex names the codex program with which a server wakes its host.
const envCodex = "SIDEDOOR_CODEX"

// Codex is woken through its app server if run can start one for it. Otherwise
// hooks follow its conversations, and its server wakes it with "codex queue".
var codex = Host{
	name: codexName, aliases: []string{"@openai/codex"}, client: "codex-mcp-client", limits: large, shellVariable: "CODEX_THREAD_ID",
	hooks: []hook{
		{event: "SessionStart"},
		{event: "UserPromptSubmit", say: asContext},
		{event: "PostToolUse", say: asContext},
		{event: "Stop", say: byDecision("block")}, // Stop refuses context
	},
	config:  codexConfig,
	launch:  codexLaunch,
	hear:    codexHear,
	connect: codexConnect,
}

const codexName = "codex"

// A setting is one key of Codex's configuration, with its value in TOML.
type setting struct{ key, value string }

const codexServerTable = "mcp_servers." + ServerKey

func codexServer(w Wiring, program string) []setting {
	s := w.server()
	if w.hooked() {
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
		{"env_vars", tomlStrings(append(w.inherited(), lane.EnvBurst, lane.EnvStall, lane.EnvLoop, "CODEX_HOME"))},
		{"enabled", "true"},
		// Otherwise Codex's daemon starts it only at the first tool call.
		{"required", strconv.FormatBool(!w.SendOnly)},
		{"default_tools_approval_mode", `"approve"`},
		{"tool_timeout_sec", strconv.Itoa(callTimeoutSeconds)},
		// Otherwise Codex cuts the middle out of long mail, which is then marked read.
		{"tools.check_inbox.output_token_limit", strconv.Itoa(largeResult)},
	}
}

func codexHandler(h Host, w Wiring) string {
	return `[{ type = "command", command = ` + tomlString(w.hookLine(h)) + ` }]`
}

func codexConfig(h Host, w Wiring) (text, where string, err error) {
	if w.Lane == "" {
		return "", "", errors.New("give --lane: Codex's sessions share one daemon, which would run them all under the first one's " + lane.EnvName +
			". For a lane for each session, use 'sidedoor run NAME -- codex'")
	}
	text = "[" + codexServerTable + "]"
	for _, s := range codexServer(w, h.name) {
		text += "\n" + s.key + " = " + s.value
	}
	where = "Put this at the end of ~/.codex/config.toml, or of .codex/config.toml in a trusted project."
	if w.hooked() {
		for _, hook := range h.hooks {
			text += "\n\n[[hooks." + hook.event + "]]\nhooks = " + codexHandler(h, w)
		}
		where += "\nPut the next line at the top of ~/.codex/config.toml, so that a conversation takes no mail after /quit:\n" +
			"thread_unload_delay_secs = 0\nThen run 'codex app-server daemon stop'. Codex asks once whether to trust the hooks."
	}
	return text, where, nil
}

func codexLaunch(h Host, w Wiring, l *Launch) error {
	var wiring []string
	for _, s := range codexServer(w, codexProgram(l.program)) {
		wiring = append(wiring, "-c", codexServerTable+"."+s.key+"="+s.value)
	}
	line := parseCodexLine(l.args)
	l.run = func(tell func(string)) (int, error) {
		if line.interactive {
			app, err := startAppServer(l, line, wiring)
			if err == nil {
				l.lane.Allow = w.Allow
				var code int
				if code, err = app.runTerminal(l, line, tell); !errors.As(err, &hiddenObstacle{}) {
					return code, err
				}
			}
			tell(fmt.Sprintf("%v; so Codex is woken more slowly, and only once it has had a prompt", err))
		}
		wireCodexHooks(h, w, l, wiring)
		return l.exec()
	}
	return nil
}

// A hiddenObstacle is one that a wrapper has added to the command line.
type hiddenObstacle struct{ error }

// codexProgram returns what a server can run to wake Codex. Behind a wrapper, that is the one on the PATH.
func codexProgram(program []string) string {
	if len(program) > 1 {
		return codexName
	}
	return program[0]
}

func wireCodexHooks(h Host, w Wiring, l *Launch, flags []string) {
	// Codex asks the user to trust each new command. With the lane and folder
	// left to the environment, one answer serves every lane and project.
	group := "{ hooks = " + codexHandler(h, Wiring{Program: w.Program}) + " }"
	for _, hook := range h.hooks {
		if key := "hooks." + hook.event; !joinUsersHooks(l.options(), key, group) {
			flags = append(flags, "-c", key+"=["+group+"]")
		}
	}
	l.args = append(flags, l.args...)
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
