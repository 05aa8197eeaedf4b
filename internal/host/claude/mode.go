package claude

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"sidedoor/internal/host"
	"sidedoor/internal/project"
)

// asksFirst is the mode that Claude Code shows as manual.
const asksFirst = "default"

type modeSetting struct {
	Permissions struct {
		Mode string `json:"defaultMode"`
	} `json:"permissions"`
}

// resetMode takes back the mode that an earlier entry has given the lane's conversation.
// That would keep it, unless a flag names another.
func resetMode(c *host.Command) {
	if !c.DropsMode(c.Has("--permission-mode", "--dangerously-skip-permissions")) {
		return
	}
	mode := modeInSettings(c)
	if mode == "" { // Claude Code's own default goes by the account and the model
		mode, c.Launch.Note = asksFirst, "in manual mode: its entry names no mode now, and Sidedoor cannot tell which is Claude Code's default"
	}
	c.Prepend("--permission-mode=" + mode)
	// The transcript gets the mode only with a turn or a clean exit. Until then, each start must name it.
	_, kept, _ := bytes.CutLast(host.TailOf(c.Launch.Conversation.Transcript, transcriptTail), []byte(`"permissionMode":"`))
	c.Launch.HadMode = !bytes.HasPrefix(kept, []byte(mode+`"`))
}

// modeInSettings returns the mode that the person's files give a new conversation, or "" if that is in doubt.
func modeInSettings(c *host.Command) string {
	if managed := loadPolicy().Permissions.Mode; managed != "" || c.Has("--settings", "--setting-sources") {
		return managed
	}
	modeIn := func(path ...string) string {
		data, _ := os.ReadFile(filepath.Join(path...))
		file, _ := host.Decode[modeSetting](data)
		return file.Permissions.Mode
	}
	var projects string
	for _, dir := range project.Nearest(c.Launch.Dir) {
		projects = cmp.Or(projects, modeIn(dir, ".claude", "settings.local.json"))
	}
	if projects = cmp.Or(projects, modeIn(c.Launch.Dir, ".claude", "settings.json")); projects == "" {
		return modeIn(configFolder(c.Getenv), "settings.json")
	}
	if slices.Contains([]string{"auto", "bypassPermissions"}, projects) { // which a flag would grant, where a project's file may not
		return ""
	}
	return projects
}
