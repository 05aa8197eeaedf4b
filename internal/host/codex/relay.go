//go:build unix

package codex

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/sanitize"
)

// A relay stands between Codex's terminal and its app server, and passes their
// messages on. Only from there can one see which conversation is on the screen:
// a second client hears nothing when the person goes back to one.
type relay struct {
	*watch
	server *http.Client
	admit  admitFunc
}

// An admitFunc takes a terminal's process and its whole command line, and says whether it may go on.
type admitFunc func(pid int, whole commandLine) bool

type terminalPID struct{}

// startRelay serves the terminal, and rings the lane, until ctx ends.
func startRelay(ctx context.Context, a *agent.Agent, front net.Listener, socket string, admit admitFunc) {
	r := &relay{newWatch(a), &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}, admit}

	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ConnContext: func(_ context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, terminalPID{}, host.PeerPID(conn.(*net.UnixConn)))
	}}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(front) }()
	go func() { _ = a.Session.Ring(ctx, r) }() // it fails only if Push does
	go r.link.Run(ctx, r.watch)
}

func (r *relay) Push(bells []sanitize.Doorbell) error {
	r.link.Rang(bells[0].Kind)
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
	write := func(to *websocket.Conn, messages ...string) {
		for _, message := range messages {
			_ = to.Write(ctx, websocket.MessageText, []byte(message)) // if it fails, the connection ends
		}
	}
	// The app server may be slow to take ours, so nothing waits for that.
	line := &connection{send: func(messages ...string) { go write(server, messages...) }, opening: map[string]string{}}
	defer r.disconnected(line)
	trust := &trust{over: !known || whole.permission != "", folders: map[string]string{}} // in doubt, the stricter sandbox stays
	read := func(from *websocket.Conn, pass func(message, []byte)) {
		defer cancel()
		from.SetReadLimit(-1)
		for _, data, err := from.Read(ctx); err == nil; _, data, err = from.Read(ctx) {
			m, _ := host.Decode[message](data)
			pass(m, data)
		}
	}
	go read(terminal, func(m message, data []byte) {
		r.fromTerminal(line, m)
		write(server, string(trust.mendRequest(m, data)))
	})
	read(server, func(m message, data []byte) {
		passes, more := r.fromServer(line, m)
		if passes {
			write(terminal, string(trust.mendAnswer(m, data)))
		}
		write(terminal, more...)
	})
}

// commandLineOf returns the terminal's real command line, to which a wrapper may have added.
func commandLineOf(pid int) (line commandLine, known bool) {
	args := host.ArgumentsOf(pid)
	if ours := slices.Index(args, "--remote"); ours > 0 && ours+1 < len(args) {
		return parseLine(slices.Delete(args, ours, ours+2)[1:]), true
	}
	return parseLine(nil), false
}
