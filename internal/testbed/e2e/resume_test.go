//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
)

// awkward stands in each role. Whatever took it for more than text would change it.
const awkward = `'$(touch ran)' #(touch ran) #{pid} ; ${HOME} %s {env:HOME}`

// entry returns a lane's table, with a role of several lines.
func entry(lane, run, role string) string {
	return fmt.Sprintf("[lanes.%s]\nrun = %q\nrole = '''\n--%s\n%s.\n\"the end\"'''\n", lane, run, role, awkward)
}

func (l *lab) writeTeam(entries ...string) {
	l.Write(filepath.Join(l.hosts.Project, "sidedoor.toml"), strings.Join(entries, "\n"))
}

// up starts the team, and returns what is said of it.
func (l *lab) up(args ...string) string {
	l.Helper()
	return l.shell(append([]string{"up", "-d", "--yes"}, args...)...)
}

func (l *lab) readmesTeam() map[string]hostlab.Tab {
	l.Helper()
	_, file, _ := strings.Cut(l.Text(filepath.Join(lanetest.Root(), "README.md")), "```toml\n")
	file, _, _ = strings.Cut(file, "```")
	l.writeTeam(file)
	l.up()
	tabs := map[string]hostlab.Tab{}
	for _, name := range []string{"arch", "dev", "test"} {
		tabs[name] = l.hosts.Window(name).PassDialogs()
	}
	return tabs
}

// powerCut kills every process of this namespace that works in the project.
func (l *lab) powerCut() {
	run(l.T, "/", "sh", "-c", `for p in /proc/[0-9]*; do [ $p/cwd -ef "$1" ] && ids="$ids ${p#/proc/}"; done; kill -STOP $ids; kill -KILL $ids; true`, "sh", l.hosts.Project)
	l.Until("no lane is live", func() bool { return !strings.Contains(l.OK("lanes", "--json"), `"state":"live"`) })
}

// has requires that a request holds some words, and none of some others.
func has(t testing.TB, request hostlab.Request, words string, not ...string) {
	t.Helper()
	request.Body = strings.ReplaceAll(request.Body, "\u2060", "") // which Kilo's role needs
	_, role, _ := strings.Cut(request.Body, "Your role, as")
	assert.True(t, strings.Contains(request.Body, words), "%s's model lacks %q; its role: %.200s", request.Lane, words, role)
	for _, words := range not {
		assert.False(t, strings.Contains(request.Body, words), "%s's model has %q", request.Lane, words)
	}
}

func TestATeamThatIsKilledInMidTaskComesBackAndFinishesIt(t *testing.T) {
	inLab(t, func(l *lab) {
		lanes := []string{"arch", "dev", "test"}
		l.writeTeam(entry("arch", "claude "+askFirst, "role-of-arch"), entry("dev", "codex -s read-only", "role-of-dev"), entry("test", "claude "+askFirst, "role-of-test"))
		said := l.up()
		tabs := map[string]hostlab.Tab{}
		for _, name := range lanes {
			assert.Contains(t, said, name+": needs you")
			assert.Equal(t, "needs-you", l.Status(name).Activity)
			assert.Contains(t, l.OK("alerts"), name+" needs you")
			assert.Contains(t, l.Run("", "doctor").Stdout, "lane "+name+": its host was started")
			assert.Contains(t, l.in(l.hosts.Project, "run", name), "already live")
		}
		for _, name := range lanes {
			tabs[name] = l.hosts.Window(name).PassDialogs()
			l.becomes(name, "idle")
			l.post("ci", name, "past-of-"+name)
			l.reads(tabs[name], "past-of-"+name)
		}

		l.model.Teach("plan", hostlab.Ours+"send_to_lane", `{"target":"dev","text":"DO build","kind":"ask"}`)
		l.model.Teach("build", hostlab.Ours+"send_to_lane", `{"target":"test","text":"DO check","kind":"ask"}`)
		l.model.Teach("check", hostlab.Think, "")
		l.OK("send", "--lane", "human", "--ask", "arch", "DO plan")
		tabs["test"].Sees("DO check")
		for _, name := range lanes {
			tabs[name].Rests()
		}
		l.powerCut()

		debts := l.Debts()
		require.Len(t, debts, 3)
		answer := func(name, holder, asker, text string) {
			l.model.Teach(name, hostlab.Ours+"send_to_lane", fmt.Sprintf(`{"target":%q,"text":%q,"kind":"answer","reply_to":%q}`, asker, text, debts[slices.IndexFunc(debts, func(d lanetest.Debt) bool { return d.Holder == holder })].ID))
		}
		answer("check", "test", "dev", "DO pass")
		answer("pass", "dev", "arch", "DO report")
		answer("report", "arch", "human", "the-task-is-done")
		assert.Regexp(t, `^arch: resumed\ndev: resumed\ntest: resumed$`, l.up())
		assert.Equal(t, []string{"the-task-is-done"}, l.Read("human", "--wait", "60s"))
		for i, name := range lanes {
			a, b := lanes[(i+1)%3], lanes[(i+2)%3]
			requests := tabs[name].Requests()
			has(t, requests[len(requests)-1], "past-of-"+name, "past-of-"+a, "past-of-"+b)
			has(t, requests[len(requests)-1], "role-of-"+name+`\n`+awkward, "role-of-"+a, "role-of-"+b)
		}
		assert.Empty(t, l.Debts())
		assert.NoFileExists(t, filepath.Join(l.hosts.Project, "ran"))
	})
}

func TestClaudeCodeComesBack(t *testing.T) {
	comesBack(t, "claude", "/clear", "--continue", ".claude/projects")
}
func TestCodexComesBack(t *testing.T) {
	comesBack(t, "codex", "/new", "resume --last", ".codex/sessions")
}
func TestPiComesBack(t *testing.T) { comesBack(t, "pi", "/new", "-c", ".pi/agent/sessions") }
func TestOpenCode1ComesBack(t *testing.T) {
	comesBack(t, "opencode", "/new", "-c", ".local/share/opencode")
}
func TestOpenCode2ComesBack(t *testing.T) { comesBack(t, "opencode2", "/new", "-c", "opencode2.db*") }
func TestKiloComesBack(t *testing.T)      { comesBack(t, "kilo", "/new", "-c", ".local/share/kilo") }
func TestQwenCodeComesBack(t *testing.T)  { comesBack(t, "qwen", "/clear", "-c", ".qwen/projects") }
func TestCopilotComesBack(t *testing.T) {
	comesBack(t, "copilot", "/new", "--continue", ".copilot/session-state")
}

// comesBack takes a host's words for a new conversation and for the last one, and where it keeps them.
func comesBack(t *testing.T, host, anew, last, kept string) {
	inLab(t, func(l *lab) {
		hears := func(tab hostlab.Tab, text string) hostlab.Request {
			l.post("ci", tab.Lane, text)
			defer tab.Rests()
			return l.reads(tab, text)
		}
		comesUp := func(result string) {
			said := l.up()
			if strings.Contains(said, "needs you") { // Copilot CLI asks each time, and a busy machine takes ten seconds
				l.hosts.Window("dev").PassDialogs()
			} else {
				assert.Equal(t, "dev: "+result, said)
			}
			l.Until("it is ready", func() bool { return l.Status("dev").Activity == "idle" })
		}
		l.writeTeam(entry("dev", host, "first-role"))
		l.up()
		dev := l.hosts.Window("dev").PassDialogs()
		has(t, hears(dev, "the-first-talk"), `--first-role\n`+awkward+`.\n\"the end\"`)
		dev.Say(anew)
		dev.Rests()
		has(t, hears(dev, "the-second-talk"), "first-role", "the-first-talk")

		other := l.launch("other", "--", host) // so the folder's last conversation is not dev's
		hears(other, "another-lanes-talk")
		l.powerCut()
		l.writeTeam(entry("dev", host, "second-role"))
		l.post("ci", "dev", "mail-that-waited")
		comesUp("resumed")
		request := l.reads(dev, "mail-that-waited")
		has(t, request, "the-second-talk", "the-first-talk", "another-lanes-talk")
		has(t, request, "second-role")
		dev.Rests()

		assert.Equal(t, "dev: ended", l.shell("down"))
		other = l.launch("other", append([]string{"--", host}, strings.Fields(last)...)...)
		has(t, hears(other, "after-the-last"), "another-lanes-talk", "the-second-talk")
		l.powerCut()

		paths, _ := filepath.Glob(filepath.Join(l.hosts.Home, kept))
		require.NotEmpty(t, paths)
		for _, path := range paths {
			require.NoError(t, os.RemoveAll(path))
		}
		comesUp("started (anew: its last conversation is gone, or was empty)")
		has(t, hears(dev, "after-the-loss"), "second-role", "the-second-talk")
	})
}

// sandbox returns the last one that Codex has told its model of.
func sandbox(request hostlab.Request) string {
	_, rest, _ := strings.CutLast(request.Body, "`sandbox_mode` is `")
	mode, _, _ := strings.Cut(rest, "`")
	return mode
}

func TestALaneComesBackWithTheSettingsOfItsEntry(t *testing.T) {
	inLab(t, func(l *lab) {
		l.hosts.AddCodexConfig(`developer_instructions = "the-users-own-words"` + "\n")
		for i, step := range [][2]string{
			{"-s read-only", "read-only"}, {"-s read-only", "read-only"}, {"--yolo", "danger-full-access"},
			{"", "workspace-write"}, {"-c sandbox_mode=read-only -a never", "read-only"},
		} {
			l.writeTeam(entry("dev", "codex "+step[0], "a-role"))
			l.up()
			dev := l.hosts.Window("dev").PassDialogs()
			request := l.wakes(dev, 1, fmt.Sprint("at start ", i))
			assert.Equal(t, step[1], sandbox(request), step[0])
			has(t, request, "at-start-0")
			has(t, request, `the-users-own-words\n\nYour role`, "holds no longer")
			if i == 1 {
				dev.Say("typed-by-the-person")
				assert.Equal(t, step[1], sandbox(dev.Sees("typed-by-the-person")))
				dev.Rests()
			}
			if i == 4 {
				dev.Say("/new")
				assert.Equal(t, step[1], sandbox(l.wakes(dev, 1, "in a new one")))
			}
			l.shell("down")
		}

		for _, step := range [][2]string{{"--permission-mode acceptEdits", "accept edits on"}, {"--permission-mode plan", "plan mode on"}, {"--permission-mode acceptEdits", "accept edits on"}, {askFirst, "manual mode on"}} {
			l.writeTeam(entry("arch", "claude --append-system-prompt the-users-own-words "+step[0], "a-role"))
			l.up()
			arch := l.hosts.Window("arch").PassDialogs()
			has(t, l.wakes(arch, 1, "on Claude Code"), `the-users-own-words\n\nYour role`)
			assert.Contains(t, arch.Screen(), step[1])
			l.shell("down")
		}
	})
}

func TestCodexGoesBackToItsDefaultPermissions(t *testing.T) {
	inLab(t, func(l *lab) {
		l.hosts.AddCodexConfig(`default_permissions = ":read-only"` + "\n")
		for _, step := range [][2]string{
			{"--yolo", "danger-full-access"}, {"", "read-only"}, {"-c default_permissions=:workspace", "workspace-write"},
			{"-s read-only -c sandbox_mode=danger-full-access", "read-only"},
		} {
			l.writeTeam(entry("dev", "codex "+step[0], ""))
			if l.up(); step[0] == "" { // it holds even with no turn in between
				l.hosts.Window("dev").PassDialogs()
				l.powerCut()
				l.up()
			}
			assert.Equal(t, step[1], sandbox(l.wakes(l.hosts.Window("dev").PassDialogs(), 1, "on Codex")), step[0])
			l.shell("down")
		}
	})
}

func TestClaudeCodeLosesTheModeThatItsEntryNoLongerNames(t *testing.T) {
	inLab(t, func(l *lab) {
		comesUp := func(flags, mode string) (said string, dev hostlab.Tab) {
			l.writeTeam(entry("dev", "claude "+flags, ""))
			said, dev = l.up(), l.hosts.Window("dev").PassDialogs()
			dev.Shows(mode)
			return said, dev
		}
		users, projects := filepath.Join(l.hosts.Home, ".claude", "settings.json"), filepath.Join(l.hosts.Project, ".claude", "settings.json")
		for _, c := range []struct{ file, mode, shows, says string }{
			{users, "", "manual mode on", "cannot tell"},
			{users, "plan", "plan mode on", "resumed$"},
			{projects, "bypassPermissions", "manual mode on", "cannot tell"},
		} {
			_, dev := comesUp("--permission-mode acceptEdits", "accept edits on")
			l.wakes(dev, 1, "with a mode")
			l.shell("down")
			if c.mode != "" {
				l.Write(c.file, `{"permissions":{"defaultMode":"`+c.mode+`"}}`)
			}
			said, _ := comesUp("", c.shows)
			assert.Regexp(t, c.says, said)
			if c.mode == "" { // it holds even with no turn in between
				l.powerCut()
				comesUp("", c.shows)
			}
			l.shell("down")
		}
	})
}

func TestCopilotAsksAgainOnceItsEntryNoLongerAllowsAll(t *testing.T) {
	inLab(t, func(l *lab) {
		comesUp := func(flags string) hostlab.Tab {
			l.writeTeam(entry("dev", "copilot "+flags, ""))
			l.up()
			defer l.becomes("dev", "idle")
			return l.hosts.Window("dev").PassDialogs()
		}
		dev := comesUp("--allow-all")
		dev.Shows("Allow All")
		l.post("ci", "dev", "the-first-talk")
		l.reads(dev, "the-first-talk")
		dev.Rests()
		l.shell("down")
		comesUp("")
		l.powerCut() // it holds even with no turn in between
		dev = comesUp("")
		l.model.Teach("touch", "bash", `{"command":"touch ran","description":"x"}`)
		dev.Say("DO touch")
		has(t, dev.Sees("DO touch"), "the-first-talk")
		dev.Shows("Do you want to")
		assert.NoFileExists(t, filepath.Join(l.hosts.Project, "ran"))
	})
}

func TestQwenCodeFollowsItsDir(t *testing.T)  { followsItsDir(t, "qwen") }
func TestOpenCode2FollowsItsDir(t *testing.T) { followsItsDir(t, "opencode2") }

// followsItsDir takes a host that keeps each conversation to its folder.
func followsItsDir(t *testing.T, host string) {
	inLab(t, func(l *lab) {
		for _, dir := range []string{".", "sub"} {
			require.NoError(t, os.MkdirAll(filepath.Join(l.hosts.Project, dir), 0o700))
			l.writeTeam(entry("dev", host, "") + fmt.Sprintf("dir = %q\n", dir))
			if said := l.up(); dir == "sub" && !strings.Contains(said, "needs you") {
				assert.Equal(t, "dev: started (anew: its last conversation was in another folder)", said)
			}
			dev := l.hosts.Window("dev").PassDialogs()
			l.post("ci", "dev", "talk-in-"+dir)
			l.reads(dev, "talk-in-"+dir)
			dev.Rests()
			l.shell("down")
		}
	})
}
