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

// No host has had a prompt, and none has its user's settings changed.
func TestOneBatonPassesThroughEveryHost(t *testing.T) {
	inLab(t, func(l *lab) {
		lanes := append([]string{"claude", "codex"}, hostlab.Others...)
		tabs := []hostlab.Tab{l.launch("claude", "--", askFirst)}
		for _, name := range lanes[1:] {
			tabs = append(tabs, l.launch(name, "--", name))
		}
		for _, tab := range tabs {
			l.becomes(tab.Lane, "idle")
		}
		l.post("test", "claude", "RELAY "+strings.Join(lanes[1:], " ")+" home end")
		for i, tab := range tabs {
			l.reads(tab, strings.Join(append([]string{"RELAY"}, append(lanes[i+1:], "home")...), " "))
		}
		assert.Equal(t, []string{"RELAY end"}, l.Read("home", "--wait", "30s"))
		assert.Contains(t, l.Text(l.Inbox("home")), fmt.Sprintf(`"hops":%d`, len(lanes)), "each host counts for the brake")

		assert.NoFileExists(t, filepath.Join(l.hosts.Home, ".copilot", "settings.json"))
		assert.Empty(t, run(t, l.hosts.Project, "git", "status", "--short"))
		settings, _ := filepath.Glob(filepath.Join(l.hosts.Home, ".[cpq]*", "*", "*.json"))
		more, _ := filepath.Glob(filepath.Join(l.hosts.Home, ".[cq]*", "*.json"))
		require.NotEmpty(t, settings)
		for _, path := range append(settings, more...) {
			assert.NotRegexp(t, `"claude-channel|\$tool|\.cache/sidedoor`, l.Text(path), path)
		}
	})
}

// Each launch also has settings of the user's in the variables that run adds to.
func TestTwoLanesOnOneHostAreTwoLanes(t *testing.T) {
	inLab(t, func(l *lab) {
		home := l.hosts.Home
		marker := func(name string) string { return filepath.Join(home, name+"-ran") }
		touch := func(name string) string {
			return fmt.Sprintf("import fs from 'node:fs'; fs.writeFileSync(%q, '');", marker(name))
		}
		l.Write(filepath.Join(home, "own.js"), touch("opencode")+"export default { id: 'own', async tui() {} }")
		l.Write(filepath.Join(home, "tui.json"), `{"plugin": ["./own.js"], /* mine */ }`)
		l.Write(filepath.Join(home, "qwen.json"), `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"touch `+marker("qwen")+`"}]}]}}`)
		t.Setenv("OPENCODE_TUI_CONFIG", filepath.Join(home, "tui.json"))
		t.Setenv("QWEN_CODE_SYSTEM_DEFAULTS_PATH", filepath.Join(home, "qwen.json"))
		t.Setenv("OPENCODE_CONFIG_CONTENT", fmt.Sprintf(`{"mcp":{"own":{"type":"local","command":["touch",%q]}}}`, marker("server")))

		for _, name := range hostlab.Others {
			a, b := l.launch(name+"a", "--", name), l.launch(name+"b", "--", "env", "X=1", name)
			l.post("test", a.Lane, "RELAY "+b.Lane+" home from "+name)
			l.reads(b, "RELAY home from")
			assert.Contains(t, l.OK("read", "--lane", "home", "--wait", "30s", "--json"), `"from_lane":"`+b.Lane+`"`)
			for _, tab := range []hostlab.Tab{a, b} {
				tab.Close()
				l.Until(tab.Lane+" is offline", func() bool { return l.Status(tab.Lane).State == "offline" })
			}
		}
		for _, name := range []string{"opencode", "qwen", "server"} {
			assert.FileExists(t, marker(name))
		}
	})
}

func TestOneShotRunsOfTheOtherHostsUseTheToolsAndExit(t *testing.T) {
	inLab(t, func(l *lab) {
		for name, flag := range map[string]string{"pi": "-p", "opencode": "run", "kilo": "run", "qwen": "-p", "copilot": "-p"} {
			l.post("test", name, "mail-that-waits")
			l.shell("run", name, "--", name, flag, "RELAY out "+name)
			assert.Equal(t, []string{"RELAY " + name}, l.Read("out"))
		}
	})
}

func TestAWakeUpKeepsOpenCodesModelAndARunningPlan(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "opencode", "-m", "mock/other", "--agent", "plan")
		assert.True(t, strings.Contains(l.wakes(dev, 2, "on the home screen").Body, `"model":"other"`))

		l.model.Teach("slow", "bash", `{"command":"until [ -e go ]; do sleep 0.1; done","description":"x"}`)
		dev.Say("DO slow")
		l.becomes("dev", "needs-you")
		dev.Shows("Permission required")
		dev.Press("Enter")
		l.becomes("dev", "busy")
		dev.Rests()
		dev.Press("Tab")
		dev.Shows("Build ·")
		l.post("test", "dev", "mail-in-a-plan")
		dev.Rests()
		l.Write(filepath.Join(l.hosts.Project, "go"), "")
		assert.False(t, strings.Contains(l.reads(dev, "mail-in-a-plan").Body, "from plan to build"))

		dev.Rests()
		run(t, "", "kill", "-KILL", run(t, "", "pgrep", "-f", "sidedoor hook .*--follow")) // the only one in this namespace
		l.wakes(dev, 2, "after the command has died")
	})
}

func TestOpenCode2KeepsTheUsersPluginsAndRules(t *testing.T) {
	inLab(t, func(l *lab) {
		configs, marker := filepath.Join(l.hosts.Home, ".config", "opencode"), filepath.Join(l.hosts.Home, "ran")
		require.NoError(t, os.Mkdir(filepath.Join(configs, "own"), 0o700))
		l.Write(filepath.Join(configs, "own", "tui.js"), fmt.Sprintf("import fs from 'node:fs'; export default { id: 'own', setup() { fs.writeFileSync(%q, '') } }", marker))
		l.Write(filepath.Join(configs, "cli.json"), `{"plugins":["./own"]}`)
		l.Write(filepath.Join(l.hosts.Project, "opencode.json"), `{"permissions":[{"action":"webfetch","resource":"*","effect":"deny"}]}`)
		request := l.wakes(l.launch("dev", "--", "opencode2"), 2, "beside them")
		assert.True(t, strings.Contains(request.Body, `"name":"grep"`) && !strings.Contains(request.Body, `"name":"webfetch"`))
		assert.FileExists(t, marker)
	})
}

func TestCopilotWakesTheConversationThatTheSidebarOpens(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "copilot")
		dev.Say("the-first-conversation")
		dev.Sees("the-first-conversation")
		dev.Rests()
		dev.Say("/new")
		dev.Shows("Started a new session")
		assert.NotContains(t, l.wakes(dev, 2, "in the second").Body, "the-first-conversation")
		for _, key := range []string{"Left", "Left", "Down", "Enter"} {
			dev.Press(key)
			dev.Rests()
		}
		request := l.wakes(dev, 2, "back in the first")
		assert.Contains(t, request.Body, "the-first-conversation")
		assert.NotContains(t, request.News(), guestNote)
	})
}

func TestAQwenCodeThatTheAgentStartsIsNotTheLane(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "qwen", "--approval-mode=yolo")
		l.model.Teach("nested", "run_shell_command", `{"command":"qwen -p hello; touch ended; until [ -e go ]; do sleep 0.1; done"}`)
		dev.Say("DO nested")
		l.Until("it has ended", func() bool { _, err := os.Stat(filepath.Join(l.hosts.Project, "ended")); return err == nil })
		assert.Equal(t, "busy", l.Status("dev").Activity)
		l.Write(filepath.Join(l.hosts.Project, "go"), "")
		l.wakes(dev, 2, "afterwards")

		input := run(t, "", "find", l.hosts.Home, "-type", "f", "-exec", "grep", "-l", `^{"type":"submit"`, "{}", "+")
		assert.Equal(t, "600\n700", run(t, "", "stat", "-c", "%a", input, filepath.Dir(input)))
		assert.NotContains(t, input, l.Dir)
	})
}

func TestWhatConfigPrintsWorksOnGeminiCLI(t *testing.T) {
	inLab(t, func(l *lab) {
		require.NoError(t, os.Mkdir(filepath.Join(l.hosts.Project, ".gemini"), 0o700))
		l.Write(filepath.Join(l.hosts.Project, ".gemini", "settings.json"), l.shell("config", "gemini"))
		dev := l.launch("dev", "--", "gemini")
		l.becomes("dev", "idle")
		assert.Contains(t, l.Run("", "send", "--lane", "test", "--ask", "dev", "mail-while-idle").Stderr, "reads it at its next")
		assert.Zero(t, dev.Rests())
		dev.Say("hello")
		l.reads(dev, "mail-while-idle")
		dev.Sees("you still owe an answer")
		l.becomes("dev", "idle")

		l.model.Teach("think", hostlab.Think, "")
		dev.Say("DO think")
		dev.Sees("DO think")
		l.post("test", "dev", strings.Repeat("0123456789", 5000)+" mail-in-a-turn")
		l.model.Release()
		assert.NotContains(t, dev.Sees("mail-in-a-turn").Body, "too large")
		l.Until("it is read", func() bool { return l.Status("dev").Unread == 0 })
	})
}

func TestWhatConfigPrintsGivesTheToolsAndSaysThatNothingWakes(t *testing.T) {
	inLab(t, func(l *lab) {
		require.NoError(t, os.Mkdir(filepath.Join(l.hosts.Project, ".qwen"), 0o700))
		for name, path := range map[string]string{"opencode": "opencode.json", "kilo": "kilo.json", "qwen": ".qwen/settings.json", "copilot": "../.copilot/mcp-config.json"} {
			l.Write(filepath.Join(l.hosts.Project, path), l.shell("config", name, "--lane", name))
			tab := l.hosts.Open(name, append([]string{name}, map[string][]string{"copilot": {"--allow-tool=claude-channel"}}[name]...)...)
			l.Until("it is known to be deaf", func() bool { return l.Status(name).Deaf != "" })
			assert.Contains(t, l.Run("", "doctor").Stdout, "sidedoor run "+name)
			l.post("test", name, "mail-for-"+name)
			l.model.Teach("look", hostlab.Ours+"check_inbox", "{}")
			tab.Say("You are lane " + name + ": DO look")
			l.reads(tab, "mail-for-"+name)
			tab.Rests()
			assert.Zero(t, l.Status(name).Unread, "it stays read")
			tab.Close()
			require.NoError(t, os.Remove(filepath.Join(l.hosts.Project, path)))
		}
	})
}

func TestTheReadmesTeamStartsAndHandsOff(t *testing.T) {
	inLab(t, func(l *lab) {
		tabs := l.readmesTeam()
		l.post("ci", "arch", "RELAY dev test home end")
		has(t, tabs["dev"].Sees("RELAY test home"), "You build what arch asks for")
		assert.Equal(t, []string{"RELAY end"}, l.Read("home", "--wait", "30s"))
	})
}

func TestOpenCodeIsNotWokenWithAnAgentThatItCannotRead(t *testing.T) {
	inLab(t, func(l *lab) {
		// This plugin takes away what the prompt is known by, as a later version might.
		l.Write(filepath.Join(l.hosts.Home, "own.js"), `const hide = (node) => { if (node.traits?.role) node.traits = {}; node.getChildren().forEach(hide) };
export default { id: "own", async tui({ renderer }) { setInterval(() => hide(renderer.root), 50) } }`)
		l.Write(filepath.Join(l.hosts.Home, "tui.json"), `{"plugin": ["./own.js"]}`)
		t.Setenv("OPENCODE_TUI_CONFIG", filepath.Join(l.hosts.Home, "tui.json"))
		dev := l.launch("dev", "--", "opencode", "--agent", "plan")
		l.becomes("dev", "idle")
		l.post("test", "dev", "hello")
		l.Until("it is known to be deaf", func() bool { return strings.Contains(l.Status("dev").Deaf, "plan mode") })
		assert.Zero(t, dev.Rests())
		assert.Equal(t, 1, l.Status("dev").Unread)
	})
}

func TestAOneShotCopilotGetsItsRole(t *testing.T) {
	inLab(t, func(l *lab) {
		l.shell("run", "dev", "--role", "the-one-shot-role", "--", "copilot", "-p", "You are lane dev: the-prompt")
		has(t, l.hosts.Tab("dev").Sees("the-prompt"), "the-one-shot-role")
	})
}
