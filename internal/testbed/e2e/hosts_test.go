//go:build e2e && linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
)

func TestOneShotRunsUseTheToolsAndExit(t *testing.T) {
	inLab(t, func(l *lab) {
		l.post("test", "arch", "mail-that-waits")
		// A hook that waited for mail would hold Claude Code for ten minutes.
		assert.Equal(t, "done", l.shell("run", "arch", "--", "-p", askFirst, "hello"))
		l.reads(l.hosts.Tab("arch"), "mail-that-waits")

		assert.Equal(t, "done", l.shell("run", "dev", "--", "codex", "exec", "-c", "hide_agent_reasoning=true", "RELAY out once"))
		assert.Equal(t, []string{"RELAY once"}, l.Read("out"))
	})
}

func TestABatonGoesFromClaudeCodeToCodexAndBack(t *testing.T) {
	inLab(t, func(l *lab) {
		dev := l.launch("dev", "--allow", "arch,test,human", "--", "codex")
		config := l.shell("config", "claude")
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), config)
		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.local.json"), config)
		arch := l.hosts.Open("arch", "LANE_NAME=arch", "claude", askFirst)
		assert.Zero(t, dev.Rests()+arch.Rests())

		arch.Say("RELAY dev arch home")
		l.reads(dev, "RELAY arch home")
		l.reads(arch, "RELAY home")
	})
}

// Five hosts pass batons while their users do what people do.
func TestASoak(t *testing.T) {
	inLab(t, func(l *lab) {
		require.NoError(t, os.Mkdir(filepath.Join(l.hosts.Project, "sub"), 0o700))
		t.Setenv("LANE_LOOP_LIMIT", "0") // these agents only relay
		var tabs []hostlab.Tab
		for i := range 5 {
			tabs = append(tabs, l.launch(fmt.Sprint("lane", i), [][]string{{"--", askFirst}, {"--", "codex"}}[i%2]...))
		}
		random := rand.New(rand.NewPCG(1, 2))
		const hopsEach = 5
		for round := range lanetest.Size(6, 40) {
			at := random.IntN(len(tabs))
			user, isCodex := tabs[at], at%2 == 1
			tag := fmt.Sprint("r", round, "x")
			say := func(prompt string) { // the mock can obey only one thing in a request
				user.Say(prompt)
				user.Sees(prompt)
			}
			// The event is under way when the baton sets out.
			switch event := random.IntN(6); {
			case event == 0:
				user.Say(map[bool]string{false: "/clear", true: "/new"}[isCodex])
			case event == 1:
				user.Say("/compact")
			case event == 2:
				say(fmt.Sprint("FAIL 400", tag))
			case event == 3:
				say("PAUSE " + tag)
				user.Press("Escape")
			case isCodex:
				l.model.Teach("spawn", "multi_agent_v1/spawn_agent", `{"message":"DO list"}`)
				l.model.Teach("list", hostlab.Ours+"list_lanes", `{}`)
				say("DO spawn " + tag)
			default:
				l.model.Teach("cd", "Bash", `{"command":"cd sub"}`)
				say("DO cd " + tag)
			}
			route, words := make([]hostlab.Tab, hopsEach), []string{fmt.Sprint("end", round, "x")}
			for hop := range route {
				at = (at + min(hop, 1)*(1+random.IntN(len(tabs)-1))) % len(tabs)
				route[hop] = tabs[at]
			}
			for _, tab := range route[1:] {
				words = append(words[:len(words)-1], tab.Lane, words[len(words)-1])
			}
			l.post("test", user.Lane, "RELAY "+strings.Join(words, " "))
			for hop, tab := range route {
				require.NotContains(t, l.reads(tab, "RELAY "+strings.Join(words[hop:], " ")).News(), guestNote)
			}
			for _, tab := range tabs {
				l.becomes(tab.Lane, "idle")
			}
			user.Press("C-u")
		}
	})
}

func TestTheAskerIsToldWhyEachOfFourLanesStalls(t *testing.T) {
	inLab(t, func(l *lab) {
		t.Setenv("LANE_STALL_AFTER", "2s")
		l.Env = []string{"LANE_STALL_AFTER=2s"}
		arch := l.launch("arch", "--", askFirst)
		l.launch("dialog", "--", askFirst)
		l.launch("hung", "--", askFirst)
		l.launch("broken", "--", "codex")
		mute := l.launch("mute", "--", "codex")
		l.model.Teach("touch", "Bash", `{"command":"touch a"}`)
		for lane, text := range map[string]string{"dialog": "DO touch", "hung": "PAUSE", "broken": "FAIL 429always", "mute": "the-task"} {
			l.OK("send", "--lane", "arch", "--ask", lane, text)
		}
		notices := func(words string) (n int) {
			for _, request := range arch.Requests() {
				n += strings.Count(request.News(), words)
			}
			return n
		}
		causes := map[string]string{"dialog": "needs-you", "broken": "failed", "mute": "idle", "hung": "silent"}
		l.Until("arch has heard of all four", func() bool { return notices("has stalled") >= 4 })
		arch.Rests()
		for holder, cause := range causes {
			assert.Equal(t, 1, notices("has stalled ("+cause+") at "+holder))
			l.Until("lanes shows it", func() bool {
				return slices.ContainsFunc(l.Debts(), func(d lanetest.Debt) bool { return d.Holder == holder && d.From == "arch" && d.Stalled == cause })
			})
		}
		assert.Equal(t, 4, notices("has stalled"))
		assert.Len(t, mute.Requests(), 2, "the mail, and one reminder")

		run(t, "", "kill", "-KILL", mute.Ask("pane_pid"))
		arch.Sees("has stalled (offline) at mute")
		mute = l.launch("mute", "--", askFirst)
		l.Until("the new session has its task", func() bool {
			return slices.ContainsFunc(mute.Requests(), func(r hostlab.Request) bool { return r.API == "claude" && strings.Contains(r.News(), "the-task") })
		})
	})
}

func TestRealHostsThatOnlyTalkAreBraked(t *testing.T) {
	inLab(t, func(l *lab) {
		t.Setenv("LANE_LOOP_LIMIT", "5")
		ping, pong := l.launch("ping", "--", askFirst), l.launch("pong", "--", "codex")
		l.post("test", "ping", "RELAY "+strings.Repeat("pong ping ", 10)+"end")
		pong.Sees("Stop: 6 messages")
		ping.Rests()
		assert.Equal(t, []string{"read", "read", "read", "waiting"}, l.States("ping"))
	})
}

// compactsAndHasItsTask takes a lane that has no ask open.
func compactsAndHasItsTask(l *lab, tab hostlab.Tab, commands ...string) {
	id := lanetest.Lines[struct {
		ID string `json:"id"`
	}](l.T, l.OK("send", "--json", "--lane", "test", "--ask", tab.Lane, "the-long-task"))[0].ID
	l.reads(tab, "the-long-task")
	before := tab.Rests()
	for _, command := range commands {
		tab.Say(command)
		tab.Rests()
	}
	l.Until("the task has come again", func() bool {
		return slices.ContainsFunc(tab.Requests()[before:], func(r hostlab.Request) bool { return begun.MatchString(r.News()) })
	})
	l.OK("send", "--lane", "test", "--cancel", "--reply-to", id, tab.Lane, "forget-the-long-one")
	l.reads(tab, "forget-the-long-one")
}

var begun = regexp.MustCompile(`begun.*the-long-task`)

func TestAnOpenAskOutlastsACompactionAndAnAPIError(t *testing.T) {
	inLab(t, func(l *lab) {
		t.Setenv("LANE_STALL_AFTER", "1s")
		l.Write(filepath.Join(l.hosts.Home, ".codex", "own.config.toml"), "")
		for _, tab := range []hostlab.Tab{l.launch("arch", "--", askFirst), l.launch("dev", "--", "codex"), l.launch("hooked", "--", "codex", "-p", "own")} {
			tab.Say("hello")
			tab.Sees("hello")
			// Codex's hooks tell of a compaction only at the next prompt.
			compactsAndHasItsTask(l, tab, map[bool][]string{false: {"/compact"}, true: {"/compact", "go on"}}[tab.Lane == "hooked"]...)
			l.OK("send", "--lane", "test", "--ask", tab.Lane, "the-other-task")
			l.reads(tab, "the-other-task")
			tab.Rests()
			tab.Say("FAIL 429" + tab.Lane)
			tab.Sees("an API error stopped")
			l.becomes(tab.Lane, "idle")
		}
	})
}
