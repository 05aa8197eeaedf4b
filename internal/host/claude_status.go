package host

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// A claudeStatus is the file from which "claude agents --json" answers. Only it
// tells of an approval and of Esc. It is no documented interface, so whatever is
// not understood counts as no answer.
type claudeStatus struct {
	path   string
	socket string
}

func statusOfClaude(pid int, socket claudeSocket) claudeStatus {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	return claudeStatus{filepath.Join(dir, "sessions", strconv.Itoa(pid)+".json"), socket.path}
}

func (c claudeStatus) modified() time.Time {
	if info, err := os.Stat(c.path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// read returns "" if the host does not say.
func (c claudeStatus) read() (activity inbox.Activity, since time.Time) {
	var file struct {
		Socket  string `json:"messagingSocketPath"`
		Status  string `json:"status"`
		Updated int64  `json:"statusUpdatedAt"`
	}
	data, err := os.ReadFile(c.path)
	if err != nil || json.Unmarshal(data, &file, sanitize.Lenient) != nil || file.Socket != c.socket {
		return "", time.Time{}
	}
	switch file.Status {
	case "idle", "shell": // with a command in the background
		activity = inbox.Idle
	case "busy":
		activity = inbox.Busy
	case "waiting":
		activity = inbox.NeedsYou
	}
	return activity, time.UnixMilli(file.Updated)
}

// statusLag is how long the file may be behind the hooks.
const statusLag = 2 * time.Second

// correct brings a session in line with the file, and returns what the file says.
func (c claudeStatus) correct(s *session) inbox.Activity {
	activity, since := c.read()
	if s.Watched = activity != ""; !s.Watched || s.Hooked && !since.After(s.Since) && time.Since(s.Since) < statusLag {
		return activity
	}
	if activity != inbox.Idle {
		s.Deaf = ""
		s.setActivity(activity)
	} else if s.Activity != inbox.Failed { // which the file does not know of
		s.endTurn(activity)
	}
	return activity
}
