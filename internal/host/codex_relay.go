//go:build unix

package host

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A relay stands between Codex's terminal and its app server, and passes their
// messages on. Only from there can one see which conversation is on the screen:
// a second client hears nothing when the person goes back to one.
type relay struct {
	*codexWatch
	server *http.Client
	admit  admitFunc
}

// An admitFunc takes a terminal's process and its whole command line, and says whether it may go on.
type admitFunc func(pid int, whole codexLine) bool

type terminalPID struct{}

// startRelay serves the terminal, and rings the lane, until ctx ends.
func startRelay(ctx context.Context, l *lane.Lane, session *lane.Session, front net.Listener, socket string, admit admitFunc) {
	r := &relay{newCodexWatch(l), &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}, admit}

	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ConnContext: func(_ context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, terminalPID{}, peerPID(conn.(*net.UnixConn)))
	}}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(front) }()
	go func() { _ = session.Ring(ctx, r) }() // it fails only if Push does
	go r.run(ctx, r.wake)
}

func (r *relay) Push(bells []sanitize.Doorbell) error {
	r.Rang(bells[0].Kind)
	return nil
}

func (r *relay) Listening() error { return nil }

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	pid := ctx.Value(terminalPID{}).(int)
	whole, known := commandLineOf(pid)
	if !r.admit(pid, whole) {
		http.Error(w, whole.obstacle.Error(), http.StatusForbidden)
		return
	}
	server, _, err := websocket.Dial(ctx, "ws://localhost"+request.URL.Path, &websocket.DialOptions{HTTPClient: r.server}) //nolint:bodyclose // Dial closes it.
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.CloseNow() //nolint:errcheck // Nobody is left to tell.
	terminal, err := websocket.Accept(w, request, nil)
	if err != nil {
		return // Accept has answered
	}
	defer terminal.CloseNow() //nolint:errcheck // Likewise.
	line := &codexConnection{send: func(message []byte) error { return server.Write(ctx, websocket.MessageText, message) }}
	defer r.disconnected(line)
	trust := firstTrust{over: !known || whole.permission != ""} // in doubt, the stricter sandbox stays
	// A see function returns the message to pass on, or nil.
	pass := func(from, to *websocket.Conn, see func([]byte) []byte) {
		defer cancel()
		from.SetReadLimit(-1)
		for {
			kind, message, err := from.Read(ctx)
			if err != nil {
				return
			}
			message = see(message)
			if message != nil && to.Write(ctx, kind, message) != nil {
				return
			}
		}
	}
	go pass(terminal, server, func(message []byte) []byte { return trust.mend(r.fromTerminal(line, message), message) })
	pass(server, terminal, func(message []byte) []byte { return r.fromServer(line, message) })
}

// firstTrust mends one fault of a terminal on an app server. It chooses its
// sandbox before it asks whether to trust the folder, so after a yes, the first
// conversation is read-only, where without Sidedoor it would not be.
type firstTrust struct{ trusted, over bool }

func (t *firstTrust) mend(method string, message []byte) []byte {
	switch {
	case t.over:
	case method == "config/batchWrite":
		t.trusted = t.trusted || bytes.Contains(message, []byte(`.trust_level","value":"trusted"`))
	case method == "thread/start" || method == "thread/resume" || method == "thread/fork":
		t.over = true
		if t.trusted && method == "thread/start" {
			return bytes.Replace(message, []byte(`"sandbox":"read-only"`), []byte(`"sandbox":null`), 1)
		}
	}
	return message
}

// commandLineOf returns the terminal's real command line, to which a wrapper may
// have added. Only Linux tells.
func commandLineOf(pid int) (line codexLine, known bool) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	args := strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")[1:]
	if ours := slices.Index(args, "--remote"); ours >= 0 && ours+1 < len(args) {
		args = slices.Delete(args, ours, ours+2)
	}
	return parseCodexLine(args), err == nil
}
