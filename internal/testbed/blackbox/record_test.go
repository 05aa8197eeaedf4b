//go:build unix

package blackbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

func TestAGuestSeesMailOnceAndLeavesItToTheOwner(t *testing.T) {
	w := lanetest.New(t)
	owner, guest := w.Live("dev"), w.Live("dev")
	w.Append("dev", line("arch", "one"))
	result := guest.Tool("check_inbox", nil)
	assert.Equal(t, []string{"one"}, lanetest.Unframe(result))
	assert.Contains(t, result, "you are a guest")
	assert.Empty(t, guest.Check(now))

	id := begin(w, guest, mcpclient.Check{WaitSeconds: 20})
	w.Append("dev", line("arch", "two"))
	assert.Equal(t, []string{"two"}, finish(w, guest, id))
	assert.Equal(t, []string{"one", "two"}, owner.Check(now))

	w.Append("dev", line("arch", "three"))
	owner.Kill()
	assert.NotContains(t, guest.Tool("check_inbox", nil), "guest", "it takes over at once")
	assert.Zero(t, w.Status("dev").Unread)
}

func TestAReaderWithAnotherListIsRefused(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch,human")
	w.Append("dev", line("human", "for the lane"))
	_, err := w.Live("dev", "LANE_ALLOWED_SENDERS=arch").Call("check_inbox", nil)
	require.ErrorContains(t, err, "admits arch,human, but this reader's LANE_ALLOWED_SENDERS says arch")
	assert.Equal(t, []string{"for the lane"}, dev.Check(now))

	w.OK("run", "test", "--allow", "arch,human", "--", lanetest.True)
	w.Append("test", line("human", "for the lane"))
	for _, list := range []string{"arch", "*", "arch,human,ci"} {
		result := w.With("LANE_NAME=test", "LANE_ALLOWED_SENDERS="+list).Run("", "read")
		assert.Equal(t, lanetest.Result{Code: 1, Stderr: result.Stderr}, result)
		assert.Contains(t, result.Stderr, "admits arch,human, but this reader's LANE_ALLOWED_SENDERS says "+list)
	}
	assert.Equal(t, []string{"for the lane"}, w.With("LANE_NAME=test", "LANE_ALLOWED_SENDERS=human arch").Read("test"))
}

func TestAPersonOnlyPeeksAtAnotherLiveLane(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	w.Append("dev", line("arch", "one"))
	screen := onTerminal(w, 200, "", "read", "--lane", "dev")
	assert.Contains(t, screen, "only a peek")
	assert.Contains(t, screen, "one")
	assert.Equal(t, 1, w.Status("dev").Unread)

	for _, c := range []struct {
		shell  string
		unread int
	}{{"-mc", 1}, {"-c", 0}} { // as at a prompt, and as in a script
		cmd := exec.Command("sh", c.shell, `"$0" read --lane dev | cat`, lanetest.Binary)
		cmd.Env = w.Command().Env
		terminal, err := pty.Start(cmd)
		require.NoError(t, err)
		screen, _ := io.ReadAll(terminal) // Linux ends it with EIO
		require.NoError(t, errors.Join(cmd.Wait(), terminal.Close()))
		assert.Contains(t, string(screen), "one")
		assert.Equal(t, c.unread, w.Status("dev").Unread)
	}

	w.Append("dev", line("arch", "mine"))
	assert.NotContains(t, onTerminal(w, 200, "LANE_NAME=dev", "read", "--lane", "dev"), "peek")
	w.Append("dev", line("arch", "two"))
	dev.Kill()
	assert.NotContains(t, onTerminal(w, 200, "", "read", "--lane", "dev"), "peek")
	assert.Zero(t, w.Status("dev").Unread)
}

func TestChangingTheListNeverChangesThePast(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	w.Append("dev", line("stray", "SECRET")+line("arch", "heard"))
	dev.Hears("heard")
	assert.Equal(t, []string{"heard"}, dev.Check(now))
	w.Append("dev", line("ci", "SECRET"))
	dev.Stop(syscall.SIGTERM)

	// With no list, the lane is open to new mail alone, however often it starts.
	require.Zero(t, w.With("LANE_NAME=dev", "CHANNEL_INJECT=1").Run("").Code)
	w.OK("run", "dev", "--", lanetest.Binary)
	dev = w.Live("dev")
	w.Append("dev", line("stray", "new"))
	dev.Hears("new")
	assert.Equal(t, []string{"new"}, dev.Check(now))
	assert.Equal(t, []string{"blocked", "read", "blocked", "read"}, w.States("dev"))
	assert.NotContains(t, w.OK("log")+w.OK("read", "--lane", "dev", "--last", "9"), "SECRET")
	dev.Stop(syscall.SIGTERM)

	// A list that names a sender releases its mail, and that of no other.
	dev = w.Live("dev", "LANE_ALLOWED_SENDERS=stray")
	dev.Hears("SECRET")
	assert.Equal(t, []string{"SECRET"}, dev.Check(now))
	assert.Equal(t, []string{"read", "read", "blocked", "read"}, w.States("dev"))
	for _, row := range lanetest.Lines[struct {
		Since time.Time `json:"state_since"`
	}](t, w.OK("log", "--json")) {
		assert.WithinDuration(t, time.Now(), row.Since, time.Minute)
	}
}

func TestVanishedMailIsReported(t *testing.T) {
	for name, vanish := range map[string]func(string) error{"emptied": func(path string) error { return os.Truncate(path, 0) }, "removed": os.Remove} {
		for _, running := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", running=", running), func(t *testing.T) {
				w := lanetest.New(t)
				dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
				w.Append("dev", line("arch", "read")+line("stray", "blocked"))
				dev.Hears("read")
				dev.Check(now)
				require.NoError(t, vanish(w.Inbox("dev")))
				w.OK("send", "--lane", "arch", "dev", "never read")
				dev.Hears("never read")
				assert.NotContains(t, w.Run("", "doctor").Stdout, "vanished")

				w.Until("the doorbell is journaled", func() bool { return w.States("dev")[0] == "rung" })
				if !running {
					dev.Stop(syscall.SIGTERM)
				}
				require.NoError(t, vanish(w.Inbox("dev")))
				assert.Contains(t, w.Run("", "doctor").Stdout, "unread mail vanished")
				assert.Contains(t, w.Run("", "read", "--lane", "dev").Stderr, "unread mail vanished")
				assert.Empty(t, w.Run("", "read", "--lane", "dev").Stderr, "a reader is told once")
				assert.Contains(t, w.Run("", "doctor").Stdout, "unread mail vanished")
			})
		}
	}
}

func TestTheSameBytesInAnotherFileAreNewMail(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	replace := func(text string) {
		w.Write(w.Inbox("dev")+"~", text)
		require.NoError(t, os.Rename(w.Inbox("dev")+"~", w.Inbox("dev")))
	}
	for range 3 {
		replace(line("ci", "tests pass"))
		dev.Hears("tests pass")
		assert.Equal(t, []string{"tests pass"}, dev.Check(now))
	}

	// Stamps prove that an editor has saved the same messages.
	dev.Send("dev", "stamped")
	dev.Hears("stamped")
	dev.Check(now)
	replace(w.Text(w.Inbox("dev")) + line("ci", "added"))
	dev.Hears("added")
	assert.Equal(t, []string{"added"}, dev.Check(now))
}

func TestWhatAFailedSendLeavesSpoilsNoScriptsLine(t *testing.T) {
	w := lanetest.New(t)
	assert.Equal(t, 1, w.Limited("-f 1").Run("", "send", "--lane", "arch", "dev", strings.Repeat("x", 5000)).Code)
	assert.Regexp(t, "^ +\n$", w.Text(w.Inbox("dev")))
	w.Append("dev", line("ci", "one"))
	w.Append("dev", `{"content":"a sender was killed he`)
	w.Append("dev", line("ci", "two"))
	assert.Equal(t, []string{"one", "two"}, w.Read("dev"))
}

func TestAGuestWithNoListTakesTheOwnersOver(t *testing.T) {
	w := lanetest.New(t)
	owner := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	guest := w.Live("dev")
	owner.Kill()
	w.Until("the guest has taken over", func() bool { return !strings.Contains(guest.Tool("list_lanes", nil), "guest") })
	w.Append("dev", line("stray", "no")+line("arch", "yes"))
	guest.Hears("yes")
	assert.Equal(t, []string{"yes"}, guest.Check(now))
}
