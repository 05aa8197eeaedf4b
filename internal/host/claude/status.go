package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"

	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// A status is the file from which "claude agents --json" answers. Only it tells of
// an approval and of Esc. It is no documented interface, so whatever is not
// understood counts as no answer.
type status struct {
	folder string // Claude Code's own
	path   string
	socket string
}

func configFolder(getenv func(string) string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

func statusOf(pid int, socket socket) status {
	dir := configFolder(os.Getenv)
	return status{dir, filepath.Join(dir, "sessions", strconv.Itoa(pid)+".json"), socket.path}
}

type statusFile struct {
	Conversation string `json:"sessionId"`
	Socket       string `json:"messagingSocketPath"`
	Status       string `json:"status"`
	Updated      int64  `json:"statusUpdatedAt"`
	Parked       string `json:"parkedJobId"`
}

func (c status) load() statusFile {
	data, _ := os.ReadFile(c.path)
	if file, ok := host.Decode[statusFile](data); ok && file.Socket == c.socket {
		return file
	}
	return statusFile{}
}

// activity returns "" if the host does not say.
func (f statusFile) activity() store.Activity {
	switch f.Status {
	case "idle", "shell": // with a command in the background
		return store.Idle
	case "busy":
		return store.Busy
	case "waiting":
		return store.NeedsYou
	}
	return ""
}
