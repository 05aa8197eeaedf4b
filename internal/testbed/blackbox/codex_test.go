//go:build unix

package blackbox

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/trace"
)

// envCodex makes this test binary a codex that leads back to the test, by the sockets in a folder.
const envCodex = "TEST_FAKE_CODEX"

func runFakeCodex(dir string, args []string) {
	must := func(conn net.Conn, err error) net.Conn {
		if err != nil {
			log.Fatal(err)
		}
		return conn
	}
	switch args[0] {
	case "app-server":
		_ = os.Symlink(filepath.Join(dir, "server"), strings.TrimPrefix(args[2], "unix://"))
		time.Sleep(time.Hour)
	case "queue":
		_, _ = io.WriteString(must(net.Dial("unix", filepath.Join(dir, "queue"))), strings.Join(args, " "))
	case "--remote":
		relay, test := must(net.Dial("unix", strings.TrimPrefix(args[1], "unix://"))), must(net.Dial("unix", filepath.Join(dir, "terminal")))
		go func() { _, _ = io.Copy(test, relay) }()
		_, _ = io.Copy(relay, test)
	}
}

// A fakeCodex is the terminal and the app server on the two sides of the relay.
type fakeCodex struct {
	program, env string
	terminals    net.Listener
	servers      chan *websocket.Conn
	ends         map[string]*websocket.Conn
	passed, ours chan string // the messages that came through, and the ids of Sidedoor's own
	shown        lanetest.Buffer
}

var ourID = regexp.MustCompile(`"id":"(sidedoor-[\w-]+)"`)

func newFakeCodex(w lanetest.World, wakes chan<- string) *fakeCodex {
	dir := socketDir(w)
	c := &fakeCodex{program: filepath.Join(dir, "codex"), env: envCodex + "=" + dir, terminals: listen(w, dir, "terminal"),
		servers: make(chan *websocket.Conn, 1), passed: make(chan string, 100), ours: make(chan string, 100)}
	self, err := os.Executable()
	require.NoError(w, err)
	require.NoError(w, os.Symlink(self, c.program))
	go collect(listen(w, dir, "queue"), wakes)
	server := listen(w, dir, "server")
	go http.Serve(server, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { //nolint:errcheck // It ends with its listener.
		conn, _ := websocket.Accept(out, r, nil)
		c.servers <- conn
		for _, message, err := conn.Read(w.Context()); err == nil; _, message, err = conn.Read(w.Context()) {
			if id := ourID.FindSubmatch(message); id != nil {
				c.ours <- string(id[1])
				wakes <- string(message)
			} else {
				c.passed <- string(message)
			}
		}
	}))
	return c
}

func (c *fakeCodex) launch(w lanetest.World) {
	run := w.Spawn(w.Command("run", "dev", "--", c.program))
	run.WaitDelay = time.Second
	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return c.terminals.Accept() }}}
	terminal, _, err := websocket.Dial(w.Context(), "ws://localhost/", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes it.
	require.NoError(w, err)
	c.ends = map[string]*websocket.Conn{"terminal": terminal, "server": <-c.servers}
	go func() {
		for _, message, err := terminal.Read(w.Context()); err == nil; _, message, err = terminal.Read(w.Context()) {
			if strings.Contains(string(message), "Sidedoor: mail from") {
				_, _ = c.shown.Write(message)
			} else {
				c.passed <- string(message)
			}
		}
	}()
}

// pass writes a message from one end, and returns it as it reaches the other. An answer to Sidedoor must not.
func (c *fakeCodex) pass(w lanetest.World, from, message string) string {
	if c.ends == nil {
		c.launch(w)
	}
	answersUs := strings.Contains(message, trace.Ours)
	if answersUs {
		message = strings.Replace(message, trace.Ours, <-c.ours, 1)
	}
	require.NoError(w, c.ends[from].Write(w.Context(), websocket.MessageText, []byte(message)))
	if answersUs {
		return ""
	}
	passed := <-c.passed
	require.NotContains(w, passed, `"id":"sidedoor-`)
	return passed
}
