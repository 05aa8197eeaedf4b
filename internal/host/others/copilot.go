package others

import (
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
	Config: func(_ host.Host, w host.Wiring) (text, where string) {
		return host.IndentedJSON(copilotServers(w)), "Put this in ~/.copilot/mcp-config.json."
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
	return s.File()
}

func copilotLaunch(h host.Host, w host.Wiring, c *host.Command) {
	// --experimental would do too, but it saves itself in the user's settings.
	addToList(c, "COPILOT_CLI_ENABLED_FEATURE_FLAGS", "EXTENSIONS")
	if id := c.Resumes(host.Resume{Last: "--continue", Chosen: "-r --resume --session-id --connect"}); id != "" {
		c.Prepend("--session-id=" + id)
	}
	var settings pluginSettings
	if c.DropsMode(c.Has("--allow-all", "--yolo", "--allow-all-tools", "--assisted-approval") || c.Getenv("COPILOT_ALLOW_ALL") != "") {
		settings.AskFirstIn, c.Launch.Note = c.Launch.Conversation.ID, "in manual mode: its entry names no mode now"
	}
	dir := addPlugins(c, h, w, settings)
	c.Prepend("--additional-mcp-config="+host.JSON(copilotServers(w)), "--allow-tool="+agent.ServerKey, "--plugin-dir="+filepath.Join(dir, "copilot"))
	if c.Has("-p", "--prompt") { // it shows no dialog, and may load no extension
		c.Fail(c.Lane.Box().EndStart())
		if c.Role() != "" {
			addToList(c, "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", filepath.Dir(c.Keep("copilot-role/role.instructions.md", c.Role())))
		}
	}
	c.Notef("Copilot CLI is woken through its extensions, which are experimental")
}

func addToList(c *host.Command, variable, value string) {
	c.Setenv(variable, strings.TrimPrefix(c.Getenv(variable)+","+value, ","))
}
