//go:build linux

package hostlab

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Model stands in for the vendors' APIs. It keeps what each request added to
// the conversation, and answers as an obedient agent would:
//
//	RELAY a b c   sends "RELAY b c" to lane a
//	DO name       makes the call that Teach has named
//	PAUSE         thinks until Release, then calls list_lanes
//	FAIL 429      fails with that status once, or with "FAIL 429always", each time
//	a notice      calls check_inbox, and so does a page that is not the last
type Model struct {
	mu       sync.Mutex
	requests []Request
	calls    map[string]Call
	failed   map[string]bool
	release  chan struct{}
	gateway  atomic.Pointer[Gateway]
}

// A Request is one from an agent's main loop.
type Request struct {
	At    time.Time
	API   string // the name of one of the apis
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
	relay   = regexp.MustCompile(`RELAY (\w+) ([\w ]+)`)
	do      = regexp.MustCompile(`DO (\w+)`)
	fail    = regexp.MustCompile(`FAIL (\d+)\w*`)
	page    = regexp.MustCompile(`Give it page=(\d+)`)
	laneOf  = regexp.MustCompile(`You are lane (\w+)[,:]`)
	ownCall = regexp.MustCompile(`^call_n\d+$`)
	// Notice matches Sidedoor's notice.
	Notice = regexp.MustCompile(`Sidedoor: \d+\+? unread`)
)

// lenient takes a request as the vendors do, even with half a character where a host cut a text.
var lenient = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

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

// A Gateway stands before the model. It drops each output of a tool that answers no
// call. If it has a status, it refuses with that any request which holds a call that the model has not made.
type Gateway struct{ Refuses int }

// PutBehind puts the model behind a gateway.
func (m *Model) PutBehind(g Gateway) { m.gateway.Store(&g) }

// Seen returns the requests of one lane so far.
func (m *Model) Seen(lane string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return r.Lane != lane })
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	at := slices.IndexFunc(apis, func(a api) bool { return strings.HasSuffix(r.URL.Path, a.path) })
	if at < 0 {
		http.NotFound(w, r)
		return
	}
	request, answer := Request{At: time.Now(), API: apis[at].name, Body: string(body)}, apis[at].answer
	var parts struct{ Messages, Input, Contents, Tools []jsontext.Value }
	_ = json.Unmarshal(body, &parts, lenient)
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
	gateway, refusal := m.gateway.Load(), 0
	for _, raw := range slices.Concat(parts.Messages, parts.Input, parts.Contents) {
		item := Item{JSON: string(raw)}
		_ = json.Unmarshal(raw, &item, lenient)
		if gateway != nil && item.Type == "function_call_output" && item.CallID == "" {
			continue
		} else if gateway != nil && item.Type == "function_call" && !ownCall.MatchString(item.CallID) {
			refusal = gateway.Refuses
		}
		request.Items = append(request.Items, item)
		if item.Role == "assistant" || item.Role == "model" || item.Type == "function_call" {
			request.Items = nil
		}
	}
	n, status, call, pause := 0, refusal, Call{}, chan struct{}(nil)
	if refusal == 0 {
		n, status, call, pause = m.decide(request)
	}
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
	answer(w, fmt.Sprint("n", n), asOffered(call, parts.Tools))
}

func (m *Model) decide(r Request) (n, status int, call Call, pause chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, m.requests = len(m.requests), append(m.requests, r)
	news := r.News()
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
			if call.Tool == Think {
				return n, 0, Call{}, m.release
			}
			return n, 0, call, nil
		}
	}
	switch words := relay.FindStringSubmatch(news); {
	case words != nil:
		call = Call{Ours + "send_to_lane", fmt.Sprintf(`{"target":%q,"text":%q}`, words[1], "RELAY "+words[2])}
	case page.MatchString(news):
		call = Call{Ours + "check_inbox", `{"page":` + page.FindStringSubmatch(news)[1] + "}"}
	case Notice.MatchString(news):
		call = Call{Ours + "check_inbox", "{}"}
	case strings.Contains(news, "PAUSE") && !strings.Contains(news, "interrupted"):
		call, pause = Call{Ours + "list_lanes", "{}"}, m.release
	}
	return n, 0, call, pause
}

// Ours begins the name of each of Sidedoor's tools in a Call.
const Ours = "mcp__claude-channel__"

// Think is a tool for Teach: the model thinks until Release, and then ends its turn.
const Think = "think"

// asOffered spells one of our tools as the request's host does.
func asOffered(c Call, tools []jsontext.Value) Call {
	if name, ours := strings.CutPrefix(c.Tool, Ours); ours {
		spelling := regexp.MustCompile(`"name":\s*"([\w-]*claude.channel[_-]+` + name + `)"`)
		for _, tool := range tools {
			if found := spelling.FindSubmatch(tool); found != nil {
				c.Tool = string(found[1])
			}
		}
	}
	return c
}
