//go:build unix

// Package lanetest runs the real binary for tests, each in a folder of its own
// and with none of the caller's environment.
package lanetest

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	_ "sidedoor/internal/cli" // so that go test's cache sees the product change
)

// Binary is the path of the sidedoor that Main built.
var Binary string

// EnvBinary names a binary to test, instead of building one.
const EnvBinary = "SIDEDOOR_TEST_BINARY"

// Race reports whether the tests, and so the binary, run under the race detector.
var Race = func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

// True is the path of a program that does nothing. It differs from system to system.
var True, _ = exec.LookPath("true")

// Root returns the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..", "..")
}

// Main builds the binary, runs the tests and returns their exit code.
func Main(m *testing.M) int {
	Binary = os.Getenv(EnvBinary)
	if Binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "sidedoor-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err == nil {
		Binary = filepath.Join(dir, "sidedoor")
		build := exec.Command("go", "build", fmt.Sprint("-race=", Race), "-o", Binary, "sidedoor")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// Size returns the short count, or the full one when SIDEDOOR_TORTURE is set.
func Size(short, full int) int {
	if os.Getenv("SIDEDOOR_TORTURE") != "" {
		return full
	}
	return short
}

// A World is one folder of inboxes.
type World struct {
	*testing.T
	Dir string
	// Wrap, if set, is a command that runs the binary: a shell, unshare or setpriv.
	Wrap []string
	Env  []string // beyond the folder
}

// New returns an empty world, and lets the test run beside others.
func New(t *testing.T) World {
	t.Helper()
	t.Parallel()
	return World{T: t, Dir: t.TempDir()}
}

// In returns the world with another folder.
func (w World) In(dir string) World {
	w.Dir = dir
	return w
}

// Under returns the world with the binary run by a wrapper.
func (w World) Under(wrap ...string) World {
	w.Wrap = wrap
	return w
}

// With returns the world with more in the binary's environment.
func (w World) With(env ...string) World {
	w.Env = slices.Concat(w.Env, env)
	return w
}

// Limited returns the world with the binary run under a shell's ulimit.
func (w World) Limited(limit string) World {
	return w.Under("/bin/sh", "-c", "ulimit "+limit+` && exec "$0" "$@"`)
}

// Command returns the binary's command, not yet started.
func (w World) Command(args ...string) *exec.Cmd {
	argv := slices.Concat(w.Wrap, []string{Binary}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append([]string{"LANE_INBOX_DIR=" + w.Dir, "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, w.Env...)
	return cmd
}

// A Result is what a command left.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end.
func (w World) Run(stdin string, args ...string) Result {
	w.Helper()
	cmd := w.Command(args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Error(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// OK runs a command that must succeed, and returns its stdout.
func (w World) OK(args ...string) string {
	w.Helper()
	result := w.Run("", args...)
	require.Zero(w, result.Code, result.Stderr)
	return result.Stdout
}

// Read returns the texts that "sidedoor read" finds for a lane.
func (w World) Read(lane string, flags ...string) []string {
	w.Helper()
	result := w.Run("", append([]string{"read", "--json", "--lane", lane}, flags...)...)
	require.Contains(w, []int{0, 3}, result.Code, result.Stderr)
	return Contents(w.T, result.Stdout)
}

// A Row is one line of "sidedoor lanes --json".
type Row struct {
	Lane, State, Activity string
	Deaf                  string `json:"cannot_wake"`
	Unread                int
}

// Status returns a lane's row, which is empty if it has none.
func (w World) Status(lane string) Row {
	w.Helper()
	for _, row := range Lines[Row](w.T, w.OK("lanes", "--json")) {
		if row.Lane == lane {
			return row
		}
	}
	return Row{}
}

// A Debt is one entry of a lane's "owes".
type Debt struct{ Holder, ID, From, Stalled string }

// Debts returns every open ask, as "sidedoor lanes" lists them.
func (w World) Debts() (debts []Debt) {
	w.Helper()
	for _, row := range Lines[struct {
		Lane string
		Owes []Debt
	}](w.T, w.OK("lanes", "--json")) {
		for _, debt := range row.Owes {
			debt.Holder = row.Lane
			debts = append(debts, debt)
		}
	}
	return debts
}

// States returns the state of each line in a lane's log.
func (w World) States(lane string) (states []string) {
	w.Helper()
	for _, row := range Lines[struct{ State string }](w.T, w.OK("log", "--json", "--to", lane)) {
		states = append(states, row.State)
	}
	return states
}

// Decode parses JSON into a value whose fields need no tags.
func Decode(text string, value any) error {
	return json.Unmarshal([]byte(text), value, json.MatchCaseInsensitiveNames(true))
}

// Lines parses one JSON value a line.
func Lines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		require.NoError(t, Decode(line, &value), "%.200s", line)
		values = append(values, value)
	}
	return values
}

// Contents returns the content of each line of JSON.
func Contents(t *testing.T, text string) (contents []string) {
	t.Helper()
	for _, m := range Lines[struct{ Content string }](t, text) {
		contents = append(contents, m.Content)
	}
	return contents
}

// Inbox returns the path of a lane's inbox.
func (w World) Inbox(lane string) string { return inbox.Folder(w.Dir).Box(inbox.Name(lane)).Path }

// Offset returns the path of a lane's doorbell offset.
func (w World) Offset(lane string) string { return w.Inbox(lane) + "." + lane + ".sidedoor-offset" }

// Append adds text to an inbox as a shell would.
func (w World) Append(lane, text string) {
	w.Helper()
	file, err := os.OpenFile(w.Inbox(lane), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(w, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(w, err)
}

// Write makes a file, and any folder above it.
func (w World) Write(path, text string) {
	w.Helper()
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w, os.WriteFile(path, []byte(text), 0o600))
}

// Text returns a file's content.
func (w World) Text(path string) string {
	w.Helper()
	data, err := os.ReadFile(path)
	require.NoError(w, err)
	return string(data)
}

// Until waits for something that must come about.
func (w World) Until(what string, holds func() bool) {
	w.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		require.Less(w, time.Since(start), time.Minute, "still waiting until %s", what)
	}
}

// Line returns an inbox line as the original writes it.
func Line(from, text string) string {
	quoted, _ := json.Marshal(text, jsontext.AllowInvalidUTF8(true))
	return fmt.Sprintf(`{"content":%s,"meta":{"from_lane":%q}}`+"\n", quoted, from)
}

// Numbered returns n texts of about size bytes, and their lines.
func Numbered(from string, n, size int) (texts []string, lines string) {
	var all strings.Builder
	for i := range n {
		texts = append(texts, fmt.Sprintf("%s-%0*d", from, cmp.Or(size, 1), i))
		all.WriteString(Line(from, texts[i]))
	}
	return texts, all.String()
}

// A Buffer collects a running process's output.
type Buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// A Process runs in the background until the test ends.
type Process struct {
	*exec.Cmd
	Output Buffer // stdout, unless the command had its own, and stderr
}

// Spawn starts a command in the background.
func (w World) Spawn(cmd *exec.Cmd) *Process {
	w.Helper()
	p := &Process{Cmd: cmd}
	cmd.Stderr = &p.Output
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Output
	}
	require.NoError(w, cmd.Start())
	w.Cleanup(p.Kill)
	return p
}

// Kill ends the process with kill -9.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// Says waits until a process has written some words.
func (w World) Says(output *Buffer, words string) {
	w.Helper()
	defer func() {
		if w.Failed() {
			w.Logf("it said: %.3000s", output)
		}
	}()
	w.Until("the output holds "+words, func() bool { return strings.Contains(output.String(), words) })
}
