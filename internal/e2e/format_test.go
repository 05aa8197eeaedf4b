//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/lanetest"
	"sidedoor/internal/mcpclient"
)

// format1 is the commit that wrote format 1.
const format1 = "311a1c7"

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
		require.NoError(t, json.Unmarshal([]byte(old.OK("config", "claude", "--lane", "dev")), &settings))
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
	w.OK("run", "dev", "--allow", "other", "--", "/bin/true")
	assert.Equal(t, []string{"read", "blocked", "read", "blocked", "read"}, w.States("dev"))
	assert.NotContains(t, w.OK("log"), "SECRET")

	post("other", "dev", "from a lane that has not been upgraded")
	assert.Equal(t, []string{"from a lane that has not been upgraded"}, old.Read("dev"))
	assert.Empty(t, w.Read("dev"))
}
