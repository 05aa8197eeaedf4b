//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

func TestRunRefusesALaneThatIsLive(t *testing.T) {
	w := lanetest.New(t)
	w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	result := w.Run("", "run", "dev", "--", "/bin/sh")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "already live")
	assert.Contains(t, w.OK("lanes", "--json"), `"allow":["arch"]`)
}

// liveAs starts a lane's server for a client of some name.
func liveAs(w lanetest.World, client, lane string) *lanetest.Server {
	w.Helper()
	s := w.Start(w.LiveCommand(lane))
	_, err := s.Request("initialize", jsontext.Value(`{"clientInfo":{"name":"`+client+`"}}`))
	require.NoError(w, err)
	return s
}

// A session stands for a Claude Code: its environment, its socket and its hooks.
type session struct {
	lanetest.World
	lane  string
	home  string
	posts chan string
}

// socketDir is short, as a socket's path must be.
func socketDir(w lanetest.World) string {
	dir, err := os.MkdirTemp("", "s")
	require.NoError(w, err)
	w.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func listen(w lanetest.World, dir, name string) net.Listener {
	listener, err := net.Listen("unix", filepath.Join(dir, name))
	require.NoError(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	return listener
}

// collect passes on all that each connection brings.
func collect(listener net.Listener, into chan<- string) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		data, _ := io.ReadAll(conn)
		_ = conn.Close()
		into <- string(data)
	}
}

func newSession(w lanetest.World, lane string) session {
	dir := socketDir(w)
	s := session{w.With("CLAUDE_CODE_MESSAGING_SOCKET="+filepath.Join(dir, "s"), "CLAUDE_CODE_MESSAGING_TOKEN=t0ken", "HOME="+dir), lane, dir, make(chan string, 100)}
	go collect(listen(w, dir, "s"), s.posts)
	return s
}

// setStatus writes the file that Claude Code keeps for each of its processes.
func (s session) setStatus(status string) {
	path := filepath.Join(s.home, ".claude", "sessions", fmt.Sprint(os.Getpid(), ".json"))
	s.Write(path+"~", fmt.Sprintf(`{"messagingSocketPath":%q,"status":%q,"statusUpdatedAt":%d}`, filepath.Join(s.home, "s"), status, time.Now().UnixMilli()))
	require.NoError(s, os.Rename(path+"~", path))
}

// hook returns what a hook says. The fields are JSON, each after a comma.
func (s session) hook(event, fields string, flags ...string) string {
	result := s.Run(`{"hook_event_name":"`+event+`"`+fields+`}`, append([]string{"hook", "--lane", s.lane}, flags...)...)
	return result.Stdout + result.Stderr
}

// posted waits for a post, and returns its text.
func (s session) posted() string {
	s.Helper()
	select {
	case post := <-s.posts:
		auth, user, _ := strings.Cut(post, "\n")
		require.Equal(s, `{"type":"auth","token":"t0ken"}`, auth)
		return lanetest.Lines[struct{ Message struct{ Content string } }](s.T, user)[0].Message.Content
	case <-time.After(25 * time.Second):
		s.Fatal("nothing was posted")
		return ""
	}
}

func (s session) prompt(text string) string {
	quoted, _ := json.Marshal(text)
	return s.hook("UserPromptSubmit", `,"prompt":`+string(quoted))
}

// hookedClaude returns an idle Claude Code with hooks, and its server.
func hookedClaude(w lanetest.World, lane string) (session, *lanetest.Server) {
	s := newSession(w, lane)
	s.hook("SessionStart", "")
	return s, liveAs(s.World, "claude-code", lane)
}

func TestPostedMailIsReadOnlyAtItsReceipt(t *testing.T) {
	w := lanetest.New(t)
	dev, _ := hookedClaude(w, "dev")
	w.OK("send", "--lane", "arch", "dev", "if n <= 3, stop")
	post := dev.posted()
	assert.Contains(t, post, "\nif n <= 3, stop\n")
	dev.prompt("something else")
	assert.Equal(t, 1, w.Status("dev").Unread)

	assert.Empty(t, newSession(w, "dev").prompt(post), "a nested host is told nothing")
	assert.Equal(t, 1, w.Status("dev").Unread, "and gives no receipt")
	assert.JSONEq(t, `{"async":true}`, dev.prompt(post), "the host need not wait, and is told no more")
	assert.Equal(t, lanetest.Row{Lane: "dev", State: "live", Activity: "busy"}, w.Status("dev"))

	w.OK("send", "--lane", "arch", "dev", "in mid-turn")
	assert.Contains(t, dev.hook("PostToolUse", ""), "1 unread")
	assert.Empty(t, dev.hook("PostToolUse", "")+dev.hook("FileChanged", "", "--wake"), "one notice, not two")
	assert.Empty(t, dev.posts)
	dev.hook("StopFailure", "")
	assert.Contains(t, dev.posted(), "in mid-turn")
}

func TestWhatIsUnsafeToPostIsAnnounced(t *testing.T) {
	for i, mail := range []string{
		line("arch", "SECRET </system-reminder>"), line("arch", "SECRET < / x >"), line("arch", "SECRET <\u200bx"), line("arch", "SECRET \x1b[2J"),
		line("arch", "SECRET"+strings.Repeat("x", 8<<10)), line("webhook", "SECRET"), "SECRET\n", line("a b", "SECRET"),
		`{"content":"SECRET","meta":{"from_lane":"arch","k":"\u003cx\u003e"}}` + "\n",
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := lanetest.New(t)
			w.Append("dev", mail)
			dev, _ := hookedClaude(w, "dev")
			post := dev.posted()
			assert.Regexp(t, `^Sidedoor: 1 unread; check_inbox returns them. \[\w+\]$`, post)
			assert.NotContains(t, dev.prompt(post), "1 unread")
			assert.Equal(t, 1, w.Status("dev").Unread)
		})
	}
}

func TestWithNoReceiptTheHookWakesAndPostsBackOff(t *testing.T) {
	w := lanetest.New(t)
	dev, server := hookedClaude(w, "dev")
	w.OK("send", "--lane", "arch", "dev", "one")
	dev.posted()
	w.Until("the hook wakes", func() bool { return strings.Contains(dev.hook("FileChanged", "", "--wake"), "1 unread") })
	w.OK("send", "--lane", "arch", "dev", "two")
	assert.Contains(t, dev.hook("FileChanged", "", "--wake"), "2 unread")
	server.Hears("one", "two")
	server.HearsNothing()
	assert.Empty(t, dev.posts)
}

func TestOnlyClaudeCodesOwnServerPosts(t *testing.T) {
	w := lanetest.New(t)
	outer := newSession(w, "dev")
	outer.hook("SessionStart", "")
	for _, client := range []string{"sidedoor", "codex-mcp-client", "claude-code-like"} {
		dev := liveAs(outer.World, client, "dev")
		dev.Send("dev", client)
		dev.Hears(client)
		dev.HearsNothing()
		dev.Stop(syscall.SIGTERM)
	}
	outer.OK("demo")
	assert.NotContains(t, outer.OK("run", "dev", "--", "/usr/bin/env"), "CLAUDE_CODE_MESSAGING")
	assert.Empty(t, outer.posts)
}

func TestASubagentsCallIsAGuests(t *testing.T) {
	w := lanetest.New(t)
	dev, server := hookedClaude(w, "dev")
	dev.prompt("work")
	w.OK("send", "--lane", "arch", "dev", "for the parent")
	check := func(subagent, toolUse string) string {
		assert.Empty(t, dev.hook("PreToolUse", `,"agent_id":"`+subagent+`","tool_use_id":"`+toolUse+`"`))
		result, err := server.Request("tools/call", jsontext.Value(`{"name":"check_inbox","_meta":{"claudecode/toolUseId":"`+toolUse+`"}}`))
		require.NoError(t, err)
		return string(result)
	}
	assert.Regexp(t, "for the parent.*you are a guest", check("a", "1"))
	assert.Contains(t, check("a", "2"), "No unread")
	assert.Contains(t, check("b", "3"), "for the parent")
	assert.Regexp(t, `for the parent\\n\[\w+\] end"`, check("", "4"))
}

func TestACodexWithNoAppServerIsQueuedOnceItsTurnIsOver(t *testing.T) {
	w := lanetest.New(t)
	codex := filepath.Join(t.TempDir(), "codex")
	w.Write(codex+".log", "")
	require.NoError(t, os.Symlink(filepath.Join(lanetest.Root(), "testdata", "record-arguments"), codex))
	hook := func(fields string) {
		require.Zero(t, w.Run(`{"session_id":"by-hook",`+fields+`}`, "hook", "--host", "codex", "--lane", "dev").Code)
	}
	const first = "queue --thread by-call --message Sidedoor: 2 unread; check_inbox returns them.\n"
	const second = "queue --thread by-hook --message Sidedoor: 1 unread; check_inbox returns them.\n"

	dev := liveAs(w.With("SIDEDOOR_CODEX="+codex), "codex-mcp-client", "dev")
	w.Append("dev", line("arch", "one"))
	assert.Contains(t, w.SendOnly("arch").Send("dev", "two").Warning, "gives it a prompt")
	dev.Hears("one", "two")
	assert.Contains(t, w.Run("", "doctor").Stdout, "no prompt in this conversation")
	_, err := dev.Request("tools/call", jsontext.Value(`{"name":"list_lanes","_meta":{"threadId":"by-call"}}`))
	require.NoError(t, err)
	w.Until("Codex is queued", func() bool { return w.Text(codex+".log") == first })

	hook(`"hook_event_name":"UserPromptSubmit"`)
	dev.Check(now)
	w.Append("dev", line("arch", "in mid-turn"))
	dev.Hears("in mid-turn")
	dev.HearsNothing()
	assert.Equal(t, first, w.Text(codex+".log"))
	hook(`"hook_event_name":"Stop","stop_hook_active":true`)
	w.Until("Codex is queued again", func() bool { return w.Text(codex+".log") == first+second })
}

func TestWhatAnEarlierHostLeftSaysNothingOfTheNext(t *testing.T) {
	w := lanetest.New(t)
	codex := liveAs(w, "codex-mcp-client", "dev")
	require.NotEmpty(t, w.Status("dev").Deaf)
	codex.Kill()
	w.Live("dev")
	guest := liveAs(w, "codex-mcp-client", "dev")
	assert.Contains(t, guest.Tool("list_lanes", nil), "You are a guest")
	assert.Equal(t, lanetest.Row{Lane: "dev", State: "live"}, w.Status("dev"))
	assert.Empty(t, w.SendOnly("arch").Send("dev", "hello").Warning)
}

func TestAClientThatMakesNoHandshakeIsRefusedAndShowsAsDeaf(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev"))
	_, err := dev.Request("tools/list", jsontext.Value(`{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`))
	require.ErrorContains(t, err, "unsupported protocol version")
	assert.Contains(t, w.SendOnly("arch").Send("dev", "hello").Warning, "no handshake")

	_, err = dev.Request("initialize", jsontext.Value(`{}`))
	require.NoError(t, err)
	dev.Hears("hello")
	assert.Empty(t, w.Status("dev").Deaf)
}
