//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/trace"
)

func TestWhatRealHostsHaveSaid(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(lanetest.Root(), "testdata", "traces", "*.txt"))
	require.NotEmpty(t, paths)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txt")
		t.Run(name, func(t *testing.T) {
			w := lanetest.New(t)
			host, _, _ := strings.Cut(name, "-")
			newReplay(w, host).play(w.Text(path))
		})
	}
}

// A replay stands for a host, which does as a trace says.
type replay struct {
	session
	host   string
	server *lanetest.Server
	plugin func(report string)
	codex  *fakeCodex
	// wakes has what Sidedoor has said to wake the host, but for posts.
	wakes chan string
	last  string
}

func newReplay(w lanetest.World, host string) *replay {
	r := &replay{host: host, wakes: make(chan string, 100)}
	input := filepath.Join(w.TempDir(), "input")
	w.Write(input, "")
	r.codex = newFakeCodex(w, r.wakes)
	r.session = newSession(w.With("SIDEDOOR_LAUNCH=one", "SIDEDOOR_QWEN_INPUT="+input, "SIDEDOOR_QWEN_OUTPUT="+input+"-events", "SIDEDOOR_CODEX="+r.codex.program, r.codex.env), "dev")
	go func() {
		for taken := 0; w.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			if text, _ := os.ReadFile(input); len(text) > taken {
				r.wakes <- string(text[taken:])
				taken = len(text)
			}
		}
	}()
	return r
}

func (r *replay) play(lines string) {
	n := 0
	defer func() {
		if r.Failed() {
			r.Logf("at line %d of the trace", n)
		}
	}()
	for line := range strings.Lines(lines) {
		n++
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		rest, want, _ := strings.Cut(rest, " =>")
		quoted, _ := json.Marshal(r.last)
		require.Equal(r, strings.TrimSpace(want), r.do(kind, strings.ReplaceAll(rest, `"`+trace.Woken+`"`, string(quoted))))
	}
	require.Empty(r, r.wakes)
	require.Empty(r, r.posts)
}

// do plays one line, and returns the gist of Sidedoor's answer.
func (r *replay) do(kind, rest string) (gist string) {
	switch kind {
	case "send":
		r.OK(append([]string{"send", "--lane", "test", "dev"}, strings.Fields(rest)...)...)
	case "serve":
		r.server = r.Start(r.LiveCommand("dev"))
		_, err := r.server.Request("initialize", jsontext.Value(`{"clientInfo":`+rest+`}`))
		require.NoError(r, err)
	case "call":
		result, err := r.server.Request("tools/call", jsontext.Value(rest))
		require.NoError(r, err)
		if gist = trace.Gist(string(result)); strings.Contains(gist, "mail-") {
			r.Until("it is read", func() bool { return r.Status("dev").Unread == 0 })
		}
	case "hook":
		gist = trace.Gist(r.Run(rest, "hook", "--lane=dev", "--host="+r.host).Stdout)
	case "rewake":
		gist = fmt.Sprint("exit ", r.Run(rest, "hook", "--lane=dev", "--wake").Code)
	case "status":
		r.setStatus(rest)
	case "report":
		r.report(rest)
	case "terminal", "server":
		r.codex.pass(r.World, kind, rest)
	case "woken":
		r.last = r.woken()
		require.Equal(r, rest, trace.Gist(r.last))
	case "lane":
		r.Until("the lane is "+rest, func() bool {
			row := r.Status("dev")
			return fmt.Sprintf("%q %d", row.Activity, row.Unread) == rest
		})
	default:
		r.Fatalf("a trace has no %q", kind)
	}
	return gist
}

func (r *replay) woken() string {
	if r.host == "claude" {
		return r.posted()
	}
	select {
	case text := <-r.wakes:
		return text
	case <-time.After(25 * time.Second):
		r.Fatal("the host was not woken")
		return ""
	}
}

// Write takes a plugin's notices.
func (r *replay) Write(line []byte) (int, error) {
	r.wakes <- string(line)
	return len(line), nil
}

func (r *replay) report(line string) {
	if r.plugin == nil {
		cmd := r.Command("hook", "--lane=dev", "--host="+r.host, "--follow")
		in, err := cmd.StdinPipe()
		require.NoError(r, err)
		cmd.Stdout = r
		r.Spawn(cmd)
		r.plugin = func(line string) { _, _ = fmt.Fprintln(in, line) }
	}
	r.plugin(line)
}

// playUntil replays a trace up to the first line that holds some words, and stops before it.
func playUntil(w lanetest.World, name, words string) *replay {
	host, _, _ := strings.Cut(name, "-")
	text := w.Text(filepath.Join(lanetest.Root(), "testdata", "traces", name+".txt"))
	before, _, found := strings.Cut(text, words)
	require.True(w, found, words)
	r := newReplay(w, host)
	r.play(before[:strings.LastIndex(before, "\n")+1])
	return r
}

func (r *replay) isDeaf(why string) {
	r.Helper()
	r.Until("it cannot be woken: "+why, func() bool { return strings.Contains(r.Status("dev").Deaf, why) })
	require.Equal(r, 1, r.Status("dev").Unread)
}

func TestCodexThatCannotTakeATurnBackShowsAsDeaf(t *testing.T) {
	r := playUntil(lanetest.New(t), "codex-refused", `"status":"failed"`)
	require.Contains(t, r.codex.shown.String(), "mail from test")
	turn := regexp.MustCompile(`.*"status":"failed".*\n`).FindString(r.Text(filepath.Join(lanetest.Root(), "testdata", "traces", "codex-refused.txt")))
	r.play(turn + "woken thread/revert\n" + `server {"id":"$OURS","error":{"code":-32601}}`)
	r.isDeaf("/new")
}

func TestCodexWhoseStatusIsUnknownShowsAsDeaf(t *testing.T) {
	r := playUntil(lanetest.New(t), "codex", "send mail-while-idle")
	r.play(`server {"method":"thread/status/changed","params":{"status":{"type":"resting"},"threadId":"id1"}}` + "\nsend one")
	r.isDeaf("status")
	r.play(`server {"method":"thread/status/changed","params":{"status":{"type":"idle"},"threadId":"id1"}}` + "\nwoken turn/start\nwoken thread/inject_items")
	require.Empty(t, r.Status("dev").Deaf)
}

func TestMailThatCodexDropsAtEscStaysUnread(t *testing.T) {
	r := playUntil(lanetest.New(t), "codex", `"method":"item/started"`)
	r.play(`server {"method":"turn/completed","params":{"threadId":"id1","turn":{"id":"id2","status":"interrupted"}}}` + "\n" + `lane "idle" 1`)
}

func TestQwenCodeThatIgnoresItsInputFileShowsAsDeaf(t *testing.T) {
	r := playUntil(lanetest.New(t), "qwen", "send mail-while-idle")
	r.play("send one\nwoken Sidedoor: 1 unread")
	r.isDeaf("input file")
}

func TestQwenCodeShowsNoActivityWhereNothingTellsOfAnApproval(t *testing.T) {
	r := playUntil(lanetest.New(t), "qwen", "PermissionRequest")
	const dialog = `{"hook_event_name":"PermissionRequest","session_id":"id0"`
	r.play("hook " + dialog + `,"agent_id":"helper"}` + "\n" + `lane "" 0` + "\n" + `hook {"hook_event_name":"SubagentStop","agent_id":"helper"}` + "\n" + `lane "busy" 0`)
	r.With("SIDEDOOR_QWEN_OUTPUT=").Run(dialog+"}", "hook", "--lane=dev", "--host=qwen")
	r.play(`lane "" 0`)
}
