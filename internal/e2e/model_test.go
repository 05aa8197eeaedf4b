//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A model stands in for both vendors' APIs. It keeps what each request added to
// the conversation, and answers as an obedient agent would:
//
//	RELAY a b c   sends "RELAY b c" to lane a
//	PAUSE         thinks until it is released, then calls list_lanes
//	a notice      calls check_inbox
type model struct {
	release chan struct{}

	mu    sync.Mutex
	turns []turn
}

// A turn is one request from an agent's main loop.
type turn struct {
	host  string
	news  string // all that follows the model's last words, as JSON
	tools string
}

var (
	relay  = regexp.MustCompile(`RELAY (\w+) ([\w ]+)`)
	notice = regexp.MustCompile(`Sidedoor: \d+\+? unread`)
)

func (m *model) seen(host string) []turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.turns), func(t turn) bool { return t.host != host })
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages, Input, Tools []json.RawMessage
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	host, answer := "claude", answerClaude
	if strings.HasSuffix(r.URL.Path, "/responses") {
		host, answer = "codex", answerCodex
	} else if !strings.HasSuffix(r.URL.Path, "/messages") {
		http.NotFound(w, r)
		return
	}

	var next reply
	if len(request.Tools) > 0 { // side requests, as for a title, have none
		t := turn{host, news(append(request.Messages, request.Input...)), fmt.Sprintf("%s", request.Tools)}
		m.mu.Lock()
		m.turns = append(m.turns, t)
		next.id = fmt.Sprint("n", len(m.turns))
		m.mu.Unlock()
		next.tool, next.input = m.decide(t.news)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	answer(w, next)
}

func news(items []json.RawMessage) (text string) {
	for _, item := range items {
		var by struct{ Role, Type string }
		_ = json.Unmarshal(item, &by)
		if text += string(item); by.Role == "assistant" || by.Type == "function_call" {
			text = ""
		}
	}
	return text
}

func (m *model) decide(news string) (tool, input string) {
	switch words := relay.FindStringSubmatch(news); {
	case words != nil:
		return "send_to_lane", fmt.Sprintf(`{"target":%q,"text":%q}`, words[1], "RELAY "+words[2])
	case strings.Contains(news, "PAUSE"):
		<-m.release
		return "list_lanes", "{}"
	case notice.MatchString(news):
		return "check_inbox", "{}"
	}
	return "", ""
}

// A reply is a tool call or, with no tool, the end of the turn.
type reply struct{ id, tool, input string }

func event(w io.Writer, kind, fields string, args ...any) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
}

func answerClaude(w io.Writer, r reply) {
	block, delta, reason := `"type":"text","text":""`, `"type":"text_delta","text":"done"`, "end_turn"
	if r.tool != "" {
		block = fmt.Sprintf(`"type":"tool_use","id":"toolu_%s","name":"mcp__claude-channel__%s","input":{}`, r.id, r.tool)
		delta, reason = fmt.Sprintf(`"type":"input_json_delta","partial_json":%q`, r.input), "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, r.id)
	event(w, "content_block_start", `,"index":0,"content_block":{%s}`, block)
	event(w, "content_block_delta", `,"index":0,"delta":{%s}`, delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, reason)
	event(w, "message_stop", "")
}

func answerCodex(w io.Writer, r reply) {
	item := `"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]`
	if r.tool != "" {
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%s","namespace":"mcp__claude_channel","name":%q,"arguments":%q`, r.id, r.tool, r.input)
	}
	event(w, "response.created", `,"response":{"id":"resp_%s"}`, r.id)
	event(w, "response.output_item.done", `,"item":{"id":"item_%s",%s}`, r.id, item)
	event(w, "response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, r.id)
}
