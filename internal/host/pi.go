package host

import "errors"

// pi is woken by the doorbell itself, through its channels extension.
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
