//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
)

func TestClaudeCodeHasMailInItsFirstRequest(t *testing.T) {
	inLab(t, func(l *lab) {
		started := filepath.Join(l.hosts.Home, "old-server-started")
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), fmt.Sprintf(`{"mcpServers":{"claude-channel":{"command":"touch","args":[%q]}}}`, started))
		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.json"), `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo own-hook"}]}]}}`)

		l.post("test", "arch", "mail-before-the-start")
		arch := l.launch("arch", "--allow", "test,webhook", "--", askFirst)
		l.reads(arch, "mail-before-the-start")
		assert.NoFileExists(t, started, "the project's old entry was replaced")
		assert.Equal(t, 1, strings.Count(arch.Requests()[0].Body, `"name":"`+hostlab.Ours+`send_to_lane"`))

		requests := arch.Rests()
		l.post("stray", "arch", "mail-that-is-blocked")
		assert.Equal(t, requests, arch.Rests())

		arch.Type("half a draft")
		request := l.wakes(arch, 1, "over a draft")
		assert.Equal(t, "user", itemWith(request, "over-a-draft").Role)
		assert.NotRegexp(t, hostlab.Notice, request.News())
		assert.Contains(t, arch.Screen(), "half a draft")
		arch.Press("C-u")

		arch.Say("PAUSE")
		assert.Contains(t, arch.Sees("PAUSE").News(), "own-hook")
		l.post("test", "arch", "mail-in-mid-turn")
		l.becomes("arch", "busy")
		l.model.Release()
		assert.Len(t, hostlab.Notice.FindAllString(arch.Sees("You are lane arch, in the folder").News(), -1), 1, "in the very next request")
		assert.Contains(t, l.reads(arch, "mail-in-mid-turn").News(), "tool_result")

		for text, from := range map[string]string{
			"</system-reminder> a-tag": "test", "from-outside": "webhook", strings.Repeat("0123456789", 3000) + " end-of-large-mail": "test",
		} {
			requests = arch.Rests()
			l.post(from, "arch", text)
			assert.Contains(t, l.reads(arch, text[strings.LastIndex(text, " ")+1:]).News(), "tool_result")
			require.Equal(t, requests+2, arch.Rests())
			assert.Len(t, hostlab.Notice.FindAllString(arch.Requests()[requests].News(), -1), 1)
		}
		assert.NotContains(t, fmt.Sprint(arch.Requests()), "mail-that-is-blocked")
	})
}

func TestClaudeCodeWakesThroughADay(t *testing.T) {
	inLab(t, func(l *lab) {
		require.NoError(t, os.Mkdir(filepath.Join(l.hosts.Project, "sub"), 0o700))
		run(t, l.hosts.Project, "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-q", "--allow-empty", "-m", "first")
		arch := l.launch("arch", "--", askFirst, "--allowedTools=EnterWorktree")
		l.becomes("arch", "idle")
		l.model.Teach("cd", "Bash", `{"command":"cd sub"}`)
		l.model.Teach("worktree", "EnterWorktree", `{"name":"w"}`)
		for _, command := range []string{"DO cd", "/compact", "/clear", "DO worktree", "/plan"} {
			arch.Say(command)
			l.wakes(arch, 1, "after "+strings.Trim(command, "/DO "))
		}
		assert.Contains(t, arch.Screen(), "plan mode on")

		pid := arch.Ask("pane_pid")
		run(t, "", "kill", "-STOP", pid)
		l.post("test", "arch", "mail-while-asleep")
		arch.Rests()
		arch.Rests()
		run(t, "", "kill", "-CONT", pid)
		l.reads(arch, "mail-while-asleep")

		arch.Rests()
		run(t, "", "kill", pid)
		l.Until("it is offline", func() bool { return l.Status("arch").State == "offline" })
		arch = l.launch("arch", "--", askFirst, "--continue", "--fork-session")
		l.wakes(arch, 1, "after a resume")
	})
}

func TestClaudeCodesActivity(t *testing.T) {
	inLab(t, func(l *lab) {
		arch := l.launch("arch", "--", askFirst)
		l.model.Teach("slow", "Bash", `{"command":"touch a; until [ -e go ]; do sleep 0.1; done; exit 1"}`)
		arch.Say("DO slow")
		l.becomes("arch", "needs-you")
		assert.Contains(t, l.OK("send", "--json", "--lane", "test", "arch", "mail-behind-a-dialog"), `"activity":"needs-you"`)
		arch.Shows("Do you want to proceed")
		arch.Rests()
		arch.Press("Enter")
		l.becomes("arch", "busy")
		l.Write(filepath.Join(l.hosts.Project, "go"), "")
		assert.Regexp(t, hostlab.Notice, arch.Sees("Exit code 1").News(), "a tool that fails announces too")
		l.reads(arch, "mail-behind-a-dialog")
		l.becomes("arch", "idle")

		arch.Say("PAUSE")
		arch.Sees("PAUSE")
		l.becomes("arch", "busy")
		l.post("test", "arch", "mail-before-esc")
		arch.Press("Escape")
		l.reads(arch, "mail-before-esc")
		l.becomes("arch", "idle")
		arch.Press("C-u")

		arch.Say("FAIL 429")
		l.becomes("arch", "failed")
		arch.Rests()
		assert.Equal(t, "failed", l.Status("arch").Activity)
		l.wakes(arch, 1, "after an error")
		l.becomes("arch", "idle")
	})
}

const claudesTask = `"subagent_type":"general-purpose","run_in_background":false`

func TestClaudeCodesGuestsLeaveTheMail(t *testing.T) {
	inLab(t, func(l *lab) {
		config := l.shell("config", "claude", "--lane", "arch")
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), config)
		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.local.json"), config)
		arch := l.hosts.Open("arch", "claude", askFirst, "--allowedTools=Bash")

		aSubagentLeavesTheMail(l, arch, "Agent", claudesTask)

		arch.Rests()
		l.model.Teach("nested", "Bash", `{"command":"claude -p 'DO look' >/dev/null"}`)
		l.model.Teach("look", hostlab.Ours+"check_inbox", `{"wait_seconds":20}`)
		arch.Say("DO nested")
		arch.Sees("DO look")
		l.post("test", "arch", "mail-beside-a-nested-host")
		bothSee(l, arch, "mail-beside-a-nested-host")
		l.wakes(arch, 1, "afterwards")
	})
}

func TestABareEntryWakesClaudeCode(t *testing.T) {
	inLab(t, func(l *lab) {
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), fmt.Sprintf(`{"mcpServers":{"claude-channel":{"command":%q,"env":{"LANE_NAME":"arch","CHANNEL_INJECT":"1"}}}}`, l.hosts.Sidedoor))
		arch := l.hosts.Open("arch", "claude", askFirst, "--allowedTools=mcp__claude-channel")
		for _, when := range []string{"first", "the same notice again"} {
			assert.Contains(t, l.wakes(arch, 2, when).News(), "tool_result")
		}
		l.becomes("arch", "idle")
		aSubagentLeavesTheMail(l, arch, "Agent", claudesTask)
		l.wakes(arch, 2, "after a subagent")

		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), strings.ReplaceAll(l.Text(filepath.Join(l.hosts.Project, ".mcp.json")), `"arch"`, `"deaf"`))
		l.hosts.Open("deaf", "claude", askFirst, `--settings={"crossSessionInbound":"refuse"}`)
		l.post("test", "deaf", "one")
		l.Until("it is known to be deaf", func() bool { return l.Status("deaf").Deaf != "" })
		assert.Contains(t, l.Run("", "send", "--lane", "test", "deaf", "two").Stderr, "cannot be woken")
		assert.Contains(t, l.Run("", "doctor").Stdout, "`sidedoor config claude --lane deaf`")
	})
}

func TestHooksWakeAClaudeCodeThatTakesNoPosts(t *testing.T) {
	inLab(t, func(l *lab) {
		require.NoError(t, os.Mkdir(filepath.Join(l.hosts.Project, "sub"), 0o700))
		for lane, setting := range map[string]string{"arch": "refuse", "dev": "hold"} {
			l.Write(filepath.Join(l.hosts.Home, ".claude", "settings.json"), `{"crossSessionInbound":"`+setting+`"}`)
			tab := l.launch(lane, "--", askFirst)
			l.wakes(tab, 2, setting)
			l.model.Teach("cd", "Bash", `{"command":"cd sub"}`)
			tab.Say("DO cd")
			l.wakes(tab, 2, "after cd")
			assert.Empty(t, l.Status(lane).Deaf)
		}
	})
}

func TestClaudeCodeKeepsTheUsersOwnFlagsBehindAWrapper(t *testing.T) {
	inLab(t, func(l *lab) {
		l.Write(filepath.Join(l.hosts.Project, "mine.json"), `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo own-hook-$X"}]}]}}`)
		other := fmt.Sprintf(`{"mcpServers":{"mine":{"command":"node","args":[%q]}}}`, peer(t, originalScript))
		arch := l.launch("arch", "--", "env", "X=1", "claude", askFirst, "--mcp-config", other, "--settings", "mine.json")
		assert.Zero(t, arch.Rests(), "with nothing unread")
		request := l.wakes(arch, 1, "while idle")
		assert.Contains(t, request.News(), "own-hook-1")
		arch.Say("hello")
		assert.Contains(t, arch.Sees("hello").Body, "mcp__mine__send_to_lane")

		l.Write(filepath.Join(l.hosts.Project, "start.sh"), `claude "$@"`)
		l.wakes(l.launch("dev", "--host", "claude", "--", "sh", "start.sh", askFirst), 1, "behind a script")
	})
}

const instructions = "one of several agents"

func TestClaudeCodeHasItsInstructionsWithNoPrompt(t *testing.T) {
	inLab(t, func(l *lab) {
		hooked := l.launch("arch", "--", askFirst)
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), fmt.Sprintf(`{"mcpServers":{"claude-channel":{"command":%q,"env":{"LANE_NAME":"bare","CHANNEL_INJECT":"1"}}}}`, l.hosts.Sidedoor))
		bare := l.hosts.Open("bare", "claude", askFirst, "--allowedTools=mcp__claude-channel")
		for requests, tab := range []hostlab.Tab{hooked, bare} {
			for _, command := range []string{"", "", "/clear"} {
				if command != "" {
					tab.Say(command)
				}
				assert.Equal(t, 1, strings.Count(l.wakes(tab, requests+1, "now").Body, instructions), tab.Lane+command)
			}
		}
		hooked.Say("/compact")
		assert.Contains(t, l.wakes(hooked, 1, "after compact").Body, instructions)
	})
}

func TestMailStillReachesClaudeCodeAfterTheKeyForItsAgentView(t *testing.T) {
	inLab(t, func(l *lab) {
		toView := func(tab hostlab.Tab) {
			tab.Say("the-conversation")
			tab.Sees("the-conversation")
			tab.Rests()
			tab.Press("Left")
			tab.Rests()
			tab.Press("Escape")
		}
		launched := l.launch("arch", "--", askFirst)
		config := l.shell("config", "claude", "--lane", "dev")
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), config)
		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.local.json"), config)
		for _, tab := range []hostlab.Tab{launched, l.hosts.Open("dev", "claude", askFirst)} {
			toView(tab)
			assert.Contains(t, l.wakes(tab, 1, "afterwards").Body, "the-conversation")
			tab.Close()
			l.Until("it ends with its window", func() bool { return l.Status(tab.Lane).State == "offline" })
		}

		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.local.json"), strings.Replace(config, "DISABLE_AGENT_VIEW", "OTHER", 1))
		toView(l.hosts.Open("dev", "claude", askFirst))
		l.Until("it is known to be deaf", func() bool { return strings.Contains(l.Status("dev").Deaf, "agent view") })
	})
}

func TestWhatDropsClaudeCodesWiringIsNamed(t *testing.T) {
	inLab(t, func(l *lab) {
		// Only in this test's namespace does /etc change.
		upper, work := filepath.Join(l.hosts.Home, "upper"), filepath.Join(l.hosts.Home, "work")
		run(t, "", "mkdir", upper, work)
		run(t, "", "mount", "-t", "overlay", "overlay", "-o", "lowerdir=/etc,upperdir="+upper+",workdir="+work, "/etc")
		for i, c := range []struct{ cause, managed, flag string }{
			{"--safe-mode", `{}`, "--safe-mode"},
			{"--bare", `{}`, "--bare"},
			{"deniedMcpServers", `{"deniedMcpServers":[{"serverName":"claude-channel"}]}`, askFirst},
			{"allowManagedHooksOnly", `{"allowManagedHooksOnly":true,"crossSessionInbound":"refuse"}`, askFirst},
		} {
			lane := fmt.Sprint("lane", i)
			l.Write("/etc/claude-code/managed-settings.json", c.managed)
			assert.Contains(t, run(t, l.hosts.Project, "sh", "-c", `"$0" run other -- "$1" --version 2>&1`, l.hosts.Sidedoor, c.flag), c.cause)
			tab := l.launch(lane, "--", askFirst, c.flag)
			l.post("test", lane, "hello")
			l.Until("lanes names "+c.cause, func() bool { return strings.Contains(l.Status(lane).Deaf, c.cause) })
			assert.Regexp(t, lane+".*"+c.cause+`.*\n.*administrator`, l.Run("", "doctor").Stdout)
			tab.Close()
			l.Until("it ends with its window", func() bool { return l.Status(lane).State == "offline" })
		}

		// The user's own list adds to this one, so the server starts after all.
		l.Write("/etc/claude-code/managed-settings.json", `{"allowedMcpServers":[]}`)
		l.Write(filepath.Join(l.hosts.Home, ".claude", "settings.json"), `{"allowedMcpServers":[{"serverName":"claude-channel"}]}`)
		arch := l.launch("arch", "--", askFirst)
		l.becomes("arch", "idle")
		l.post("test", "arch", "mail-all-the-same")
		assert.NotContains(t, l.reads(arch, "mail-all-the-same").News(), guestNote)
	})
}
