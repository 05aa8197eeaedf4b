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

	"github.com/nats-io/nats-server/v2/server"

	"sidedoor/internal/lanetest"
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
}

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
	return &service{w: w, ready: "Server is ready", command: func() *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = []string{envNATS + "=" + config}
		return cmd
	}}, "nats://" + address
}

// newCluster starts three servers, named by their index.
func newCluster(w lanetest.World) (nodes []*service, urls string) {
	routes := []string{freeAddress(w), freeAddress(w), freeAddress(w)}
	var all []string
	for i, route := range routes {
		node, url := newNATS(w, fmt.Sprintf("server_name: \"%d\"\ncluster { name: test, listen: %q, routes: [\"nats://%s\"] }",
			i, route, strings.Join(routes, `", "nats://`)))
		nodes, all = append(nodes, node.start()), append(all, url)
	}
	return nodes, strings.Join(all, ",")
}

func newBridge(w lanetest.World, url, local, remote string, more ...string) *service {
	return &service{w: w, ready: "bridging", command: func() *exec.Cmd {
		return w.Command(append([]string{"bridge", "--nats", url, "--lanes", local, "--remote", remote}, more...)...)
	}}
}
