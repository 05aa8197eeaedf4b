package host

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"sidedoor/internal/store"
)

// A claudeStatus is the file from which "claude agents --json" answers. Only it
// tells of an approval and of Esc. It is no documented interface, so whatever is
// not understood counts as no answer.
type claudeStatus struct {
	folder string // Claude Code's own
	path   string
	socket string
}

func statusOfClaude(pid int, socket claudeSocket) claudeStatus {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	return claudeStatus{dir, filepath.Join(dir, "sessions", strconv.Itoa(pid)+".json"), socket.path}
}

func (c claudeStatus) modified() time.Time {
	if info, err := os.Stat(c.path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

type claudeStatusFile struct {
	Conversation string `json:"sessionId"`
	Socket       string `json:"messagingSocketPath"`
	Status       string `json:"status"`
	Updated      int64  `json:"statusUpdatedAt"`
}

func (c claudeStatus) load() (claudeStatusFile, bool) {
	data, _ := os.ReadFile(c.path)
	file, ok := decode[claudeStatusFile](data)
	return file, ok && file.Socket == c.socket
}

// read returns "" if the host does not say.
func (c claudeStatus) read() (activity store.Activity, since time.Time) {
	file, ok := c.load()
	if !ok {
		return "", time.Time{}
	}
	switch file.Status {
	case "idle", "shell": // with a command in the background
		activity = store.Idle
	case "busy":
		activity = store.Busy
	case "waiting":
		activity = store.NeedsYou
	}
	return activity, time.UnixMilli(file.Updated)
}

// statusLag is how long the file may be behind the hooks.
const statusLag = 2 * time.Second

// correct brings a session in line with the file, and returns what the file says.
func (c claudeStatus) correct(s *session) store.Activity {
	activity, since := c.read()
	s.Watched = activity != ""
	if !s.Watched || s.Hooked && !since.After(s.Since) && time.Since(s.Since) < statusLag {
		return activity
	}
	if activity != store.Idle {
		s.Deaf = ""
		s.setActivity(activity)
	} else if s.Activity != store.Failed { // which the file does not know of
		s.endTurn(activity)
	}
	return activity
}
