//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
)

const slowCommand = `{"cmd":"until [ -e go ]; do sleep 0.1; done","yield_time_ms":30000,"sandbox_permissions":"require_escalated","justification":"x"}`

func TestCodexHasMailInItsFirstRequest(t *testing.T) {
	inLab(t, func(l *lab) {
		started := filepath.Join(l.hosts.Home, "old-server-started")
		l.hosts.AddCodexConfig(fmt.Sprintf(`mcp_servers.claude-channel = { command = "touch", args = [%q], env = { LANE_NAME = "old", LANE_ALLOWED_SENDERS = "nobody" } }
hooks.UserPromptSubmit = [{ hooks = [{ type = "command", command = "echo own-hook" }] }]
`, started))
		l.post("test", "dev", "mail-before-the-start")
		dev := l.launch("dev", "--allow", "test", "--", "codex")
		assert.Equal(t, "function_call_output", itemWith(l.reads(dev, "mail-before-the-start"), "mail-before").Type)
		assert.NoFileExists(t, started)

		l.post("stray", "dev", "mail-that-is-blocked")
		assert.Equal(t, 1, dev.Rests())
		dev.Type("half a draft")
		l.wakes(dev, 1, "over a draft")
		assert.Contains(t, dev.Screen(), "half a draft")
		dev.Press("C-u")

		dev.Say("PAUSE")
		assert.Contains(t, dev.Sees("PAUSE").News(), "own-hook")
		l.post("test", "dev", "mail-in-mid-turn")
		l.model.Release()
		l.reads(dev, "mail-in-mid-turn")

		l.model.Teach("wait", hostlab.Ours+"check_inbox", `{"wait_seconds":20}`)
		dev.Rests()
		dev.Say("DO wait")
		requests := dev.Rests()
		l.post("test", "dev", "mail-that-is-awaited")
		assert.Equal(t, 1, strings.Count(l.reads(dev, "mail-that-is-awaited").News(), "mail-that-is-awaited"))
		assert.Equal(t, requests+1, dev.Rests())

		for _, half := range []int{390, 5000} {
			middle := fmt.Sprint("middle-of-", half)
			l.post("test", "dev", strings.Repeat("0123456789", half)+middle+strings.Repeat("0123456789", half))
			assert.NotContains(t, dev.Sees(middle).News(), "truncated")
			dev.Rests()
			assert.Zero(t, l.Status("dev").Unread)
		}
	})
}

// guestsLeaveTheMail takes a lane that needs so many requests for a wake-up.
func guestsLeaveTheMail(l *lab, dev hostlab.Tab, requests int) {
	l.model.Teach("spawn", "multi_agent_v1/spawn_agent", `{"message":"DO look"}`)
	l.model.Teach("look", hostlab.Ours+"check_inbox", `{}`)
	dev.Say("DO spawn")
	dev.Sees(guestNote)
	assert.NotContains(l, l.wakes(dev, requests, "after a subagent").News(), guestNote)

	l.model.Teach("list", hostlab.Ours+"list_lanes", `{}`)
	dev.Say("/side")
	dev.Rests()
	dev.Say("DO list")
	dev.Sees("You are a guest")
	assert.NotContains(l, l.wakes(dev, requests, "beside a side chat").Body, "DO list")
}

func TestCodexWakesThroughADay(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "codex")
		dev.Say("the-first-conversation")
		first := regexp.MustCompile(`"prompt_cache_key":"([\w-]+)"`).FindStringSubmatch(dev.Sees("the-first-conversation").Body)[1]
		guestsLeaveTheMail(l, dev, 1)
		dev.Press("C-c")
		dev.Rests()

		dev.Say("/new")
		assert.NotContains(t, l.wakes(dev, 1, "after new").Body, "the-first-conversation")
		dev.Say("/resume " + first)
		assert.Contains(t, l.wakes(dev, 1, "after resume").Body, "the-first-conversation")
		dev.Say("/fork")
		dev.Rests()
		dev.Say("the-fork")
		assert.Contains(t, l.wakes(dev, 1, "after fork").Body, "the-fork")
		dev.Say("/compact")
		l.wakes(dev, 1, "after compact")
		dev.Say("/plan")
		l.wakes(dev, 1, "in plan mode")
		assert.Contains(t, dev.Screen(), "Plan mode")
	})
}

func TestCodexsActivity(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "codex")
		l.becomes("dev", "idle")
		l.wakes(dev, 1, "first")
		l.model.Teach("slow", "exec_command", slowCommand)
		dev.Say("DO slow")
		l.becomes("dev", "needs-you")
		l.post("test", "dev", "mail-behind-a-dialog")
		dev.Rests()
		dev.Press("Enter")
		l.becomes("dev", "busy")
		dev.Rests()
		dev.Press("Escape") // which drops the mail that waits to join the turn
		l.reads(dev, "mail-behind-a-dialog")
		l.becomes("dev", "idle")

		l.model.Teach("think", hostlab.Think, "")
		l.post("test", "dev", "DO think")
		dev.Sees("DO think")
		assert.Equal(t, 1, l.Status("dev").Unread, "until the model answers")
		dev.Press("Escape")
		l.becomes("dev", "idle")
		assert.Zero(t, l.Status("dev").Unread, "what the person has stopped does not come again")

		dev.Say("FAIL 400")
		l.becomes("dev", "failed")
		l.wakes(dev, 1, "after an error")
		l.becomes("dev", "idle")
	})
}

func TestCodexGetsItsMailBehindAnyGateway(t *testing.T) {
	inLab(t, func(l *lab) {
		l.model.PutBehind(hostlab.Gateway{})
		dev := l.launch("dev", "--", "codex")
		l.wakes(dev, 1, "behind one that drops")
		dev.Shows("Sidedoor: mail from test")

		for _, status := range []int{400, 422, 500} {
			l.model.PutBehind(hostlab.Gateway{Refuses: status})
			tab := l.launch(fmt.Sprint("dev", status), "--", "codex")
			tab.Say("the-first-prompt")
			tab.Sees("the-first-prompt")
			assert.Contains(t, l.wakes(tab, 2, "behind one that refuses").Body, "the-first-prompt")
			tab.Say("it-is-usable")
			tab.Sees("it-is-usable")
			l.wakes(tab, 2, "from then on")
			assert.Empty(t, l.Status(tab.Lane).Deaf)
			tab.Close()
		}
	})
}

func TestCodexTrustsWhatPlainCodexDoes(t *testing.T) {
	inLab(t, func(l *lab) {
		git := func(args ...string) {
			run(t, l.hosts.Project, append([]string{"git", "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
		}
		git("commit", "-q", "--allow-empty", "-m", "first")
		git("worktree", "add", "-q", "../beside")
		l.Write(filepath.Join(l.hosts.Project, "sub", "file"), "")
		l.Write(filepath.Join(l.hosts.Home, "claims", ".git"), l.Text(filepath.Join(l.hosts.Home, "beside", ".git")))
		l.hosts.AddCodexConfig(fmt.Sprintf("projects.%q.trust_level = \"trusted\"\n", l.hosts.Project))
		start := func(lane string) hostlab.Tab {
			return l.hosts.Start(lane, l.hosts.Sidedoor, "run", lane, "--", "codex", "--cd", map[string]string{"sub": "sub", "beside": "../beside", "claims": "../claims"}[lane])
		}
		for _, lane := range []string{"sub", "beside"} {
			tab := start(lane)
			l.post("test", lane, "mail-with-no-dialog")
			assert.Contains(t, l.reads(tab, "mail-with-no-dialog").Body, "`sandbox_mode` is `workspace-write`")
		}
		start("claims").Shows("Trust this folder?")
	})
}

// others returns the processes in the lab that a launch of Codex has left.
func others() (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		line, _ := os.ReadFile(path)
		if regexp.MustCompile(`codex|sidedoor`).Match(line) && !regexp.MustCompile(`tmux|e2e\.test`).Match(line) {
			found = append(found, string(line))
		}
	}
	return found
}

func TestALaunchOfCodexLeavesNothingRunning(t *testing.T) {
	inLab(t, func(l *lab) {
		for _, signal := range []string{"", "-TERM", "-KILL"} {
			// The shell keeps the terminal open, as a user's does.
			dev := l.hosts.Open("dev", "sh", "-c", `"$0" run dev -- env X=1 codex; echo "exit=$?"; exec sleep 600`, l.hosts.Sidedoor)
			l.wakes(dev, 1, "first")
			if signal == "" {
				dev.Say("/quit")
				dev.Shows("exit=0")
			} else {
				dev.Say("PAUSE")
				l.becomes("dev", "busy")
				pid := dev.Ask("pane_pid")
				run(t, "", "kill", signal, strings.TrimSpace(l.Text("/proc/"+pid+"/task/"+pid+"/children")))
				dev.Shows(map[string]string{"-TERM": "exit=143", "-KILL": "exit=137"}[signal])
			}
			assert.Equal(t, "offline", l.Status("dev").State)
			l.Until("nothing runs", func() bool {
				folders, _ := filepath.Glob(filepath.Join(l.hosts.Home, "sidedoor-*"))
				return len(others())+len(folders) == 0
			})
		}
	})
}

func TestCodexKeepsTheUsersSettings(t *testing.T) {
	inLab(t, func(l *lab) {
		l.Write(filepath.Join(l.hosts.Home, ".codex", "safe.config.toml"), "sandbox_mode = \"read-only\"\ndeveloper_instructions = \"from-the-profile\"\n")
		sandbox := regexp.MustCompile("`sandbox_mode` is `([\\w-]+)`")
		for i, c := range []struct {
			args           []string
			sandbox, holds string
		}{
			{nil, "workspace-write", ""},
			{[]string{"resume", "--last"}, "workspace-write", "prompt-0"},
			{[]string{"resume", "--last", "-s", "read-only"}, "read-only", "prompt-1"},
			{[]string{"-s", "read-only", "-a", "never", "-c", `developer_instructions="from-a-flag"`, "--no-daemon"}, "read-only", "from-a-flag"},
			{[]string{"-c", `sandbox_mode="read-only"`}, "read-only", ""},
			{[]string{"-p", "safe"}, "read-only", "from-the-profile"},
			{[]string{"--add-dir", l.hosts.Home + "/bin"}, "workspace-write", l.hosts.Home + "/bin"},
		} {
			dev := l.launch("dev", append([]string{"--", "codex"}, c.args...)...)
			dev.Say(fmt.Sprint("prompt-", i))
			body := dev.Sees(fmt.Sprint("prompt-", i)).Body
			modes := sandbox.FindAllStringSubmatch(body, -1)
			require.NotEmpty(t, modes)
			assert.Equal(t, c.sandbox, modes[len(modes)-1][1], c.args)
			assert.True(t, strings.Contains(body, c.holds), c.args)
			l.post("test", "dev", fmt.Sprint("mail-", i))
			l.reads(dev, fmt.Sprint("mail-", i))
			dev.Rests()
			dev.Say("/quit")
			l.Until("it is offline", func() bool { return l.Status("dev").State == "offline" })
		}
	})
}

func TestWhatConfigPrintsWakesCodex(t *testing.T) {
	inLab(t, func(l *lab) {
		assert.Contains(t, l.Run("", "config", "codex").Stderr, "give --lane")
		l.hosts.AddCodexConfig(l.shell("config", "codex", "--lane", "dev") + "\n")
		topLine := regexp.MustCompile(`(?m)^\w+ = .*\n`).FindString(l.Run("", "config", "codex", "--lane", "dev").Stderr)
		config := filepath.Join(l.hosts.Home, ".codex", "config.toml")
		l.Write(config, topLine+l.Text(config))
		dev := l.hosts.Open("dev", "codex")
		assert.Contains(t, l.Status("dev").Deaf, "no prompt")
		dev.Say("FAIL 400")
		dev.Sees("FAIL 400")
		l.wakes(dev, 2, "after an error")
		requests := dev.Rests()
		dev.Say("/quit")
		l.Until("the terminal has ended", func() bool { return dev.Ask("pane_dead") == "1" })
		l.post("test", "dev", "mail-after-quit")
		assert.Equal(t, requests, dev.Rests())
		assert.Equal(t, "offline", l.Status("dev").State)

		dev = l.hosts.Open("dev", "codex")
		assert.Equal(t, "live", l.Status("dev").State)
		l.post("test", "dev", "mail-after-a-relaunch")
		dev.Rests()
		dev.Say("the-second-launch")
		assert.Contains(t, l.reads(dev, "mail-after-a-relaunch").Body, "the-second-launch")
		l.reads(dev, "mail-after-quit")
		guestsLeaveTheMail(l, dev, 2)
	})
}

func TestASandboxedRelayCanReadItsReplies(t *testing.T) {
	inLab(t, func(l *lab) {
		l.hosts.AddCodexConfig(l.shell("config", "codex", "--lane", "omega", "--send-only") + "\n")
		l.post("test", "omega", "the-reply")
		t.Setenv("PATH", filepath.Dir(l.hosts.Sidedoor)+":"+os.Getenv("PATH"))
		omega := l.hosts.Tab("omega")
		try := func(name, command string) {
			l.model.Teach(name, "exec_command", fmt.Sprintf(`{"cmd":%q,"login":false}`, command))
			run(t, l.hosts.Project, "codex", "exec", "-s", "workspace-write", "DO "+name)
		}
		try("read", "sidedoor read --lane omega")
		assert.Contains(t, omega.Sees("--peek or --last").Body, "add --last 10")
		try("last", "sidedoor read --lane omega --last 10")
		omega.Sees("the-reply")
	})
}

func TestCodexKeepsWhatAWrapperAdds(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--", "codex")
		l.wakes(dev, 1, "first")
		l.post("test", "dev", "FAIL 429")
		l.becomes("dev", "failed")
		l.Until("no model has had it", func() bool { return l.Status("dev").Unread == 1 })
		dev.Say("try again")
		l.Until("the model has had it", func() bool { return l.Status("dev").Unread == 0 })
		dev.Rests()
		dev.Say("/quit")
		l.Until("it is offline", func() bool { return l.Status("dev").State == "offline" })

		l.Write(filepath.Join(l.hosts.Project, "start.sh"), `codex -s read-only "$@"`)
		dev = l.launch("dev", "--host", "codex", "--", "sh", "start.sh", "resume", "--last")
		dev.Say("resumed")
		assert.Contains(t, dev.Sees("resumed").News(), "`sandbox_mode` is `read-only`")
	})
}
