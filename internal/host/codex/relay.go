//go:build unix

package codex

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/tailscale/hujson"

	"sidedoor/internal/host"
	"sidedoor/sanitize"
)

// A relay stands between Codex's terminal and its app server, and passes their
// messages on. Only from there can one see which conversation is on the screen:
// a second client hears nothing when the person goes back to one.
type relay struct {
	*watch
	app   *appServer
	moved *permissions
	// refused is why a terminal was turned away, for what a wrapper has added to its command line.
	refused atomic.Pointer[hiddenObstacle]
}

type terminalPID struct{}

// start serves the terminal, and rings the lane, until ctx ends.
func (r *relay) start(ctx context.Context, front net.Listener) {
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ConnContext: func(_ context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, terminalPID{}, host.PeerPID(conn.(*net.UnixConn)))
	}}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(front) }()
	go func() { _ = r.agent.Session.Ring(ctx, r) }() // it fails only if Push does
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
	r.app.endWith(pid) // behind a wrapper, it is not our child
	if whole.obstacle != nil {
		r.refused.Store(&hiddenObstacle{whole.obstacle})
		http.Error(w, whole.obstacle.Error(), http.StatusForbidden)
		return
	}
	server, _, err := websocket.Dial(ctx, "ws://localhost"+request.URL.Path, &websocket.DialOptions{HTTPClient: r.app.client()}) //nolint:bodyclose // Dial closes it.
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
	trust := &trust{over: !known || whole.permission != "" || r.moved != nil, folders: map[string]string{}} // in doubt, the stricter sandbox stays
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
		write(server, string(r.moved.addTo(m, trust.mendRequest(m, data))))
	})
	read(server, func(m message, data []byte) {
		passes, more := r.fromServer(line, m)
		if passes {
			write(terminal, string(trust.mendAnswer(m, data)))
		}
		write(terminal, more...)
	})
}

// addTo puts the settings in a request that opens a conversation.
func (p *permissions) addTo(m message, data []byte) []byte {
	if p == nil || !opensThread(m.Method) {
		return data
	}
	if p.sandbox != "" { // a request takes only one of the two
		data = withValue(withValue(data, "/params/sandbox", p.sandbox), "/params/permissions", nil)
	} else if p.profile != "" {
		data = withValue(withValue(data, "/params/permissions", p.profile), "/params/sandbox", nil)
	}
	if p.approval != "" {
		data = withValue(data, "/params/approvalPolicy", p.approval)
	}
	return data
}

// withValue returns a message with one value set, or as it was if that cannot be done.
func withValue(data []byte, at jsontext.Pointer, value any) []byte {
	whole, err := hujson.Parse(data)
	if err != nil || whole.Patch(fmt.Appendf(nil, `[{"op":"add","path":%s,"value":%s}]`, host.JSON(at), host.JSON(value))) != nil {
		return data
	}
	return whole.Pack()
}

func opensThread(method string) bool {
	return method == "thread/start" || method == "thread/resume" || method == "thread/fork"
}

// commandLineOf returns the terminal's real command line, to which a wrapper may have added.
func commandLineOf(pid int) (line commandLine, known bool) {
	args := host.ArgumentsOf(pid)
	if ours := slices.Index(args, "--remote"); ours > 0 && ours+1 < len(args) {
		if line = parseLine(slices.Delete(args, ours, ours+2)[1:]); line.moved != nil {
			line.obstacle = fmt.Errorf("an app server does not take %s for a conversation that has begun", line.permission)
		}
		return line, true
	}
	return parseLine(nil), false
}
