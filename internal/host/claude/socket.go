package claude

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/host"
)

// Claude Code gives these to all that it starts, and so to whatever those start.
const (
	envSocketPrefix = "CLAUDE_CODE_MESSAGING_"
	envSocket       = envSocketPrefix + "SOCKET"
	envToken        = envSocketPrefix + "TOKEN"
)

// A socket is where one Claude Code session takes messages from its children.
type socket struct{ path, token string }

func inheritedSocket() socket { return socket{os.Getenv(envSocket), os.Getenv(envToken)} }

// WithoutSocket returns an environment that leads to no Claude Code.
func WithoutSocket(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, envSocketPrefix) })
}

// instance is the same for a session's hooks and its server, and gives away neither value.
func (c socket) instance() string {
	if c.path == "" {
		return ""
	}
	return inbox.DerivedID(c.path + c.token)
}

var errOthersSocket = errors.New("the inbox socket is that of another Claude Code, in which this one runs")

// post writes text to the socket, which never answers. If the client's process
// is known, that must be the one that listens.
func (c socket) post(text string, clientPID int) error {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	type line struct {
		Type    string  `json:"type"`
		Token   string  `json:"token,omitzero"`
		Message message `json:"message,omitzero"`
	}
	conn, err := c.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	if pid := host.PeerPID(conn); pid != 0 && clientPID != 0 && pid != clientPID {
		return errOthersSocket
	}
	_ = conn.SetWriteDeadline(time.Now().Add(receiptTime)) // a named pipe has none
	auth, user := line{Type: "auth", Token: c.token}, line{Type: "user", Message: message{"user", text}}
	_, err = io.WriteString(conn, host.JSON(auth)+"\n"+host.JSON(user)+"\n")
	return err
}

type connection interface {
	io.WriteCloser
	syscall.Conn
	SetWriteDeadline(time.Time) error
}

func (c socket) dial() (connection, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile(c.path, os.O_WRONLY, 0)
	}
	return net.DialUnix("unix", nil, &net.UnixAddr{Name: c.path})
}
