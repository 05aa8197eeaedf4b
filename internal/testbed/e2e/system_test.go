//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// mounted returns a world on a small tmpfs.
func mounted(t *testing.T, options string) lanetest.World {
	t.Helper()
	dir, err := os.MkdirTemp("", "disk")
	require.NoError(t, err)
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, options))
	return lanetest.World{T: t, Dir: dir}
}

// fill leaves some pages of the disk free, and returns what frees the rest.
func fill(w lanetest.World, pages int) (free func()) {
	var disk syscall.Statfs_t
	require.NoError(w, syscall.Statfs(w.Dir, &disk))
	path := filepath.Join(w.Dir, "filling")
	w.Write(path, strings.Repeat("x", (int(disk.Bavail)-pages)*os.Getpagesize()))
	return func() { require.NoError(w, os.Remove(path)) }
}

// Each file takes a page, so with one more free each round, the disk runs out
// at each of our writes in turn: card, asks, read cursor, offset, session, inbox.
func TestAFullDiskAtEveryWrite(t *testing.T) {
	if !isolated(t) {
		return
	}
	for pages := range 9 {
		w := mounted(t, "size=1m")
		w.Append("dev", lanetest.Line("arch", "waiting"))
		free := fill(w, pages)
		var got []string
		want := []string{"waiting"}

		env := []string{"LANE_ALLOWED_SENDERS=arch"}
		dev := w.Live("dev", env...)
		dev.Hears("waiting")
		assert.Contains(t, w.Run(`{"hook_event_name":"Stop"}`, "hook", "--host", "codex", "--lane", "dev").Stdout, "1 unread")
		large := strings.Repeat("y", 2*os.Getpagesize())
		if _, err := w.SendOnly("arch").Call("send_to_lane", mcpclient.Send{Target: "dev", Text: large}); err == nil {
			want = append(want, large)
			dev.Hears(large)
		} else {
			require.ErrorContains(t, err, "free some space", pages)
			assert.Contains(t, w.Run("", "doctor").Stdout, "free some space")
		}
		if result, err := dev.Call("check_inbox", nil); err == nil {
			got = lanetest.Unframe(result)
		} else {
			require.ErrorContains(t, err, "free some space", pages)
		}
		assert.Equal(t, pages >= 7, len(want) == 2, pages)

		free()
		w.OK("send", "--lane", "arch", "dev", "after")
		dev.Hears("after")
		dev.Stop(syscall.SIGTERM)
		dev = w.Live("dev", env...)
		dev.HearsNothing()
		assert.Equal(t, append(want, "after"), append(got, dev.Check(mcpclient.Check{})...), pages)
		leftovers, _ := filepath.Glob(filepath.Join(w.Dir, "*~*"))
		assert.Empty(t, leftovers)
	}
}

func TestAFullDiskStopsNeitherReadingNorItsCursor(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := mounted(t, "size=1m")
	assert.Empty(t, w.Read("dev"))
	w.Append("dev", "one\n")
	fill(w, 0)
	assert.Equal(t, []string{"one"}, w.Read("dev"))
	assert.Empty(t, w.Read("dev"))
}

func TestPruneFreesAFullDiskOrFails(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := mounted(t, "size=1m")
	_, lines := lanetest.Numbered("arch", 100, 1000)
	w.Append("dev", lines)
	w.Read("dev")
	fill(w, 0)
	kept := w.Run("", "prune")
	assert.Equal(t, 1, kept.Code)
	assert.Contains(t, kept.Stderr, "free some space")
	assert.Contains(t, w.OK("prune", "--keep", "0"), "deleted 1 old inbox")
	w.OK("send", "--lane", "arch", "dev", strings.Repeat("x", 50_000))
}

func TestAStallIsToldOnAFullDisk(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := mounted(t, "size=1m").With("LANE_STALL_AFTER=1s")
	arch := w.Live("arch")
	w.OK("send", "--lane", "arch", "--ask", "a,b,c,d,e,f,g,h", "x") // more notices than its file has room for
	fill(w, 0)
	for range 8 {
		assert.Equal(t, "unread", arch.Bell().Meta["cause"])
	}
	arch.HearsNothing()
}

func TestAReadOnlyFolderNamesThePathAndTheFix(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := mounted(t, "")
	w.Append("dev", "one\n")
	require.NoError(t, syscall.Mount("", w.Dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	live, _ := w.LiveCommand("dev").CombinedOutput()
	for _, said := range []string{string(live), w.Run("", "send", "--lane", "a", "dev", "x").Stderr, w.Run("", "read", "--lane", "dev").Stderr, w.Run("", "doctor").Stdout} {
		assert.Contains(t, said, w.Dir)
		assert.Contains(t, said, "point LANE_INBOX_DIR at a writable folder")
	}
	assert.Equal(t, []string{"one"}, w.Read("dev", "--peek"))
}

func TestALaneRingsPastTheInotifyLimits(t *testing.T) {
	for _, limit := range []string{"instances", "watches"} {
		t.Run(limit, func(t *testing.T) {
			// A user namespace has limits of its own, so the machine's are left alone.
			w := lanetest.New(t).Under(program(t, "unshare"), "--user", "--map-root-user", "/bin/sh", "-c",
				"echo 0 >/proc/sys/user/max_inotify_"+limit+` && exec "$0" "$@"`)
			dev := w.Live("dev")
			for _, text := range []string{"one", "two", "three"} {
				dev.Send("dev", text)
				dev.Hears(text)
			}
			assert.Equal(t, 1, strings.Count(dev.Stderr.String(), "polling alone"))
			assert.Contains(t, w.Run("", "doctor").Stdout, "raise fs.inotify")
		})
	}
}

func TestLivenessHoldsAcrossPidNamespaces(t *testing.T) {
	w := lanetest.New(t)
	apart := w.Under(program(t, "unshare"), "--pid", "--fork", "--kill-child")
	dev := apart.Live("dev") // as pid 1, which is alive in every namespace
	assert.Equal(t, "live", w.Status("dev").State)
	assert.Equal(t, "live", apart.Status("dev").State)
	dev.Kill()
	w.Until("the lane is offline", func() bool { return w.Status("dev").State == "offline" })
	assert.Equal(t, "offline", apart.Status("dev").State)
}

const sharedGroup = 7000

// as returns the world as another user, who has a group of their own and is in sharedGroup.
func as(w lanetest.World, uid int) lanetest.World {
	return w.Under(program(w.T, "setpriv"), fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", uid), fmt.Sprint("--groups=", sharedGroup))
}

func TestTwoUsersShareAGroupsFolder(t *testing.T) {
	if !isolated(t) {
		return
	}
	for _, mode := range []string{"770", "2770"} {
		w := mounted(t, fmt.Sprintf("mode=%s,gid=%d", mode, sharedGroup))
		ann, bob := as(w, 7001), as(w, 7002)
		arch, dev := ann.Live("arch"), bob.Live("dev")
		assert.Equal(t, "live", arch.Send("dev", "to bob").State)
		dev.Hears("to bob")
		dev.Send("arch", "to ann")
		arch.Hears("to ann")

		arch.Stop(syscall.SIGTERM)
		assert.Equal(t, []string{"to ann"}, bob.Live("arch").Check(mcpclient.Check{}), "one can take over the other's lane")
		assert.Contains(t, ann.OK("doctor"), "Nothing is wrong")
	}
}

func TestTwoUsersInAStickyFolderKeepApart(t *testing.T) {
	if !isolated(t) {
		return
	}
	w := mounted(t, "mode=1777")
	ann, bob := as(w, 7001), as(w, 7002)
	bob.OK("send", "--lane", "bob", "dev", "planted")
	require.NoError(t, os.Chmod(w.Inbox("dev"), 0o666))

	live, _ := ann.LiveCommand("dev").CombinedOutput()
	for _, said := range []string{string(live), ann.Run("", "send", "--lane", "ann", "dev", "private").Stderr, ann.Run("", "read", "--lane", "dev").Stderr} {
		assert.Contains(t, said, "belongs to another user")
	}
	assert.NotContains(t, w.Text(w.Inbox("dev")), "private")

	arch := ann.Live("arch")
	arch.Send("arch", "private")
	arch.Hears("private")
	assert.NotContains(t, bob.Run("", "log").Stdout, "private")
	assert.Contains(t, ann.Run("", "log").Stdout, "private", "one refused lane does not hide the others")
}

func TestDoctorFindsMailLeftInTheSharedFolder(t *testing.T) {
	if !isolated(t) {
		return
	}
	// In here /tmp is a scratch one, which hides the binary.
	binary, err := os.ReadFile(lanetest.Binary)
	require.NoError(t, err)
	require.NoError(t, syscall.Mount("tmpfs", "/tmp", "tmpfs", 0, "mode=1777"))
	require.NoError(t, os.WriteFile("/tmp/sidedoor", binary, 0o755))
	run(t, "/tmp", "git", "init", "-q", "project")
	run(t, "/tmp", "/tmp/sidedoor", "send", "--lane", "script", "dev", "to the old place")
	assert.FileExists(t, "/tmp/chan-dev-in.jsonl")

	run(t, "/tmp/project", "/tmp/sidedoor", "init")
	run(t, "/tmp/project", "/tmp/sidedoor", "run", "dev", "--", "true")
	assert.Contains(t, run(t, "/tmp/project", "sh", "-c", "! /tmp/sidedoor doctor"), "1 unread in /tmp, where this project's lanes do not look")
}
