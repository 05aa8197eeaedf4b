//go:build unix

package lanetest

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/mcpclient"
)

// A Server is a running MCP server, with the test as its host.
type Server struct {
	*mcpclient.Client
	w      World
	Stderr Buffer
}

// LiveCommand returns the command of a live lane's server.
func (w World) LiveCommand(name string, env ...string) *exec.Cmd {
	cmd := w.Command()
	cmd.Env = append(append(cmd.Env, "LANE_NAME="+name, "CHANNEL_INJECT=1"), env...)
	return cmd
}

// Start starts a server and sends it nothing.
func (w World) Start(cmd *exec.Cmd) *Server {
	w.Helper()
	s := &Server{w: w}
	if cmd.Stderr == nil {
		cmd.Stderr = &s.Stderr
	}
	cmd.WaitDelay = time.Second
	var err error
	s.Client, err = mcpclient.Start(cmd)
	require.NoError(w, err)
	w.Cleanup(func() {
		s.Kill()
		_ = s.Stdout.Close()
		require.NotContains(w, s.Stderr.String(), "DATA RACE")
	})
	return s
}

// Connect starts a server and shakes hands.
func (w World) Connect(cmd *exec.Cmd) *Server {
	w.Helper()
	s := w.Start(cmd)
	_, err := s.Initialize()
	require.NoError(w, err, "%s", &s.Stderr)
	return s
}

// Live starts a live lane.
func (w World) Live(name string, env ...string) *Server {
	w.Helper()
	return w.Connect(w.LiveCommand(name, env...))
}

// SendOnly starts a send-only lane.
func (w World) SendOnly(name string) *Server {
	w.Helper()
	return w.Live(name, "CHANNEL_INJECT=")
}

// Kill ends the server with kill -9. What it wrote can still be read.
func (s *Server) Kill() {
	_ = s.Cmd.Process.Kill()
	_ = s.Cmd.Wait()
}

// Exits waits for the server to end by itself, with success. Its stdin stays open.
func (s *Server) Exits() {
	s.w.Helper()
	watchdog := time.AfterFunc(20*time.Second, func() { _ = s.Cmd.Process.Kill() })
	defer watchdog.Stop()
	require.NoError(s.w, s.Cmd.Wait(), "%s", &s.Stderr)
}

// Stop ends the server with a signal.
func (s *Server) Stop(signal os.Signal) {
	s.w.Helper()
	require.NoError(s.w, s.Cmd.Process.Signal(signal))
	s.Exits()
}

// Tool calls a tool that must succeed.
func (s *Server) Tool(name string, arguments any) string {
	s.w.Helper()
	text, err := s.Call(name, arguments)
	require.NoError(s.w, err)
	return text
}

// A Receipt is the result of send_to_lane.
type Receipt struct {
	OK                        bool
	To                        string `json:"delivered_to"`
	From                      string `json:"from_lane"`
	ReplyTo                   string `json:"reply_to"`
	Inbox, ID, State, Warning string
}

// Send sends a text that must be stored.
func (s *Server) Send(target, text string) Receipt {
	s.w.Helper()
	return s.Post(mcpclient.Send{Target: target, Text: text})
}

// Post sends a message that must be stored.
func (s *Server) Post(message mcpclient.Send) (r Receipt) {
	s.w.Helper()
	require.NoError(s.w, Decode(s.Tool("send_to_lane", message), &r))
	require.True(s.w, r.OK)
	return r
}

// Bell waits for a doorbell.
func (s *Server) Bell() mcpclient.Doorbell {
	s.w.Helper()
	bell, err := s.Doorbell()
	require.NoError(s.w, err, "%s", &s.Stderr)
	return bell
}

// Hears requires that the next doorbells carry these texts.
func (s *Server) Hears(texts ...string) {
	s.w.Helper()
	for _, text := range texts {
		require.Equal(s.w, text, s.Bell().Content)
	}
}

// HearsNothing requires that no doorbell comes within two polls.
func (s *Server) HearsNothing() {
	s.w.Helper()
	time.Sleep(1100 * time.Millisecond)
	bells, err := s.Doorbells()
	require.NoError(s.w, err)
	require.Empty(s.w, bells)
}

// FillsItsPipe waits until the server is held up by a host that is not reading:
// it has mail to ring, and yet its journal stands still.
func (s *Server) FillsItsPipe(lane string) {
	s.w.Helper()
	before, same := "", 0
	s.w.Until("the server's output is full", func() bool {
		journal, _ := os.ReadFile(s.w.Offset(lane))
		same++
		if string(journal) != before {
			before, same = string(journal), 0
		}
		return same >= 3
	})
}

// LastWords returns the doorbells that a server which has ended left unread.
func (s *Server) LastWords() (texts []string) {
	for bell, err := s.Doorbell(); err == nil; bell, err = s.Doorbell() {
		texts = append(texts, bell.Content)
	}
	return texts
}

// Check returns the texts of the messages that check_inbox returns.
func (s *Server) Check(arguments mcpclient.Check) []string {
	s.w.Helper()
	return Unframe(strings.Join(s.Parts(arguments), ""))
}

var part = regexp.MustCompile(`^(\[\w+\] part (\d+) of (\d+))\n`)

// Parts calls check_inbox until it has a whole page, and returns each part without the lines around it.
func (s *Server) Parts(arguments mcpclient.Check) (parts []string) {
	s.w.Helper()
	for {
		result := s.Tool("check_inbox", arguments)
		place := part.FindStringSubmatch(result)
		if place == nil {
			return append(parts, result)
		}
		text, _, _ := strings.Cut(result[len(place[0]):], "\n"+place[1]+" ends.")
		parts = append(parts, text)
		if place[2] == place[3] {
			return parts
		}
	}
}

// Unframe splits a result of check_inbox by the rule that its first line states.
func Unframe(result string) (texts []string) {
	mark := regexp.MustCompile(`^\d+ messages?\. Only lines marked (\w+)`).FindStringSubmatch(result)
	if mark == nil {
		return nil
	}
	parts := strings.Split(result, "\n["+mark[1]+"] ")
	for _, part := range parts[1 : len(parts)-1] {
		_, text, _ := strings.Cut(part, "\n")
		texts = append(texts, text)
	}
	return texts
}
