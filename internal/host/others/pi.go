package others

import (
	"path/filepath"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
)

// pi gets one extension, which adds the server and starts its turns.
var pi = host.Host{
	Name: "pi", Aliases: []string{"@earendil-works/pi-coding-agent"}, Client: "pi",
	Commands: strings.Fields("install remove uninstall update list config auth mcp"),
	Config: func(_ host.Host, w host.Wiring) (text, where string) {
		if w.SendOnly { // the channels extension would end a server that cannot ring
			return host.IndentedJSON(piServer(w).File()), "Put this in .pi/mcp.json."
		}
		return host.IndentedJSON(struct {
			Servers host.Servers `json:"channelServers"`
		}{host.Servers{agent.ServerKey: w.Server()}}), "Put this in .pi/channels.json, for pi's channels extension. 'sidedoor run NAME -- pi' needs neither."
	},
	Launch: func(h host.Host, w host.Wiring, c *host.Command) {
		if id := c.Resumes(host.Resume{Last: "-c --continue", Chosen: "-r --resume --session --session-id --fork --no-session"}); id != "" {
			c.Prepend("--session", id)
		}
		c.Prepend("-e", filepath.Join(addPlugins(c, h, w, pluginSettings{Server: new(piServer(w))}), "pi.js"))
	},
	Connect: connect,
}

func piServer(w host.Wiring) host.Server {
	s := w.Server()
	s.Exposure, s.Timeout = "direct", host.CallTimeoutSeconds
	return s
}
