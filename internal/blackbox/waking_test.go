//go:build unix

package blackbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/lanetest"
)

func TestRunRefusesALaneThatIsLive(t *testing.T) {
	w := lanetest.New(t)
	w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	result := w.Run("", "run", "dev", "--", "/bin/sh")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "already live")
	assert.Contains(t, w.OK("lanes", "--json"), `"allow":["arch"]`)
}

func TestCodexIsQueuedOnlyWhenIdleWithMailUnread(t *testing.T) {
	w := lanetest.New(t)
	codex := filepath.Join(t.TempDir(), "codex")
	w.Write(codex+".log", "")
	require.NoError(t, os.Symlink(filepath.Join(lanetest.Root(), "testdata", "record-arguments"), codex))
	queued := func(want ...string) {
		t.Helper()
		w.Until("Codex is queued", func() bool { return strings.Count(w.Text(codex+".log"), "\n") >= len(want) })
		time.Sleep(1100 * time.Millisecond)
		assert.Equal(t, strings.Join(want, ""), w.Text(codex+".log"))
	}
	hook := func(fields string) {
		require.Zero(t, w.Run(`{"session_id":"by-hook",`+fields+`}`, "hook", "--host", "codex", "--lane", "dev").Code)
	}
	const first = "queue --thread by-call --message Sidedoor: 2 unread; check_inbox returns them.\n"
	const second = "queue --thread by-hook --message Sidedoor: 1 unread; check_inbox returns them.\n"

	dev := w.Live("dev", "SIDEDOOR_CODEX="+codex)
	w.Append("dev", line("arch", "one"))
	assert.Contains(t, w.SendOnly("arch").Send("dev", "two").Warning, "gives it a prompt")
	dev.Hears("one", "two")
	assert.Contains(t, w.Run("", "doctor").Stdout, "before its first prompt")
	_, err := dev.Request("tools/call", jsontext.Value(`{"name":"list_lanes","_meta":{"threadId":"by-call"}}`))
	require.NoError(t, err)
	queued(first)

	hook(`"hook_event_name":"UserPromptSubmit"`)
	dev.Check(now)
	w.Append("dev", line("arch", "in mid-turn"))
	queued(first)
	hook(`"hook_event_name":"Stop","stop_hook_active":true`)
	queued(first, second)
}
