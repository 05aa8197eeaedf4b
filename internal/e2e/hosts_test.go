//go:build e2e && linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// askFirst makes Claude Code prompt for any tool that is not allowed, which would stall these tests.
const askFirst = "--permission-mode=default"

func TestClaudeCodeWakes(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	started := filepath.Join(l.home, "old-server-started")
	l.Write(filepath.Join(l.project, ".mcp.json"), fmt.Sprintf(`{"mcpServers":{"claude-channel":{"command":"touch","args":[%q]}}}`, started))
	l.Write(filepath.Join(l.project, ".claude", "settings.json"), `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo own-hook"}]}]}}`)

	l.post("test", "arch", "mail-before-the-start")
	arch := l.open("claude", l.sidedoor, "run", "arch", "--allow", "test", "--", askFirst)
	arch.reads("mail-before-the-start")
	assert.NoFileExists(t, started, "the project's old entry was replaced")
	assert.Equal(t, 1, strings.Count(l.model.seen("claude")[0].tools, `__send_to_lane"`))

	requests := arch.rests()
	l.post("stray", "arch", "mail-that-is-blocked")
	assert.Equal(t, requests, arch.rests())

	l.post("test", "arch", "mail-while-idle")
	arch.reads("mail-while-idle")
	arch.rests()

	arch.say("/clear")
	arch.rests()
	l.post("test", "arch", "mail-after-clear")
	arch.reads("mail-after-clear")
	arch.rests()

	arch.say("PAUSE")
	assert.Contains(t, arch.sees("PAUSE"), "own-hook")
	l.post("test", "arch", "mail-in-mid-turn")
	close(l.model.release)
	assert.Regexp(t, notice, arch.sees("You are lane arch, in the folder"), "the very next request")
	arch.reads("mail-in-mid-turn")

	l.post("test", "arch", strings.Repeat("0123456789", 10_000)+"end-of-large-mail")
	arch.reads("end-of-large-mail")
	assert.NotContains(t, fmt.Sprint(l.model.seen("claude")), "mail-that-is-blocked")
}

func TestClaudeCodeKeepsTheUsersOwnFlags(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.Write(filepath.Join(l.project, "mine.json"), `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo own-hook"}]}]}}`)
	other := fmt.Sprintf(`{"mcpServers":{"mine":{"command":"node","args":[%q]}}}`, peer(t, originalScript))
	arch := l.open("claude", l.sidedoor, "run", "arch", "--", "claude", askFirst, "--mcp-config", other, "--settings", "mine.json")
	assert.Zero(t, arch.rests(), "with nothing unread")

	l.post("test", "arch", "mail-while-idle")
	arch.reads("mail-while-idle")
	arch.rests()
	arch.say("hello")
	assert.Contains(t, arch.sees("hello"), "own-hook")
	assert.Contains(t, fmt.Sprint(l.model.seen("claude")), "mcp__mine__send_to_lane")
}

func TestOneShotRunsUseTheToolsAndExit(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	l.post("test", "arch", "mail-that-waits")
	// A hook that waited for mail would hold Claude Code for ten minutes.
	assert.Equal(t, "done", run(t, l.project, "timeout", "30", l.sidedoor, "run", "arch", "--", "-p", askFirst, "hello"))
	tab{lab: l, host: "claude"}.reads("mail-that-waits")

	assert.Equal(t, "done", run(t, l.project, "timeout", "30", l.sidedoor, "run", "dev", "--", "codex", "exec", "-c", "hide_agent_reasoning=true", "RELAY out once"))
	assert.Equal(t, []string{"RELAY once"}, l.Read("out"))
}

func TestCodexWakes(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	started := filepath.Join(l.home, "old-server-started")
	l.codexConfig(fmt.Sprintf(`mcp_servers.claude-channel = { command = "touch", args = [%q], env = { LANE_NAME = "old", LANE_ALLOWED_SENDERS = "nobody" } }
hooks.UserPromptSubmit = [{ hooks = [{ type = "command", command = "echo own-hook" }] }]
`, started))

	l.post("test", "dev", "mail-before-the-start")
	dev := l.open("codex", l.sidedoor, "run", "dev", "--allow", "test", "--", "codex")
	dev.sees("own-hook")
	dev.reads("mail-before-the-start")
	assert.NoFileExists(t, started)

	requests := dev.rests()
	l.post("stray", "dev", "mail-that-is-blocked")
	assert.Equal(t, requests, dev.rests())

	l.post("test", "dev", "mail-while-idle")
	dev.reads("mail-while-idle")
	dev.rests()

	dev.say("PAUSE")
	dev.sees("PAUSE")
	requests = len(l.model.seen("codex"))
	l.post("test", "dev", "mail-in-mid-turn")
	time.Sleep(time.Second)
	close(l.model.release)
	dev.reads("mail-in-mid-turn")
	assert.Equal(t, requests+2, dev.rests(), "no turn follows for mail that was read")

	l.post("test", "dev", strings.Repeat("0123456789", 5000)+"middle-of-large-mail"+strings.Repeat("0123456789", 5000))
	dev.reads("middle-of-large-mail")
}

func TestABatonGoesFromClaudeCodeToCodexAndBack(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	dev := l.open("codex", l.sidedoor, "run", "dev", "--allow", "arch,test,human", "--", "codex", "stand by")
	arch := l.open("claude", l.sidedoor, "run", "arch", "--", askFirst)
	assert.Equal(t, 1, dev.rests())
	assert.Zero(t, arch.rests())

	arch.say("RELAY dev arch home")
	dev.reads("RELAY arch home")
	arch.reads("RELAY home")
}

func TestWhatConfigPrintsWakesBothHosts(t *testing.T) {
	l := newLab(t)
	if l == nil {
		return
	}
	claude := run(t, l.project, l.sidedoor, "config", "claude")
	l.Write(filepath.Join(l.project, ".mcp.json"), claude)
	l.Write(filepath.Join(l.project, ".claude", "settings.local.json"), claude)
	l.codexConfig(run(t, l.project, l.sidedoor, "config", "codex", "--lane", "dev") + "\n")

	dev := l.open("codex", "codex")
	dev.say("stand by")
	dev.sees("stand by")
	arch := l.open("claude", "LANE_NAME=arch", "claude", askFirst)
	l.post("human", "arch", "RELAY dev arch home")
	dev.reads("RELAY arch home")
	arch.reads("RELAY home")
}
