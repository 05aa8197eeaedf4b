//go:build unix

package host

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A relay stands between Codex's terminal and its app server, and passes on
// every message unchanged. Only from there can one see which conversation is on
// the screen: a second client hears nothing when the person goes back to one.
type relay struct {
	*codexWatch
	server *http.Client
}

// startRelay serves the terminal, and rings the lane, until ctx ends.
func startRelay(ctx context.Context, l *lane.Lane, session *lane.Session, front net.Listener, socket string) {
	r := &relay{newCodexWatch(l), &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(front) }()
	go func() { _ = session.Ring(ctx, r) }() // it fails only if Push does
	go r.run(ctx, r.wake)
}

func (r *relay) Push(bells []sanitize.Doorbell) error {
	r.Rang(bells[0].Kind)
	return nil
}

func (*relay) Listening() error { return nil }

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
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
	pass := func(from, to *websocket.Conn, see func(*codexConnection, []byte) (passOn bool)) {
		defer cancel()
		from.SetReadLimit(-1)
		for {
			kind, message, err := from.Read(ctx)
			if err != nil || see(line, message) && to.Write(ctx, kind, message) != nil {
				return
			}
		}
	}
	go pass(terminal, server, r.fromTerminal)
	pass(server, terminal, r.fromServer)
}
