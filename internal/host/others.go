package host

import "errors"

// These hosts are wired as their documentation says. Only pi can be woken when
// idle; the hooks of Gemini CLI and Cursor ring during a turn and at its end.

var gemini = Host{
	name: "gemini",
	hooks: []hook{
		{event: "SessionStart", say: asContext},
		{event: "BeforeAgent", say: asContext},
		{event: "AfterTool", say: asContext},
		{event: "AfterAgent", say: byDecision("deny"), endsTurn: true},
	},
	config: func(h Host, w Wiring) (text, where string, err error) {
		s := w.serverExpanding("${%s}")
		s.Timeout, s.Trust = callTimeoutSeconds*1000, true
		text, err = indentedJSON(struct {
			Servers servers   `json:"mcpServers"`
			Hooks   hookTable `json:"hooks,omitempty"`
		}{servers{ServerKey: s}, everyHook(h, w, handler{Type: "command", Command: w.hookLine(h)})})
		return text, "Put this in .gemini/settings.json.", err
	},
}

func asCursorContext(_, notice string) answer { return answer{Context: notice} }

var cursor = Host{
	name: "cursor",
	hooks: []hook{
		{event: "sessionStart", say: asCursorContext},
		{event: "postToolUse", say: asCursorContext},
		{event: "stop", say: func(_, notice string) answer { return answer{Followup: notice} }, endsTurn: true},
	},
	config: func(h Host, w Wiring) (text, where string, err error) {
		type command struct {
			Command string `json:"command"`
		}
		s := w.serverExpanding("${env:%s}")
		file := struct {
			Servers servers              `json:"mcpServers"`
			Version int                  `json:"version,omitzero"`
			Hooks   map[string][]command `json:"hooks,omitzero"`
		}{Servers: servers{ServerKey: s}}
		where = `Put "mcpServers" in .cursor/mcp.json.`
		if w.hooked() {
			file.Version, file.Hooks = 1, map[string][]command{}
			for _, hook := range h.hooks {
				file.Hooks[hook.event] = []command{{w.hookLine(h)}}
			}
			where += " Put the rest in .cursor/hooks.json."
		}
		text, err = indentedJSON(file)
		return text, where, err
	},
}

var opencode = Host{
	name: "opencode",
	config: func(_ Host, w Wiring) (text, where string, err error) {
		type local struct {
			Type        string            `json:"type"`
			Command     []string          `json:"command"`
			Environment map[string]string `json:"environment"`
			Enabled     bool              `json:"enabled"`
		}
		s := w.serverExpanding("{env:%s}")
		text, err = indentedJSON(struct {
			MCP map[string]local `json:"mcp"`
		}{map[string]local{ServerKey: {"local", append([]string{s.Command}, s.Args...), s.Env, true}}})
		return text, "Put this in opencode.json. Nothing wakes OpenCode: have its agent call check_inbox with wait_seconds.", err
	},
}

var pi = Host{
	name: "pi",
	config: func(_ Host, w Wiring) (text, where string, err error) {
		if w.SendOnly {
			return "", "", errors.New("pi's channels extension ends a server that cannot ring; leave out --send-only, or put the mcpServers of 'sidedoor config claude --send-only' in .pi/mcp.json")
		}
		text, err = indentedJSON(struct {
			Servers servers `json:"channelServers"`
		}{servers{ServerKey: w.server()}})
		return text, "Put this in .pi/channels.json, for pi's channels extension.", err
	},
}
