package blackbox

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// The readers here sleep for 3 s, as that is longer than read waits for one that may want its exit.

// withMail returns a world in which lane dev has n messages of some size.
func withMail(t *testing.T, n, size int) (w lanetest.World, texts []string) {
	w = lanetest.New(t)
	texts, lines := lanetest.Numbered("arch", n, size)
	w.Append("dev", lines)
	return w, texts
}

// readInto runs a shell's pipeline from "sidedoor read" to a filter.
func readInto(w lanetest.World, filter string, flags ...string) lanetest.Result {
	return w.Under("/bin/sh", "-c", `"$0" "$@" | `+filter).Run("", append([]string{"read", "--lane", "dev"}, flags...)...)
}

func TestAPipeThatIsClosedEarlyConsumesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		n, size int
		filter  string
	}{
		"head":                         {20, 1, "head -2"},
		"head, which lingers":          {20, 1, "{ head -2; sleep 3; }"},
		"head, which starts late":      {20, 1, "{ sleep 3; head -2; }"},
		"a slow loop that fails":       {20, 1, "while read -r l; do sleep 3; exit 1; done"},
		"the same, with a full pipe":   {20, 10_000, "while read -r l; do sleep 3; exit 1; done"},
		"the same, with one line left": {2, 1, "while read -r l; do sleep 3; exit 1; done"},
		"half of the only line":        {1, 1, "{ dd bs=9 count=1; sleep 3; }"},
		"a reader that never starts":   {1, 1, "sleep 3"},
	} {
		t.Run(name, func(t *testing.T) {
			w, texts := withMail(t, c.n, c.size)
			readInto(w, c.filter, "--json")
			assert.Equal(t, texts, w.Read("dev"))
		})
	}
	t.Run("behind a wrapper", func(t *testing.T) {
		w, texts := withMail(t, 2, 1)
		result := w.Under("/bin/sh", "-c", `{ "$0" "$@"; echo "exit $?" >&2; } | sleep 3`).Run("", "read", "--lane", "dev")
		assert.NotContains(t, result.Stderr, "exit 0")
		assert.Equal(t, texts, w.Read("dev"))
	})
}

func TestAPipeThatIsReadToItsEndConsumesAll(t *testing.T) {
	t.Parallel()
	for name, filter := range map[string]string{
		"at once":      "cat",
		"late":         "{ sleep 3; cat; }",
		"with a pause": `{ read -r l; printf '%s\n' "$l"; sleep 3; cat; }`,
	} {
		t.Run(name, func(t *testing.T) {
			w, texts := withMail(t, 20, 1)
			assert.Equal(t, texts, lanetest.Contents(t, readInto(w, filter, "--json").Stdout))
			assert.Empty(t, w.Read("dev"))
		})
	}
}

func TestALimitTakesSomeOfTheMailThroughAPipe(t *testing.T) {
	w, texts := withMail(t, 5, 1)
	assert.Equal(t, "arch\n  arch-0\n", readInto(w, "head -2").Stdout)
	assert.Equal(t, "arch\n  arch-0\n", readInto(w, "head -2", "-n", "1").Stdout)
	assert.Equal(t, texts[1:3], w.Read("dev", "-n", "2"))
	assert.Equal(t, texts[3:], w.Read("dev"))
}

// startRead starts "sidedoor read" as a program would, and returns the pipe's reading end.
func startRead(w lanetest.World) (*lanetest.Process, *os.File) {
	out, in, err := os.Pipe()
	require.NoError(w, err)
	defer in.Close()
	w.Cleanup(func() { _ = out.Close() })
	cmd := w.Command("read", "--lane", "dev", "--json")
	cmd.Stdout = in
	return w.Spawn(cmd), out
}

func TestAProgramMayWaitForTheExitBeforeItReads(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string][]string{"directly": nil, "through a shell": {"/bin/sh", "-c", `"$0" "$@"; exit`}} {
		t.Run(name, func(t *testing.T) {
			w, texts := withMail(t, 3, 1)
			read, out := startRead(w.Under(wrap...))
			require.NoError(t, read.Wait())
			lines, err := io.ReadAll(out)
			require.NoError(t, err)
			assert.Equal(t, texts, lanetest.Contents(t, string(lines)))
			assert.Empty(t, w.Read("dev"))
		})
	}
}

func TestAProgramThatHasBegunToReadIsWaitedFor(t *testing.T) {
	w, texts := withMail(t, 20, 1)
	// The shell starts read and keeps the pipe, so only the line that it takes tells it from one that wants the exit.
	const script = `mkfifo "$LANE_INBOX_DIR/pipe"; "$0" "$@" >"$LANE_INBOX_DIR/pipe" & exec <"$LANE_INBOX_DIR/pipe"
		read -r l; sleep 3; exec <&-; wait $!`
	result := w.Under("/bin/sh", "-c", script).Run("", "read", "--lane", "dev", "--json")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "stays unread")
	assert.Equal(t, texts, w.Read("dev"))
}

func TestASignalEndsTheWaitForAReader(t *testing.T) {
	w, texts := withMail(t, 20, 1)
	read, out := startRead(w)
	_, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, read.Process.Signal(syscall.SIGTERM))
	require.Error(t, read.Wait())
	assert.Equal(t, texts, w.Read("dev"))
}
