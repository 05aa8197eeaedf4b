//go:build unix

package blackbox

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// In a transcript, "$" sets the server's environment, ">" is a line to it, and
// "<" is the line that it must write next.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(lanetest.Root(), "testdata", "transcripts", "*.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	varying := regexp.MustCompile(`("id\\":\\"|"message_id":"|"version":")[^"\\]+`)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			w := lanetest.New(t)
			var server *lanetest.Server
			var got strings.Builder
			for line := range strings.Lines(w.Text(path)) {
				switch rest := strings.TrimSpace(line[1:]); line[0] {
				case '$':
					cmd := w.Command()
					cmd.Env = append(cmd.Env, strings.Fields(rest)...)
					server = w.Start(cmd)
				case '>':
					require.NoError(t, server.WriteLine(rest))
				case '<':
					answer, err := server.ReadLine()
					require.NoError(t, err)
					line = "< " + varying.ReplaceAllString(strings.ReplaceAll(string(answer), w.Dir, "DIR"), "$1…") + "\n"
				}
				got.WriteString(line)
			}
			if *update {
				w.Write(path, got.String())
			}
			assert.Equal(t, w.Text(path), got.String())
		})
	}
}

func TestTheGoSDKsClientPassesAMessage(t *testing.T) {
	w := lanetest.New(t)
	connect := func(name string) *mcp.ClientSession {
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: w.LiveCommand(name)}, nil)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, session.Close()) })
		return session
	}
	call := func(session *mcp.ClientSession, tool string, arguments any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		require.False(t, result.IsError)
		require.Nil(t, result.StructuredContent)
		return result.Content[0].(*mcp.TextContent).Text
	}
	alpha, bravo := connect("alpha"), connect("bravo")
	assert.Equal(t, "2025-11-25", bravo.InitializeResult().ProtocolVersion)
	assert.Contains(t, bravo.InitializeResult().Capabilities.Experimental, "claude/channel")
	tools, err := bravo.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, tools.Tools, 3)

	call(alpha, "send_to_lane", map[string]string{"target": "bravo", "text": "<é> & 部"})
	assert.Contains(t, w.Text(w.Inbox("bravo")), "<é> & 部", "this client escapes them; the file does not")
	w.Until("the doorbell has gone to the client", func() bool { return strings.Contains(w.OK("log"), "rung") })
	assert.Equal(t, []string{"<é> & 部"}, lanetest.Unframe(call(bravo, "check_inbox", nil)))
	assert.Contains(t, call(alpha, "list_lanes", nil), "bravo: live")

	_, err = alpha.CallTool(t.Context(), &mcp.CallToolParams{Name: "nothing"})
	var refusal *jsonrpc.Error
	require.ErrorAs(t, err, &refusal)
	assert.EqualValues(t, jsonrpc.CodeInvalidParams, refusal.Code)
}

func TestToolsAndInstructionsStayUnder3000Bytes(t *testing.T) {
	w := lanetest.New(t)
	name := strings.Repeat("x", 80)
	w.Live(name)
	second := w.Start(w.LiveCommand(name))
	hello, err := second.Initialize()
	require.NoError(t, err)
	tools, err := second.Request("tools/list", nil)
	require.NoError(t, err)
	assert.Contains(t, string(hello), "shares this lane")
	assert.Less(t, len(hello)+len(tools), 3000)
}

func TestSendOnlyKeepsNoFilesAndRingsNothing(t *testing.T) {
	w := lanetest.New(t)
	omega := w.Live("omega", "CHANNEL_INJECT=true")
	omega.Send("omega", "to myself")
	omega.HearsNothing()
	files, err := os.ReadDir(w.Dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
	w.Says(&omega.Stderr, "set it to 1")
}

func TestRequestsBeforeEOFAreAnswered(t *testing.T) {
	w := lanetest.New(t)
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}` + "\n"
	var requests, answers bytes.Buffer
	fmt.Fprintf(&requests, call, 0, "check_inbox", `{"wait_seconds":600}`)
	for i := range 50 {
		fmt.Fprintf(&requests, call, 1+i, "send_to_lane", `{"target":"b","text":"x"}`)
	}
	cmd := w.LiveCommand("a")
	cmd.Stdin, cmd.Stdout = &requests, &answers
	require.NoError(t, cmd.Run())
	assert.Equal(t, 51, strings.Count(answers.String(), `"result"`))
	assert.Len(t, w.Read("b"), 50)
}

func TestInputPastALimitIsRefusedAndTheServerGoesOn(t *testing.T) {
	w := lanetest.New(t)
	alpha := w.SendOnly("alpha")
	for _, size := range []int{1_000_000, 11_000_000} {
		_, err := alpha.Call("send_to_lane", mcpclient.Send{Target: "b,c", Text: strings.Repeat("x", size)})
		require.ErrorContains(t, err, "1,000,000")
		require.ErrorContains(t, err, "file's path")
	}
	deep := jsontext.Value(strings.Repeat(`{"a":`, 64) + "1" + strings.Repeat("}", 64))
	_, err := alpha.Call("send_to_lane", mcpclient.Send{Target: "b", Text: "x", Meta: deep})
	require.ErrorContains(t, err, "64 levels")
	assert.NoFileExists(t, w.Inbox("b"))

	worst := strings.Repeat("\x01", 160_000) // six bytes each, as JSON
	alpha.Send("b", worst)
	assert.Equal(t, []string{worst}, w.Read("b"))
}
