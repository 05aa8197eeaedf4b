package jsonrpc_test

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/jsonrpc"
)

type params struct {
	Text string `json:"text"`
}

const last = `{"jsonrpc":"2.0","id":"last","method":"ping"}`

func readAll(t *testing.T, input string) (requests []jsonrpc.Request[params]) {
	t.Helper()
	reader := jsonrpc.NewReader[params](strings.NewReader(input), "send less")
	for {
		request, err := reader.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return requests
		}
		requests = append(requests, request)
	}
}

func TestEachBadLineGetsItsOwnError(t *testing.T) {
	huge := `"params":{"id":1,"text":"` + strings.Repeat("x", jsonrpc.MaxRequest+200_000) + `"}`
	for _, c := range []struct {
		line string
		id   jsonrpc.ID
		code int
	}{
		{`not json`, "", jsonrpc.ParseError},
		{`{"jsonrpc":"2.0","id":1,"method":`, "", jsonrpc.ParseError},
		{`{"jsonrpc":"2.0","id":1,"method":"m","params":{"x":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}}`, "1", jsonrpc.ParseError},
		{`[ ]`, "", jsonrpc.InvalidRequest},
		{`[` + last + `,]`, "", jsonrpc.ParseError},
		{`[` + strings.Repeat(last+",", jsonrpc.MaxBatch) + last + `]`, "", jsonrpc.InvalidRequest},
		{`null`, "", jsonrpc.InvalidRequest},
		{`{"id":2,"method":"ping"}`, "2", jsonrpc.InvalidRequest},
		{`{"jsonrpc":"2.0","id":3,"method":7}`, "3", jsonrpc.InvalidRequest},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "", jsonrpc.InvalidRequest},
		{`{"jsonrpc":"2.0","id":4,"method":"m",` + huge + `}`, "4", jsonrpc.InvalidRequest},
		{`{"method":"m",` + huge + `,"jsonrpc":"2.0","id":"five"}`, `"five"`, jsonrpc.InvalidRequest},
		{`{"method":"m",` + huge + `}`, "", jsonrpc.InvalidRequest},
	} {
		requests := readAll(t, c.line+"\n"+last)
		require.Len(t, requests, 2, "%.80s", c.line)
		require.NotNil(t, requests[0].Err, "%.80s", c.line)
		assert.Equal(t, c.code, requests[0].Err.Code, "%.80s", c.line)
		assert.Equal(t, c.id, requests[0].ID, "%.80s", c.line)
		assert.Equal(t, jsonrpc.Request[params]{ID: `"last"`, Method: "ping"}, requests[1])
	}
}

func TestRequests(t *testing.T) {
	long := strings.Repeat("y", 300_000)
	requests := readAll(t, "\ufeff"+`{"jsonrpc":"2.0","id":0,"method":"a","params":{"text":"\ud83d"}}`+"\r\n\n"+
		`{"jsonrpc":"2.0","id":9,"result":null}`+"\n"+
		`{"jsonrpc":"2.0","method":"b","params":{"text":"`+long+`"}}`+"\n"+
		`{"params":{"text":1},"method":"c","jsonrpc":"2.0","id":9007199254740993}`)
	require.Len(t, requests, 3)
	assert.Equal(t, jsonrpc.Request[params]{ID: "0", Method: "a", Params: params{"\ufffd"}}, requests[0])
	assert.Equal(t, jsonrpc.Request[params]{Method: "b", Params: params{long}}, requests[1])
	assert.EqualValues(t, "9007199254740993", requests[2].ID)
	assert.EqualValues(t, "/params/text", requests[2].BadParams.JSONPointer)
}

// FuzzLoop answers whatever comes, as a server would.
func FuzzLoop(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":"\u00e9","method":"a","params":{"text":"x"}}`)
	f.Add(`{"jsonrpc":"2.0","id":007,"method":"a"}` + "\n[\n" + `{"params":[],"id":1e3}`)
	f.Add(`[` + last + `,1,[],{"jsonrpc":"2.0","method":"a"},` + last + `]`)
	f.Fuzz(func(t *testing.T, input string) {
		requests := readAll(t, input+"\n"+last)
		require.EqualValues(t, `"last"`, requests[len(requests)-1].ID)
		var out bytes.Buffer
		writer := jsonrpc.NewWriter(&out)
		lines := 0
		for _, request := range requests {
			owed := slices.DeleteFunc(append(request.Batch, request), func(r jsonrpc.Request[params]) bool { return r.Err == nil && r.ID == "" })
			var ids []jsonrpc.ID
			for _, r := range owed {
				ids = append(ids, r.ID)
			}
			if request.Batch != nil {
				writer.Gather(ids)
			}
			for _, r := range owed {
				if r.Err != nil {
					require.NoError(t, writer.Fail(r.ID, r.Err))
				} else {
					require.NoError(t, writer.Reply(r.ID, r.Params))
				}
			}
			lines += min(1, len(owed))
		}
		require.Equal(t, lines, strings.Count(out.String(), "\n"))
		for line := range bytes.Lines(out.Bytes()) {
			require.True(t, jsontext.Value(line).IsValid(), "%s", line)
		}
	})
}
