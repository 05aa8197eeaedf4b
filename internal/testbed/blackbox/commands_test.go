//go:build unix

package blackbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rivo/uniseg"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// In the scripts, "exits N COMMAND" runs a command that must end with that code.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join(lanetest.Root(), "testdata", "scripts"),
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(lanetest.Binary)+":"+env.Getenv("PATH"))
			env.Setenv("LANE_INBOX_DIR", filepath.Join(env.WorkDir, "lanes"))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir)) // the temp folder may be in a repository
			env.Setenv("TZ", "UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
		},
	})
}

func onTerminal(w lanetest.World, columns uint16, env string, args ...string) string {
	w.Helper()
	cmd := w.Command(args...)
	cmd.Env = append(cmd.Env, env)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	require.NoError(w, err)
	defer terminal.Close()
	if len(args) == 0 {
		_, _ = terminal.WriteString("\x04")
	}
	screen, _ := io.ReadAll(terminal) // Linux ends it with EIO
	_ = cmd.Wait()
	return strings.ReplaceAll(string(screen), "\r\n", "\n")
}

func TestOnATerminalOneIsHuman(t *testing.T) {
	w := lanetest.New(t)
	onTerminal(w, 80, "", "send", "human", "hello")
	assert.Regexp(t, `^human  0s ago  id=\w+\n  hello\n$`, onTerminal(w, 80, "NO_COLOR=1", "read"))
	assert.Contains(t, onTerminal(w, 80, "", "log"), "\x1b[32m")
	assert.Contains(t, onTerminal(w, 80, "CODEX_THREAD_ID=1", "send", "dev", "hello"), "say which lane you are")
	assert.Contains(t, onTerminal(w, 80, ""), "waiting for an MCP host")
}

func TestEscapesInMailDoNothingAndLinesFitTheTerminal(t *testing.T) {
	w := lanetest.New(t)
	const nasty = `\u001b]0;title\u0007\u001b[2J\r\u009b31m\u202e\b`
	w.Append("部署", `{"content":"`+nasty+strings.Repeat("宽 word ", 30)+strings.Repeat("z", 200)+`","id":"`+nasty+`","meta":{"from_lane":"`+nasty+`","`+nasty+`":"`+nasty+`"}}`+"\n")
	for _, columns := range []uint16{20, 41, 200} {
		for _, args := range [][]string{{"log"}, {"read", "--peek", "--lane", "部署"}, {"lanes"}, {"doctor"}, {"log", "--json"}} {
			screen := onTerminal(w, columns, "NO_COLOR=1", args...)
			require.NotEmpty(t, screen)
			assert.False(t, strings.ContainsAny(screen, "\x1b\a\r\b\u009b\u202e"), "%v: %q", args, screen)
			for row := range strings.SplitSeq(screen, "\n") {
				if args[len(args)-1] != "--json" {
					assert.LessOrEqual(t, uniseg.StringWidth(row), int(columns), "%v: %q", args, row)
				}
			}
		}
		assert.Equal(t, 200, strings.Count(onTerminal(w, columns, "NO_COLOR=1", "log"), "z"), "wrapping loses nothing")
	}
}

func TestAnEmptyEnvironmentIsEnough(t *testing.T) {
	w := lanetest.New(t)
	cmd := exec.Command(lanetest.Binary, "send", "--dir", "new/folder", "--lane", "ci", "dev", "hello")
	cmd.Dir, cmd.Env = w.Dir, []string{}
	require.NoError(t, cmd.Run())
	folder := filepath.Join(w.Dir, "new", "folder")
	assert.Equal(t, []string{"hello"}, w.In(folder).Read("dev"))
	info, err := os.Stat(folder)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}
