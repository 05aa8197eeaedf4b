//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/trace"
)

// envTap names a build of trace/tap. With it, these tests write testdata/traces anew.
const envTap = "SIDEDOOR_TAP"

// A recording is a lane named dev, whose trace is being written.
type recording struct {
	*lab
	tab hostlab.Tab
}

func record(t *testing.T, name string, command []string, before func(*lab), day func(recording)) {
	if os.Getenv(envTap) == "" {
		t.Skip("this records a trace; see docs/architecture.md")
	}
	inLab(t, func(l *lab) {
		bin := filepath.Join(l.hosts.Home, "bin")
		run(t, "", "install", os.Getenv(envTap), l.hosts.Sidedoor)
		require.NoError(t, os.Rename(filepath.Join(bin, "codex"), filepath.Join(bin, "real-codex")))
		require.NoError(t, os.Symlink(l.hosts.Sidedoor, filepath.Join(bin, "codex")))
		if before != nil {
			before(l)
		}
		r := recording{l, l.launch("dev", append([]string{"--"}, command...)...)}
		r.rests()
		day(r)
		l.Write(filepath.Join(lanetest.Root(), "testdata", "traces", name+".txt"), trace.Scrub(l.Text(trace.Path())))
	})
}

// rests waits until nothing more happens, and notes how the lane then stands.
func (r recording) rests() {
	r.tab.Rests()
	row := r.Status("dev")
	trace.Note("lane", fmt.Sprintf("%q %d", row.Activity, row.Unread))
}

func (r recording) send(args ...string) {
	trace.Note("send", strings.Join(args, " "))
	r.OK(append([]string{"send", "--lane", "test", "dev"}, args...)...)
	r.rests()
}

func (r recording) say(text string) {
	r.tab.Say(text)
	r.rests()
}

// aTurn has mail come behind a dialog, if the host has one, and while a tool runs.
func (r recording) aTurn(tool, input string, dialog bool) {
	r.model.Teach("slow", tool, input)
	r.say("DO slow")
	if dialog {
		r.send("mail-behind-a-dialog")
		r.tab.Press("Enter")
		r.rests()
	} else {
		r.send("mail-in-a-turn")
	}
	r.Write(filepath.Join(r.hosts.Project, "go"), "")
	r.rests()
}

func (r recording) aDay(tool, input string, dialog bool, failure, newConversation string) {
	r.send("mail-while-idle")
	r.aTurn(tool, input, dialog)
	r.say(failure)
	r.send("mail-after-an-error")
	r.send("--fyi", "mail-that-can-wait")
	r.send("--ask", "mail-that-asks")
	r.say(newConversation)
	r.rests()
}

const waitsForGo = `{"command":"touch ran; until [ -e go ]; do sleep 0.1; done","description":"x"}`

func TestRecordClaudeCode(t *testing.T) {
	record(t, "claude", []string{"claude", askFirst}, nil, func(r recording) {
		r.aDay("Bash", waitsForGo, true, "FAIL 429", "/clear")
		r.say("PAUSE")
		r.send("mail-before-esc")
		r.tab.Press("Escape")
		r.rests()
	})
}

func TestRecordCodex(t *testing.T) {
	record(t, "codex", []string{"codex"}, nil, func(r recording) { r.aDay("exec_command", slowCommand, true, "FAIL 400", "/new") })
}

func TestRecordCodexBehindAGateway(t *testing.T) {
	refuse := func(l *lab) { l.model.PutBehind(hostlab.Gateway{Refuses: 422}) }
	record(t, "codex-refused", []string{"codex"}, refuse, func(r recording) {
		r.send("mail-that-is-refused")
		r.send("--ask", "mail-that-asks")
		r.say("/compact")
	})
}

func TestRecordCodexWithHooks(t *testing.T) {
	profile := func(l *lab) { l.Write(filepath.Join(l.hosts.Home, ".codex", "own.config.toml"), "") }
	record(t, "codex-hooks", []string{"codex", "-p", "own"}, profile, func(r recording) {
		r.say("hello")
		r.send("mail-while-idle")
		r.tab.Sees("mail-while-idle")
		r.rests()
		r.aTurn("exec_command", slowCommand, true)
	})
}

func TestRecordPi(t *testing.T) {
	record(t, "pi", []string{"pi"}, nil, func(r recording) { r.aDay("bash", waitsForGo, false, "FAIL 400", "hello") })
}

func TestRecordOpenCode(t *testing.T) {
	record(t, "opencode", []string{"opencode"}, nil, func(r recording) { r.aDay("bash", waitsForGo, true, "FAIL 400", "/new") })
}

func TestRecordQwenCode(t *testing.T) {
	record(t, "qwen", []string{"qwen"}, nil, func(r recording) { r.aDay("run_shell_command", waitsForGo, true, "FAIL 400", "/clear") })
}

func TestRecordGeminiCLI(t *testing.T) {
	wire := func(l *lab) {
		l.Write(filepath.Join(l.hosts.Project, ".gemini", "settings.json"), l.shell("config", "gemini"))
	}
	record(t, "gemini", []string{"gemini"}, wire, func(r recording) {
		r.send("--ask", "mail-while-idle")
		r.say("hello")
		r.say("/clear")
		r.say("hello")
	})
}
