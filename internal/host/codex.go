package host

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// EnvCodex names the codex program with which a server wakes its host.
const EnvCodex = "SIDEDOOR_CODEX"

// Codex has no hook that fires while it is idle, so its server wakes it.
var codex = Host{
	name: "codex",
	hooks: []hook{
		{event: "SessionStart", say: asContext},
		{event: "UserPromptSubmit", say: asContext},
		{event: "PostToolUse", say: asContext},
		{event: "Stop", say: byDecision("block"), endsTurn: true}, // Stop refuses context
	},
	wokenByServer: true,
	config:        codexConfig,
	launch:        codexLaunch,
}

// A setting is one key of Codex's configuration, with its value in TOML.
type setting struct{ key, value string }

const codexServerTable = "mcp_servers." + ServerKey

func codexServer(w Wiring, program string) []setting {
	s := w.server()
	if w.hooked() {
		s.Env[EnvCodex] = program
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
		{"env_vars", tomlStrings(append(w.inherited(), lane.EnvBurst, "CODEX_HOME"))},
		{"enabled", "true"},
		{"default_tools_approval_mode", `"approve"`},
		{"tool_timeout_sec", strconv.Itoa(callTimeoutSeconds)},
		// Otherwise Codex cuts the middle out of long mail, which is then marked read.
		{"tools.check_inbox.output_token_limit", strconv.Itoa(inbox.MaxLine / 3)},
	}
}

func codexHandler(h Host, w Wiring) string {
	return `[{ type = "command", command = ` + tomlString(w.hookLine(h)) + ` }]`
}

func codexConfig(h Host, w Wiring) (text, where string, err error) {
	text = "[" + codexServerTable + "]"
	for _, s := range codexServer(w, h.name) {
		text += "\n" + s.key + " = " + s.value
	}
	where = "Put this in ~/.codex/config.toml, or in .codex/config.toml of a trusted project."
	if w.hooked() {
		for _, hook := range h.hooks {
			text += "\n\n[[hooks." + hook.event + "]]\nhooks = " + codexHandler(h, w)
		}
		where += "\nCodex asks once whether to trust the hooks."
	}
	return text, where, nil
}

func codexLaunch(h Host, w Wiring, l *Launch) error {
	var flags []string
	for _, s := range codexServer(w, l.Path) {
		flags = append(flags, "-c", codexServerTable+"."+s.key+"="+s.value)
	}
	// Codex asks the user to trust each new command. With the lane and folder
	// left to the environment, one answer serves every lane and project.
	group := "{ hooks = " + codexHandler(h, Wiring{Program: w.Program}) + " }"
	for _, hook := range h.hooks {
		if key := "hooks." + hook.event; !joinUsersHooks(l.options(), key, group) {
			flags = append(flags, "-c", key+"=["+group+"]")
		}
	}
	if len(l.Args) == 0 && l.unread.Count > 0 {
		l.Args = []string{l.unread.Notice()}
	} else if len(l.Args) == 0 {
		l.Notes = append(l.Notes, "Codex can be woken once it has had a prompt; mail waits until then")
	}
	l.Args = append(flags, l.Args...)
	return nil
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
