package others

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// Copilot CLI starts a server and an extension for each conversation, and keeps the earlier ones.
var copilot = host.Host{
	Name: "copilot", Aliases: []string{"@github/copilot"}, Client: "copilot-cli", ShellVariable: envCopilotsID, NeedsRun: true, ServerEach: true,
	Config: func(_ host.Host, w host.Wiring) (text, where string, err error) {
		text, err = host.IndentedJSON(copilotServers(w))
		return text, "Put this in ~/.copilot/mcp-config.json.", err
	},
	Launch: copilotLaunch,
	Connect: func(a *agent.Agent, _ host.Client) agent.Host {
		r := reported{agent: a, conversation: os.Getenv(envCopilotsID), unheard: notRun}
		if _, starting := a.Lane.Box().Starting(); starting && a.Owns() { // servers start before its question about trust, and extensions after
			r.unheard = agent.Trouble{Why: "Copilot CLI has yet to load its extension", Remedy: store.Dialog}
			_, _ = a.HearFrom(r.Look) // the next poll tries again
		}
		return r
	},
}

const envCopilotsID = "COPILOT_AGENT_SESSION_ID"

func copilotServers(w host.Wiring) host.SettingsFile {
	s := w.Server()
	s.Tools, s.Timeout = []string{"*"}, host.CallTimeoutSeconds*1000
	return host.SettingsFile{Servers: host.Servers{agent.ServerKey: s}}
}

func copilotLaunch(h host.Host, w host.Wiring, c *host.Command) error {
	config, err := host.JSON(copilotServers(w))
	if err != nil {
		return err
	}
	dir, err := addPlugins(c, h, w, nil)
	// --experimental would do too, but it saves itself in the user's settings.
	const envFlags = "COPILOT_CLI_ENABLED_FEATURE_FLAGS"
	c.Setenv(envFlags, strings.TrimPrefix(c.Getenv(envFlags)+",EXTENSIONS", ","))
	if id := c.Resumes(host.Resume{Last: "--continue", Chosen: "-r --resume --session-id --connect"}); id != "" {
		c.Prepend("--session-id=" + id)
	}
	c.Prepend("--additional-mcp-config="+config, "--allow-tool="+agent.ServerKey, "--plugin-dir="+filepath.Join(dir, "copilot"))
	if c.Has("-p") || c.Has("--prompt") { // it shows no dialog, and may load no extension
		err = cmp.Or(err, c.Lane.Box().EndStart())
	}
	c.Notef("Copilot CLI is woken through its extensions, which are experimental")
	return err
}
