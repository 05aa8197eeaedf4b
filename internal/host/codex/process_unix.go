//go:build unix

package codex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/project"
)

// startTime allows for an npx that first downloads Codex.
const startTime = 2 * time.Minute

// janitor ends the app server's process group, and removes its folder, once its
// input ends. So that happens even if this process is killed. Its input is the
// ids of the terminal's processes, which must end too.
const janitor = `while read -r pid; do terminal="$terminal $pid"; done; kill -TERM $terminal
for step in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do kill -TERM -"$1" || break; sleep 0.05; done
kill -KILL -"$1"; rm -rf "$2"`

// An appServer is a Codex app server that only this launch can reach. Whoever
// opens its socket controls the agent, so that is in a private folder.
type appServer struct {
	folder, workDir string
	janitor         *exec.Cmd
	toJanitor       io.WriteCloser
}

func (a *appServer) socket() string { return filepath.Join(a.folder, "server") }

func startAppServer(c *host.Command, line commandLine, wiring []string) (_ *appServer, err error) {
	if line.obstacle != nil {
		return nil, line.obstacle
	}
	for _, word := range c.Program {
		// These move Codex out of our process group, or out of our reach.
		if name := host.ProgramName(word); slices.Contains([]string{"timeout", "setsid", "sudo", "doas"}, name) {
			return nil, fmt.Errorf("no app server is started behind %s", name)
		}
	}
	a := &appServer{}
	if a.workDir, err = filepath.Abs(line.dir); err != nil {
		return nil, err
	}
	if a.folder, err = os.MkdirTemp(shortTempDir(), "sidedoor-"); err != nil {
		return nil, err
	}
	output, err := os.Create(filepath.Join(a.folder, "log"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.folder))
	}
	defer output.Close()
	server := c.With(slices.Concat([]string{"app-server", "--listen", "unix://" + a.socket()}, wiring, line.server)...)
	server.Stdout, server.Stderr, server.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	if err := server.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.folder))
	}
	exited := make(chan error, 1)
	go func() { exited <- server.Wait() }()
	if err := a.startJanitor(server.Process.Pid); err != nil {
		return nil, errors.Join(err, syscall.Kill(-server.Process.Pid, syscall.SIGKILL), os.RemoveAll(a.folder))
	}
	if !a.awaitSocket(exited) {
		said, _ := os.ReadFile(output.Name())
		a.stop()
		return nil, fmt.Errorf("its app server did not start (%.200s)", strings.Join(strings.Fields(string(said)), " "))
	}
	return a, nil
}

// shortTempDir allows for a socket's path, which ends at about 100 bytes.
func shortTempDir() string {
	if dir := os.TempDir(); len(dir) < 64 {
		return dir
	}
	return "/tmp"
}

func (a *appServer) startJanitor(group int) (err error) {
	a.janitor = exec.Command("/bin/sh", "-c", janitor, "sh", strconv.Itoa(group), a.folder)
	a.janitor.Env, a.janitor.SysProcAttr = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	if a.toJanitor, err = a.janitor.StdinPipe(); err != nil {
		return err
	}
	return a.janitor.Start()
}

func (a *appServer) awaitSocket(exited <-chan error) bool {
	for start := time.Now(); len(exited) == 0 && time.Since(start) < startTime; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(a.socket()); err == nil {
			return true
		}
	}
	return false
}

func (a *appServer) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", a.socket())
	}}}
}

// endWith has the janitor end a process of the terminal too.
func (a *appServer) endWith(pid int) {
	if pid > 1 {
		_, _ = fmt.Fprintln(a.toJanitor, pid)
	}
}

func (a *appServer) stop() {
	_ = a.toJanitor.Close()
	_ = a.janitor.Wait()
}

// runTerminal holds the lane, and runs Codex's terminal on the app server until that ends.
func (a *appServer) runTerminal(c *host.Command, line commandLine, tell func(string)) (code int, err error) {
	session, err := c.Hold()
	if err != nil {
		a.stop()
		return 0, err
	}
	defer session.Leave()
	defer a.stop() // first, so that none of its servers takes the lane over
	front, err := net.Listen("unix", filepath.Join(a.folder, "terminal"))
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r := &relay{watch: newWatch(&agent.Agent{Lane: c.Lane, Host: name, Instance: relayInstance, Session: session}, newRole(c)), app: a, moved: line.moved}
	r.start(ctx, front)

	// Without --cd, the terminal neither asks whether to trust the folder nor keeps to its conversations.
	terminal := c.With(append([]string{"--remote", "unix://" + front.Addr().String(), "--cd", a.workDir}, line.terminal...)...)
	code, err = host.Supervise(terminal, a.endWith)
	if hidden := r.refused.Load(); hidden != nil {
		return 0, *hidden
	}
	if code == 0 && err == nil { // Codex has just advised to reconnect
		tell("that app server ends now; to go on, use " + project.Restart(c.Lane.Box()))
	}
	return code, err
}

// newRole is for a resumed conversation, which keeps its first instructions until it is compacted.
func newRole(c *host.Command) string {
	if !c.RoleHasChanged() {
		return ""
	}
	return "The role that you were given before holds no longer.\n" + c.Role()
}
