package others

import (
	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

func asCursorContext(_, notice string) host.Answer { return host.Answer{Context: notice} }

var cursor = unwakeable(host.Host{
	Name: "cursor",
	Hooks: []host.Hook{
		{Event: "sessionStart", Moment: host.Start, Say: asCursorContext},
		{Event: "postToolUse", Moment: host.ToolEnd, Say: asCursorContext},
		{Event: "stop", Moment: host.Stop, Say: func(_, notice string) host.Answer { return host.Answer{Followup: notice} }},
	},
	Config: func(h host.Host, w host.Wiring) (text, where string) {
		type command struct {
			Command string `json:"command"`
		}
		s := w.ServerExpanding("${env:%s}")
		file := struct {
			Servers host.Servers         `json:"mcpServers"`
			Version int                  `json:"version,omitzero"`
			Hooks   map[string][]command `json:"hooks,omitzero"`
		}{Servers: host.Servers{agent.ServerKey: s}}
		where = `Put "mcpServers" in .cursor/mcp.json.`
		if w.Hooked() {
			file.Version, file.Hooks = 1, map[string][]command{}
			for _, hook := range h.Hooks {
				file.Hooks[hook.Event] = []command{{w.HookLine(h)}}
			}
			where += " Put the rest in .cursor/hooks.json."
		}
		return host.IndentedJSON(file), where
	},
}, "Cursor")
