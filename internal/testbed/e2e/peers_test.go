//go:build e2e && linux

package e2e

import (
	"encoding/json/jsontext"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

const originalScript = "@chinchillaenterprises/mcp-claude-channel/dist/index.js"

// original returns the world with the original in place of Sidedoor. It ignores its arguments.
func original(w lanetest.World) lanetest.World {
	return w.Under(program(w.T, "node"), peer(w.T, originalScript))
}

func TestSidedoorAndTheOriginalTalk(t *testing.T) {
	w := lanetest.New(t)
	old, ours := original(w).Live("old", "LANE_ALLOWED_SENDERS=ours"), w.Live("ours", "LANE_ALLOWED_SENDERS=old")
	const text = "\"quoted\" <b> & 部署 😀\nnext line"
	meta := jsontext.Value(`{"round_id":7,"gone":null,"baton-path":"/x"}`)

	theirResult := old.Tool("send_to_lane", mcpclient.Send{Target: "ours", Text: text, Meta: meta})
	assert.Equal(t, mcpclient.Doorbell{Content: text, Meta: map[string]string{"to_lane": "ours", "round_id": "7", "from_lane": "old"}}, ours.Bell())
	assert.Equal(t, []string{text}, ours.Check(mcpclient.Check{}))

	ours.Tool("send_to_lane", mcpclient.Send{Target: "old", Text: text, Meta: meta})
	assert.Equal(t, mcpclient.Doorbell{Content: text, Meta: map[string]string{"to_lane": "old", "round_id": "7", "from_lane": "ours"}}, old.Bell())

	// Our result and our line begin with all that the original's hold.
	ourResult := w.SendOnly("old").Tool("send_to_lane", mcpclient.Send{Target: "ours", Text: text, Meta: meta})
	assert.Contains(t, ourResult, strings.TrimSuffix(strings.Join(strings.Fields(theirResult), ""), "}"))
	theirLine, ourLine, _ := strings.Cut(w.Text(w.Inbox("ours")), "}\n")
	assert.Contains(t, ourLine, theirLine+`,"id":`)
}

func TestEachResumesFromTheOthersOffset(t *testing.T) {
	w := lanetest.New(t)
	for i, product := range []lanetest.World{original(w), w, original(w), w} {
		text := strings.Repeat("部", i+1)
		w.Append("dev", lanetest.Line("arch", text))
		dev := product.Live("dev")
		dev.Hears(text)
		dev.HearsNothing()
		dev.Stop(syscall.SIGTERM)
	}
	assert.Equal(t, []string{"部部", "部部部", "部部部部"}, w.Read("dev"), "unread since Sidedoor first ran")
}

func TestTheTypeScriptSDKsClient(t *testing.T) {
	w := lanetest.New(t)
	saw := lanetest.Lines[struct {
		Tools                  []string
		TooLarge, Method, Read string
		UnknownTool, NoID      int
		Bell                   mcpclient.Doorbell
	}](t, run(t, "peers", "node", "client.mjs", lanetest.Binary, w.Dir))[0]

	assert.Equal(t, []string{"send_to_lane", "check_inbox", "list_lanes"}, saw.Tools)
	assert.Contains(t, saw.TooLarge, "send the file's path")
	assert.Equal(t, -32602, saw.UnknownTool)
	assert.Equal(t, -32600, saw.NoID)
	assert.Equal(t, "notifications/claude/channel", saw.Method)
	assert.Equal(t, "half a pair \ufffd 部", saw.Bell.Content)
	assert.Equal(t, "7", saw.Bell.Meta["n"])
	assert.Equal(t, []string{saw.Bell.Content}, lanetest.Unframe(saw.Read))
}
