package others

import (
	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

// No flag wires Gemini CLI.
var gemini = unwakeable(host.Host{
	Name: "gemini", Aliases: []string{"@google/gemini-cli"}, Client: "gemini-cli-mcp-client", ShellVariable: "GEMINI_CLI", Limits: host.Large,
	Hooks: []host.Hook{
		{Event: "SessionStart", Moment: host.Start},
		{Event: "BeforeAgent", Moment: host.Prompt, Say: host.AsContext},
		{Event: "AfterTool", Moment: host.ToolEnd, Say: host.AsContext},
		{Event: "AfterAgent", Moment: host.Stop, Say: host.ByDecision("deny")},
	},
	Config: func(h host.Host, w host.Wiring) (text, where string) {
		s := w.ServerExpanding("${%s}")
		s.Timeout, s.Trust = host.CallTimeoutSeconds*1000, true
		return host.IndentedJSON(host.SettingsFile{Servers: host.Servers{agent.ServerKey: s}, Hooks: host.EveryHook(h, w, host.Handler{Type: "command", Command: w.HookLine(h)})}), "Put this in .gemini/settings.json."
	},
}, "Gemini CLI")
