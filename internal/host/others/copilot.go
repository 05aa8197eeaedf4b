package others

import (
	"os"
	"path/filepath"
	"strings"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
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
		return reported{agent: a, conversation: os.Getenv(envCopilotsID), unheard: notRun}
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
	c.Args = append([]string{"--additional-mcp-config=" + config, "--allow-tool=" + agent.ServerKey, "--plugin-dir=" + filepath.Join(dir, "copilot")}, c.Args...)
	c.Notef("Copilot CLI is woken through its extensions, which are experimental")
	return err
}
