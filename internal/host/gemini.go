package host

// Gemini CLI cannot be woken when idle. Its hooks ring during a turn and at its end.
var gemini = Host{
	name:          "gemini",
	shellVariable: "GEMINI_CLI",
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
