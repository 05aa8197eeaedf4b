//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
)

// withStandIn runs a test in which "qwen" is a script that is ready at once.
func withStandIn(t *testing.T, test func(*lab)) {
	t.Helper()
	inLab(t, func(l *lab) {
		bin := filepath.Join(l.hosts.Home, "bin")
		require.NoError(t, os.Remove(filepath.Join(bin, "qwen")))
		require.NoError(t, os.WriteFile(filepath.Join(bin, "qwen"), []byte(hostlab.StandIn), 0o700))
		require.NoError(t, os.Symlink(l.hosts.Sidedoor, filepath.Join(bin, "sidedoor")))
		test(l)
	})
}

func (l *lab) tmux(args ...string) string {
	l.Helper()
	return run(l.T, "/", append([]string{"tmux"}, args...)...)
}

func (l *lab) windows() string { return l.tmux("list-windows", "-a", "-F", "#{window_name}") }

// in runs the binary in some folder, and returns all that it says, with its exit code.
func (l *lab) in(dir string, args ...string) string {
	cmd := exec.Command(l.hosts.Sidedoor, args...)
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput()
	return fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode())
}

func TestUpStartsWhatIsNotRunningAndDownEndsIt(t *testing.T) {
	withStandIn(t, func(l *lab) {
		broken := entry("ci", `sh -c 'test -e mended || { echo last-words; exit 3; }; trap "" HUP; sleep 600'`, "")
		l.writeTeam(entry("dev", "qwen", "one"), broken, entry("own", "qwen", ""))
		l.hosts.Start("by-hand", l.hosts.Sidedoor, "run", "own", "--yes")
		l.Until("it is live", func() bool { return l.Status("own").State == "live" })
		said := l.in(l.hosts.Project, "up")
		assert.Regexp(t, `(?s)^dev: started\nci: failed \(its program has ended, with 3\)\n.*\| last-words\nown: already running \(outside.*tmux attach -t my_R_D_project-\w+\nexit 1$`, said)
		l.hosts.Window("ci").Shows("last-words")

		l.Write(filepath.Join(l.hosts.Project, "mended"), "")
		l.writeTeam(entry("dev", "qwen", "two"), broken, entry("own", "qwen", ""))
		assert.Regexp(t, `^dev: already running \(its entry has changed.*\nci: started \(with no role, and nothing wakes it.*\nown: already`, l.up())
		assert.Equal(t, 1, strings.Count(l.windows(), "ci"))

		l.OK("send", "--lane", "ci", "--ask", "dev", "a task")
		assert.Equal(t, "dev: ended\nown: left running (up has not started it; end it where it runs)", l.shell("down", "dev", "own"))
		assert.Equal(t, "offline", l.Status("dev").State)
		assert.Equal(t, "dev: not running\ndve: not running (no lane of that name has run here)", l.shell("down", "dev", "dve"))
		advice := ""
		l.Until("the ask has stalled", func() bool {
			advice = l.With("LANE_STALL_AFTER=1ms").Run("", "alerts").Stdout
			return strings.Contains(advice, "offline")
		})
		_, command, _ := strings.Cut(advice, "`")
		command, _, _ = strings.Cut(command, "`")
		assert.Equal(t, "dev: started", run(t, "/", "sh", "-c", command), "the advice works from anywhere")
		assert.Contains(t, l.Text(filepath.Join(l.Dir, "dev.args")), "--two")

		assert.Equal(t, "ci: ended\ndev: ended", l.shell("down"))
		assert.NotContains(t, run(t, "", "ps", "-eo", "stat,args"), "sleep 600")
		assert.NotRegexp(t, "dev|ci", l.windows())
		assert.Equal(t, "live", l.Status("own").State)
	})
}

func TestNoLaneIsDoubledAndNoTwoProjectsMix(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("dev", "qwen", "ours"), entry("ci", "sleep 600", ""))
		twin, worktree := filepath.Join(l.hosts.Home, "other", filepath.Base(l.hosts.Project)), filepath.Join(l.hosts.Home, "worktree")
		run(t, l.hosts.Project, "sh", "-c", `git add . && git -c user.name=x -c user.email=x@example.com commit -qm x && git worktree add -q "$2" && git clone -q . "$1"`, "sh", twin, worktree)
		var all sync.WaitGroup
		said := make([]string, 6)
		for i := range said {
			all.Go(func() { said[i] = l.in([]string{l.hosts.Project, twin}[i%2], "up", "--yes") })
		}
		all.Wait()
		for words, count := range map[string]int{"dev: started": 2, "ci: started": 2, "already running": 8, "exit 0": 6} {
			assert.Equal(t, count, strings.Count(fmt.Sprint(said), words), said)
		}
		assert.Equal(t, "dev\nci\ndev\nci", l.windows())

		assert.Regexp(t, "^dev: already running\nci: already running\n", l.in(worktree, "up"))
		assert.Equal(t, "ci: ended\ndev: ended\nexit 0", l.in(worktree, "down"))
		assert.Contains(t, l.in(twin, "lanes", "--json"), `"lane":"dev","state":"live"`)
		assert.Regexp(t, "^dev: started\nci: started", l.in(worktree, "up"))
		assert.NotContains(t, l.Text(filepath.Join(l.Dir, "dev.args")), worktree, "the team stays where it is")
	})
}

func TestUpLeavesThePersonsTmuxAloneAndKeepsTextText(t *testing.T) {
	withStandIn(t, func(l *lab) {
		const lane = `#(id)#{pid}'$(id)é`
		l.hosts.Project = filepath.Join(l.hosts.Home, `#[x] ##[y] %H #(touch ran) $(touch ran);`+lane)
		l.Dir = filepath.Join(l.hosts.Project, ".git", "sidedoor")
		run(t, "", "git", "init", "-q", l.hosts.Project)
		long := strings.Repeat("a line of a long role\n", 1400)
		l.writeTeam(entry(`"`+lane+`"`, "qwen", long))

		l.Write(filepath.Join(l.hosts.Home, ".tmux.conf"), "set -g base-index 1\nset -g status-right theirs\nset -g default-command 'bash --norc'\n")
		run(t, l.hosts.Project, "env", "STALE=1", "KEY=old", "tmux", "new-session", "-d", "-s", "mine")
		options := l.tmux("show", "-g", ";", "show", "-gw", ";", "show", "-t", "mine", ";", "show-environment", "-g")
		// A second server stands for the person's terminal.
		l.tmux("-L", "outer", "new-session", "-d", "-x", "200", "env", "-u", "TMUX", "tmux", "attach", "-t", "mine")
		shows := func(words string) {
			l.Until("the terminal shows "+words, func() bool {
				return strings.Contains(l.tmux("-L", "outer", "capture-pane", "-p", "-S", "-2000"), words)
			})
		}
		shows("theirs")
		l.tmux("-L", "outer", "send-keys", `env -u STALE KEY='a "new" $one;' CLAUDE_CODE_MESSAGING_TOKEN=x sidedoor up`, "Enter")
		shows("Run these? [y/N]")
		l.tmux("-L", "outer", "send-keys", "y", "Enter")
		shows("alerts: 0")
		l.post("test", "human", "hello")
		shows("alerts: 1")

		assert.Contains(t, l.windows(), lane)
		args := l.Text(filepath.Join(l.Dir, lane+".args"))
		assert.True(t, strings.HasPrefix(args, l.hosts.Project+"\n") && strings.Contains(args, "--"+long+"\n"+awkward))
		env := l.Text(filepath.Join(l.Dir, lane+".env"))
		assert.Contains(t, env, "KEY=a \"new\" $one;\n")
		assert.NotRegexp(t, "STALE|MESSAGING", env)
		assert.Empty(t, run(t, "", "find", l.hosts.Home, "-name", "ran"))

		assert.Equal(t, lane+": ended", l.shell("down"))
		assert.Equal(t, "mine", l.tmux("list-sessions", "-F", "#{session_name}"))
		assert.Equal(t, options, l.tmux("show", "-g", ";", "show", "-gw", ";", "show", "-t", "mine", ";", "show-environment", "-g"))
	})
}

func TestUpTellsHowAProgramHasEnded(t *testing.T) {
	withStandIn(t, func(l *lab) {
		// As hosts, they are waited for.
		const asHost = "host = 'qwen'\n"
		l.writeTeam(entry("done", "true", "")+asHost, entry("killed", "sh -c 'kill -9 $$'", "")+asHost)
		for range 20 { // tmux misses an end only now and then
			assert.Regexp(t, `(?s)^done: ended\n.*killed: failed \(its program has ended, with (a )?signal`, l.in(l.hosts.Project, "up", "--yes"))
		}
	})
}

func TestThePersonCanRenameAndMoveWhatUpHasMade(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("arch", "qwen", ""), entry("dev", "qwen", ""))
		l.up()
		l.tmux("rename-session", "our work", ";", "new-session", "-d", "-s", "mine", "-n", "own", "sleep 600", ";", "move-window", "-s", "our work:arch", "-t", "mine:")
		assert.Contains(t, l.in(l.hosts.Project, "up"), "tmux attach -t 'our work'\n")

		l.tmux("rename-session", "-t", "our work", "$9") // which reads as an id
		l.writeTeam(entry("arch", "qwen", ""), entry("dev", "qwen", ""), entry("test", "qwen", ""))
		assert.Equal(t, "test: started", l.up("test"))
		l.writeTeam(entry("arch", "qwen", ""), entry("dev", "qwen", ""))

		options := l.tmux("show", "-t", "mine", ";", "show-environment", "-t", "mine")
		l.shell("down", "dev", "test")
		assert.Equal(t, "arch: already running\ndev: started", l.up())
		l.tmux("new-session", "-d", "-s", "view", "-t", "my_R_D", ";", "send-keys", "-t", "mine:arch", "C-d", ";", "send-keys", "-t", "view:dev", "C-d")
		l.Until("both have ended", func() bool { return strings.Count(l.tmux("list-panes", "-a", "-F", "#{pane_dead}"), "1") == 3 })
		assert.Equal(t, "arch: started\ndev: started", l.up())
		assert.Equal(t, "own\ndev\narch\ndev\narch", l.windows())
		assert.Equal(t, options, l.tmux("show", "-t", "mine", ";", "show-environment", "-t", "mine"))
	})
}

func TestAHookThatSplitsEachWindowLosesNoLane(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.Write(filepath.Join(l.hosts.Home, ".tmux.conf"), "set-hook -g after-new-window split-window\n")
		l.writeTeam(entry("arch", "qwen", ""), entry("dev", "qwen", ""))
		l.up()
		assert.Equal(t, "arch: ended\ndev: ended", l.shell("down"))
	})
}

func TestUpSaysWhyTmuxKeepsNoLane(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("dev", "qwen", ""))
		assert.Regexp(t, "tmux fails: .*/gone/socket", run(t, l.hosts.Project, "sh", "-c", `! TMUX="$HOME/gone/socket,1,0" sidedoor up --yes 2>&1`))
		l.Write(filepath.Join(l.hosts.Home, ".tmux.conf"), "set -g exit-unattached on\n")
		assert.Regexp(t, "^dev: failed .*exit-unattached", l.in(l.hosts.Project, "up"))
	})
}

func TestAProgramThatIsNoHostIsNotDoubled(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("ci", "sh -c 'echo watching; sleep 600'", ""))
		l.hosts.Start("by-hand", l.hosts.Sidedoor, "run", "ci", "--yes").Shows("watching")
		run(t, l.Dir, "sh", "-c", "touch -c -t 202001010000 $(find . -name '*start-lock')")
		assert.Equal(t, "ci: already running (outside this tmux session)", l.up())
		assert.Contains(t, l.in(l.hosts.Project, "run", "ci"), "already live")
		assert.Empty(t, l.Status("ci").Activity)
	})
}

func TestDownEndsAllThatHoldsALaneAndNothingElse(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("ci", `sh -c '(trap "" HUP; echo deaf; sleep 601); true'`, ""), entry("own", "qwen", ""))
		l.up()
		l.hosts.Window("ci").Shows("deaf")
		l.tmux("send-keys", "-t", ":own", "C-d")
		l.Until("it has ended", func() bool { return l.Status("own").State == "offline" })
		l.hosts.Start("by-hand", l.hosts.Sidedoor, "run", "own")
		l.Until("it is live", func() bool { return l.Status("own").State == "live" })
		assert.Regexp(t, "^ci: ended\nown: left running", l.shell("down"))
		assert.NotContains(t, run(t, "", "ps", "-eo", "args"), "sleep 601")
	})
}

func TestDownFinishesFromInsideALane(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("arch", `sh -c 'read line; sidedoor down > said; true'`, ""), entry("dev", "qwen", ""))
		l.up()
		l.tmux("send-keys", "-t", ":arch", "Enter")
		l.Until("both have ended", func() bool {
			said, _ := os.ReadFile(filepath.Join(l.hosts.Project, "said"))
			return string(said) == "arch: ended\ndev: ended\n"
		})
	})
}

func TestUpNamesALaneWhoseEntryIsGone(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("dev", "qwen", ""))
		l.up()
		l.writeTeam(entry("build", "qwen", ""))
		assert.Equal(t, "build: started\ndev: left running (the file has no entry for it; to end it, run: sidedoor down dev)", l.up())
	})
}

func TestADaemonThatALaneHasStartedDoesNotHoldIt(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("ci", `sh -c 'setsid sh -c "echo forked; exec sleep 600" & read line'`, ""))
		l.up()
		l.hosts.Window("ci").Shows("forked")
		l.tmux("send-keys", "-t", ":ci", "Enter")
		l.Until("it has ended", func() bool { return l.tmux("list-panes", "-a", "-F", "#{pane_dead}") == "1" })
		assert.Regexp(t, "^ci: started", l.up())
		assert.Equal(t, "ci: ended", l.shell("down"))
		assert.Regexp(t, "^ci: started", l.up())
	})
}

func TestASecondUpSaysThatALaneIsNotReady(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam(entry("dev", "sh -c 'echo asking; read line'", "") + "host = 'qwen'\n")
		l.hosts.Start("by-hand", l.hosts.Sidedoor, "run", "dev", "--yes").Shows("asking")
		assert.Regexp(t, `^dev: already running \((not ready yet|it most likely waits)`, l.up())
	})
}

func TestUpTellsOfAScriptThatSoonFailsAndOfWhatItCannotKnow(t *testing.T) {
	withStandIn(t, func(l *lab) {
		l.writeTeam("[lanes.soon]\nrun = \"sh -c 'sleep 0.5; exit 3'\"\n[lanes.lasts]\nrun = 'sleep 600'\n")
		assert.Regexp(t, `(?s)^soon: failed \(.*with 3\)\n.*lasts: started \(it still runs after 2s, but Sidedoor cannot tell.*exit 1$`, l.in(l.hosts.Project, "up", "--yes"))
	})
}
