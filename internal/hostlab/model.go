//go:build linux

package hostlab

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Model stands in for the vendors' APIs. It keeps what each request added to
// the conversation, and answers as an obedient agent would:
//
//	RELAY a b c   sends "RELAY b c" to lane a
//	DO name       makes the call that Teach has named
//	PAUSE         thinks until Release, then calls list_lanes
//	FAIL 429      fails with that status once, or with "FAIL 429always", each time
//	a notice      calls check_inbox
type Model struct {
	mu       sync.Mutex
	requests []Request
	calls    map[string]Call
	failed   map[string]bool
	release  chan struct{}
	strict   bool
}

// A Request is one from an agent's main loop.
type Request struct {
	At    time.Time
	API   string // "claude" or "codex"
	Lane  string // that the address names, or else the server's instructions
	Items []Item // all that follows the model's last words
	Body  string
	// Answered is when the model's answer went out.
	Answered time.Time
}

// An Item is one message of a conversation.
type Item struct {
	Role, Type string
	CallID     string `json:"call_id"`
	JSON       string `json:"-"`
}

// News returns the request's items as JSON.
func (r Request) News() (text string) {
	for _, item := range r.Items {
		text += item.JSON
	}
	return text
}

// A Call is a tool call. A tool of Codex's in a namespace is "namespace/name".
type Call struct{ Tool, Input string }

var (
	relay  = regexp.MustCompile(`RELAY (\w+) ([\w ]+)`)
	do     = regexp.MustCompile(`DO (\w+)`)
	fail   = regexp.MustCompile(`FAIL (\d+)\w*`)
	laneOf = regexp.MustCompile(`You are lane (\w+)[,:]`)
	// Notice matches Sidedoor's notice.
	Notice = regexp.MustCompile(`Sidedoor: \d+\+? unread`)
)

func newModel() *Model {
	return &Model{calls: map[string]Call{}, failed: map[string]bool{}, release: make(chan struct{})}
}

// Teach names a call, which "DO name" then makes once.
func (m *Model) Teach(name, tool, input string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls[name] = Call{tool, input}
}

// Release ends every PAUSE so far.
func (m *Model) Release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.release)
	m.release = make(chan struct{})
}

// BeStrict makes the model refuse a tool's output that answers no call.
func (m *Model) BeStrict() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.strict = true
}

// Seen returns the requests of one lane so far.
func (m *Model) Seen(lane string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return r.Lane != lane })
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := Request{At: time.Now(), API: "claude", Body: string(body)}
	answer := answerClaude
	if strings.HasSuffix(r.URL.Path, "/responses") {
		request.API, answer = "codex", answerCodex
	} else if !strings.HasSuffix(r.URL.Path, "/messages") {
		http.NotFound(w, r)
		return
	}
	var parts struct{ Messages, Input, Tools []json.RawMessage }
	_ = json.Unmarshal(body, &parts)
	w.Header().Set("Content-Type", "text/event-stream")
	if len(parts.Tools) == 0 { // a side request, as for a title
		answer(w, "side", Call{})
		return
	}
	if path, named := strings.CutPrefix(r.URL.Path, "/lane/"); named {
		request.Lane, _, _ = strings.Cut(path, "/")
	} else if name := laneOf.FindSubmatch(body); name != nil {
		request.Lane = string(name[1])
	}
	unasked := false
	for _, raw := range append(parts.Messages, parts.Input...) {
		item := Item{JSON: string(raw)}
		_ = json.Unmarshal(raw, &item)
		unasked = unasked || item.Type == "function_call_output" && item.CallID == ""
		if request.Items = append(request.Items, item); item.Role == "assistant" || item.Type == "function_call" {
			request.Items = nil
		}
	}
	n, status, call, pause := m.decide(request, unasked)
	if status != 0 {
		w.Header().Set("X-Should-Retry", "false")
		http.Error(w, `{"type":"error","error":{"type":"mock_error","message":"mock"}}`, status)
		return
	}
	if pause != nil {
		select {
		case <-pause:
		case <-r.Context().Done():
		}
	}
	m.mu.Lock()
	m.requests[n].Answered = time.Now()
	m.mu.Unlock()
	answer(w, fmt.Sprint("n", n), call)
}

func (m *Model) decide(r Request, unasked bool) (n, status int, call Call, pause chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, m.requests = len(m.requests), append(m.requests, r)
	news := r.News()
	if m.strict && unasked {
		return n, http.StatusBadRequest, Call{}, nil
	}
	for _, words := range fail.FindAllStringSubmatch(news, -1) {
		if !m.failed[words[0]] {
			m.failed[words[0]] = !strings.HasSuffix(words[0], "always")
			_, _ = fmt.Sscan(words[1], &status)
			return n, status, Call{}, nil
		}
	}
	for _, words := range do.FindAllStringSubmatch(news, -1) {
		if call, taught := m.calls[words[1]]; taught {
			delete(m.calls, words[1])
			return n, 0, call, nil
		}
	}
	switch words := relay.FindStringSubmatch(news); {
	case words != nil:
		call = Call{Ours + "send_to_lane", fmt.Sprintf(`{"target":%q,"text":%q}`, words[1], "RELAY "+words[2])}
	case Notice.MatchString(news):
		call = Call{Ours + "check_inbox", "{}"}
	case strings.Contains(news, "PAUSE") && !strings.Contains(news, "interrupted"):
		call, pause = Call{Ours + "list_lanes", "{}"}, m.release
	}
	return n, 0, call, pause
}

// Ours begins the name of each of Sidedoor's tools in a Call.
const Ours = "mcp__claude-channel__"

func event(w io.Writer, kind, fields string, args ...any) {
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...))
}

func answerClaude(w io.Writer, id string, c Call) {
	block, delta, reason := `"type":"text","text":""`, `"type":"text_delta","text":"done"`, "end_turn"
	if c.Tool != "" {
		block = fmt.Sprintf(`"type":"tool_use","id":"toolu_%s","name":%q,"input":{}`, id, c.Tool)
		delta, reason = fmt.Sprintf(`"type":"input_json_delta","partial_json":%q`, c.Input), "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, id)
	event(w, "content_block_start", `,"index":0,"content_block":{%s}`, block)
	event(w, "content_block_delta", `,"index":0,"delta":{%s}`, delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, reason)
	event(w, "message_stop", "")
}

func answerCodex(w io.Writer, id string, c Call) {
	item := `"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]`
	if c.Tool != "" {
		name := fmt.Sprintf(`"name":%q`, c.Tool)
		if space, tool, ok := strings.Cut(strings.Replace(c.Tool, Ours, "mcp__claude_channel/", 1), "/"); ok {
			name = fmt.Sprintf(`"namespace":%q,"name":%q`, space, tool)
		}
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%s",%s,"arguments":%q`, id, name, c.Input)
	}
	event(w, "response.created", `,"response":{"id":"resp_%s"}`, id)
	event(w, "response.output_item.done", `,"item":{"id":"item_%s",%s}`, id, item)
	event(w, "response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, id)
}
