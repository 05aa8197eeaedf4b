package host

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
