//go:build unix

package blackbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// envNATS makes this test binary a real nats-server, so that tests can kill -9 one.
const envNATS = "TEST_NATS_CONFIG"

func serveNATS(config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return nil
}

var portsGiven atomic.Int32

// freeAddress never gives a port twice, nor one that the kernel hands out, since
// a port stands free whenever its server has been killed.
func freeAddress(w lanetest.World) (address string) {
	w.Until("a port is free", func() bool {
		address = fmt.Sprint("127.0.0.1:", 12_000+os.Getpid()%100*200+int(portsGiven.Add(1)))
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

// A service is a process that a test kills and starts again.
type service struct {
	*lanetest.Process
	w       lanetest.World
	command func() *exec.Cmd
	ready   string // what it says once it works
	dir     string // of a NATS server: its configuration and its store
}

// wipe removes the store of a server that is down.
func (s *service) wipe() { require.NoError(s.w, os.RemoveAll(filepath.Join(s.dir, "jetstream"))) }

func (s *service) start() *service {
	s.Process = s.w.Spawn(s.command())
	return s
}

func (s *service) await() *service {
	s.w.Helper()
	s.w.Says(&s.Output, s.ready)
	return s
}

// newNATS returns a server, not yet started, with JetStream and otherwise default settings.
func newNATS(w lanetest.World, more string) (s *service, url string) {
	dir, address := w.TempDir(), freeAddress(w)
	config := filepath.Join(dir, "nats.conf")
	w.Write(config, fmt.Sprintf("listen: %q\njetstream { store_dir: %q }\n%s", address, dir, more))
	return &service{w: w, dir: dir, ready: "Server is ready", command: func() *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = []string{envNATS + "=" + config}
		return cmd
	}}, "nats://" + address
}

// edit changes the configuration of a server, for its next start or SIGHUP.
func (s *service) edit(old, with string) *service {
	config := filepath.Join(s.dir, "nats.conf")
	require.Contains(s.w, s.w.Text(config), old)
	s.w.Write(config, strings.Replace(s.w.Text(config), old, with, 1))
	return s
}

// newCluster starts three servers, named by their index.
func newCluster(w lanetest.World, more string) (nodes []*service, urls string) {
	routes := []string{freeAddress(w), freeAddress(w), freeAddress(w)}
	var all []string
	for i, route := range routes {
		node, url := newNATS(w, fmt.Sprintf("server_name: \"%d\"\ncluster { name: test, listen: %q, routes: [\"nats://%s\"] }\n%s",
			i, route, strings.Join(routes, `", "nats://`), more))
		nodes, all = append(nodes, node.start()), append(all, url)
	}
	return nodes, strings.Join(all, ",")
}

// slowLink returns a URL that reaches a server at so many bytes a second, each way.
func slowLink(w lanetest.World, url string, rate int) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		buf := make([]byte, rate/20)
		for n, err := from.Read(buf); err == nil; n, err = from.Read(buf) {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
			_, _ = to.Write(buf[:n]) // the other direction meets the error too
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func newBridge(w lanetest.World, url, local, remote string, more ...string) *service {
	return &service{w: w, ready: "bridging", command: func() *exec.Cmd {
		return w.Command(append([]string{"bridge", "--nats", url, "--lanes", local, "--remote", remote}, more...)...)
	}}
}
