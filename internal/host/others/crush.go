package others

import (
	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

// Crush gets the tools, and no more.
var crush = host.Host{
	Name: "crush", Aliases: []string{"@charmland/crush"},
	Config: func(_ host.Host, w host.Wiring) (text, where string) {
		s := w.Server()
		s.Type, s.Timeout = "stdio", host.CallTimeoutSeconds
		return host.IndentedJSON(struct {
			Servers host.Servers `json:"mcp"`
		}{host.Servers{agent.ServerKey: s}}), "Put this in crush.json. It follows Crush's documentation, and has not been run.\nNothing wakes Crush: its agent can wait for mail in check_inbox."
	},
}
