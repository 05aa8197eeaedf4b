//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// The commits that wrote each format.
const format1, format2 = "311a1c7", "49a7608"

// released returns the world with the binary of an earlier commit in place of today's.
func released(w lanetest.World, commit string) lanetest.World {
	dir, _ := clone(w.T)
	run(w.T, dir, "git", "checkout", "-q", commit)
	run(w.T, dir, "go", "build", "-o", "old", ".")
	return w.Under("/bin/sh", "-c", `exec "`+filepath.Join(dir, "old")+`" "$@"`)
}

func TestWhatFormat1StoredOpensWhole(t *testing.T) {
	w := lanetest.New(t)
	old := released(w, format1)
	post := func(from, to, text string) { old.OK("send", "--lane", from, to, text) }

	dev := old.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	post("arch", "dev", "read")
	post("stray", "dev", "SECRET, passed")
	dev.Hears("read")
	dev.Check(mcpclient.Check{})
	post("arch", "dev", "rung")
	dev.Hears("rung")
	dev.Stop(syscall.SIGTERM)
	post("stray", "dev", "SECRET, not passed")
	post("arch", "dev", "waiting")
	post("arch", "script", "read")
	old.Read("script")
	post("arch", "script", "unread")

	states := []string{"read", "blocked", "rung", "blocked", "waiting"}
	for i, row := range lanetest.Lines[struct{ State string }](t, old.OK("log", "--json", "dev")) {
		require.Equal(t, states[i], row.State)
	}
	assert.Equal(t, states, w.States("dev"))
	assert.Equal(t, old.OK("lanes", "--json"), strings.NewReplacer(`,"owes":[]`, "", `,"shell":true`, "").Replace(w.OK("lanes", "--json")))
	assert.Equal(t, []string{"unread"}, w.Read("script"))

	t.Run("its hook commands", func(t *testing.T) {
		var settings struct {
			Hooks map[string][]struct {
				Hooks []struct {
					Args        []string
					AsyncRewake bool
				}
			}
		}
		require.NoError(t, lanetest.Decode(old.OK("config", "claude", "--lane", "dev"), &settings))
		require.Len(t, settings.Hooks, 5)
		for event, groups := range settings.Hooks {
			for _, group := range groups {
				hook := group.Hooks[0]
				result := w.Run(`{"hook_event_name":"`+event+`"}`, hook.Args...)
				assert.Contains(t, result.Stdout+result.Stderr, "Sidedoor: 2 unread", event)
				assert.Equal(t, hook.AsyncRewake, result.Code == 2, event)
			}
		}
		for host, event := range map[string]string{"codex": "Stop", "gemini": "AfterAgent", "cursor": "stop"} {
			_, command, _ := strings.Cut(old.OK("config", host, "--lane", "dev"), "/old hook ")
			command, _, _ = strings.Cut(command, `"`)
			assert.Contains(t, w.Run(`{"hook_event_name":"`+event+`"}`, append([]string{"hook"}, strings.Fields(command)...)...).Stdout, "Sidedoor: 2 unread", host)
		}
	})

	dev = w.Live("dev") // with no list, which releases nothing
	dev.Hears("waiting")
	assert.Equal(t, []string{"rung", "waiting"}, dev.Check(mcpclient.Check{}))
	dev.Stop(syscall.SIGTERM)
	w.OK("run", "dev", "--allow", "other", "--", lanetest.True)
	assert.Equal(t, []string{"read", "blocked", "read", "blocked", "read"}, w.States("dev"))
	assert.NotContains(t, w.OK("log"), "SECRET")

	post("other", "dev", "from a lane that has not been upgraded")
	assert.Equal(t, []string{"from a lane that has not been upgraded"}, old.Read("dev"))
	assert.Empty(t, w.Read("dev"))
}

func TestMailThatAnEarlierBridgeLeftIsDelivered(t *testing.T) {
	t.Parallel()
	for _, commit := range []string{format1, format2} {
		t.Run(commit, func(t *testing.T) {
			laptop := lanetest.New(t)
			box, oldLaptop := laptop.In(t.TempDir()), released(laptop, commit)
			oldBox := oldLaptop.In(box.Dir)
			nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
			require.NoError(t, err)
			nats.Start()
			defer nats.Shutdown()
			bridge := func(w lanetest.World, local, remote string) *lanetest.Process {
				p := w.Spawn(w.Command("bridge", "--nats", nats.ClientURL(), "--lanes", local, "--remote", remote))
				w.Says(&p.Output, "bridging")
				return p
			}
			holds := func(w lanetest.World, lane, words string) {
				w.Until(words+" has arrived", func() bool {
					data, _ := os.ReadFile(w.Inbox(lane))
					return strings.Contains(string(data), words)
				})
			}
			forwarded := func(lane string, n int) {
				laptop.Until("the stream has it", func() bool { return strings.Count(strings.Join(laptop.States(lane), " "), "forwarded") == n })
			}

			left, right := bridge(oldLaptop, "arch", "test,mover"), bridge(oldBox, "test,mover", "arch")
			oldLaptop.OK("send", "--lane", "arch", "test", "stored")
			holds(box, "test", "stored")
			right.Kill()
			forwarded("test", 1)
			left.Kill()
			// Without its journal the old bridge publishes that line again, as after a crash.
			require.NoError(t, os.Remove(laptop.Inbox("test")+".test.sidedoor-read"))
			left = bridge(oldLaptop, "arch", "test,mover")
			large := strings.Repeat("x", 900_000)
			laptop.Append("test", lanetest.Line("arch", large))
			oldLaptop.OK("send", "--lane", "arch", "test,mover", "in the stream")
			forwarded("test", 3)
			forwarded("mover", 1)
			left.Kill()
			oldLaptop.OK("send", "--lane", "arch", "test", "never left")

			bridge(laptop, "arch,mover", "test")
			right = bridge(box, "test", "arch,mover")
			holds(box, "test", "never left")
			assert.True(t, slices.Equal([]string{"stored", large, "in the stream", "never left"}, box.Read("test")))
			laptop.Until("the lane that moved has its mail", func() bool { return slices.Equal([]string{"in the stream"}, laptop.Read("mover")) })

			// With one machine not upgraded, its mail still crosses, and nothing comes twice afterwards.
			right.Kill()
			right = bridge(oldBox, "test", "arch")
			laptop.OK("send", "--lane", "arch", "test", "to the old bridge")
			holds(box, "test", "to the old bridge")
			laptop.Append("test", lanetest.Line("arch", large))
			laptop.Until("doctor says to upgrade", func() bool { return strings.Contains(laptop.Run("", "doctor").Stdout, "upgrade Sidedoor there") })
			right.Kill()
			bridge(box, "test", "arch")
			laptop.OK("send", "--lane", "arch", "test", "the end")
			holds(box, "test", "the end")
			assert.True(t, slices.Equal([]string{"to the old bridge", large, "the end"}, box.Read("test")))
		})
	}
}
