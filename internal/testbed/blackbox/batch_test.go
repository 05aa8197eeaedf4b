//go:build unix

package blackbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

func toolCall(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func sendBatch(w lanetest.World, s *lanetest.Server, requests ...string) {
	w.Helper()
	require.NoError(w, s.WriteLine("["+strings.Join(requests, ",")+"]"))
}

// batchAnswers returns the tools' texts in the next line, by id.
func batchAnswers(w lanetest.World, s *lanetest.Server) map[string]string {
	w.Helper()
	line, err := s.ReadLine()
	require.NoError(w, err)
	texts := map[string]string{}
	for _, m := range lanetest.Lines[[]mcpclient.Message](w.T, string(line))[0] {
		if texts[string(m.ID)], err = mcpclient.ToolText(m.Result); err != nil {
			texts[string(m.ID)] = err.Error()
		}
	}
	return texts
}

func TestABatchIsAnsweredAsOneThoughItsReadWaits(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev"))
	sendBatch(w, dev, toolCall(101, "check_inbox", `{"wait_seconds":60}`), toolCall(102, "send_to_lane", `{"target":"arch","text":"go"}`), toolCall(103, "check_inbox", `{}`))
	_, err := dev.Request("ping", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"go"}, w.Read("arch"))

	w.Append("dev", line("arch", "done"))
	answers := batchAnswers(w, dev)
	assert.Len(t, answers, 3)
	assert.Equal(t, []string{"done"}, lanetest.Unframe(answers["101"]))
	assert.Contains(t, answers["102"], `"ok":true`)
	assert.Contains(t, answers["103"], "one check_inbox")
	assert.Empty(t, dev.Check(now))
}

func TestABatchsMailIsUnreadUntilItsAnswerIsWritten(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "one"))
	dev := w.Start(w.LiveCommand("dev"))
	requests := []string{toolCall(1, "check_inbox", `{}`)}
	for i := range 500 { // more than a pipe holds
		requests = append(requests, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/list"}`, 2+i))
	}
	sendBatch(w, dev, requests...)
	first := make([]byte, 1)
	_, err := dev.Stdout.Read(first)
	require.NoError(t, err)
	require.Equal(t, "[", string(first))
	assert.Equal(t, 1, w.Status("dev").Unread)
	dev.Kill()
	assert.Equal(t, []string{"one"}, w.Read("dev"))
}

func TestCancellingABatchsReadLeavesItsMailAndTheOtherAnswers(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev"))
	cancelled := func(id int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
	}
	sendBatch(w, dev, toolCall(101, "check_inbox", `{"wait_seconds":60}`), toolCall(102, "list_lanes", `{}`))
	sendBatch(w, dev, cancelled(101))
	answers := batchAnswers(w, dev)
	assert.Len(t, answers, 1)
	assert.Contains(t, answers["102"], "You are lane dev")

	w.Append("dev", line("arch", "one"))
	sendBatch(w, dev, toolCall(103, "check_inbox", `{}`), cancelled(103))
	assert.Equal(t, []string{"one"}, dev.Check(now))
}

func TestTheGoSDKReadsABatchsAnswer(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev"))
	conn, err := (&mcp.IOTransport{Reader: dev.Stdout, Writer: dev.Stdin}).Connect(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	sendBatch(w, dev, toolCall(1, "check_inbox", `{}`), toolCall(2, "nothing", `{}`))
	failed := map[any]bool{}
	for range 2 {
		message, err := conn.Read(t.Context())
		require.NoError(t, err)
		response := message.(*jsonrpc.Response)
		failed[response.ID.Raw()] = response.Error != nil
	}
	assert.Equal(t, map[any]bool{int64(1): false, int64(2): true}, failed)
}
