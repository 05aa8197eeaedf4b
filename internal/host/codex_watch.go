//go:build unix

package host

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"sync"
	"time"

	"sidedoor/internal/store"
	"sidedoor/lane"
)

// A codexWatch follows what Codex's terminal and app server say to each other.
type codexWatch struct {
	*waker

	mu         sync.Mutex
	connection *codexConnection          // over which the thread was opened
	thread     string                    // the conversation that the person is in
	threads    map[string]store.Activity // all that they have had on the screen
	tools      map[string]string         // that run in the thread now, by item
	others     map[string]bool           // the other threads that are at work, such as subagents
	carrying
}

// A codexConnection is one terminal's connection to the app server.
type codexConnection struct {
	send    func([]byte) error
	opening []string // the ids of the requests that open a thread
}

// An appMessage is the little that matters of any message in either direction.
type appMessage struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

type appParams struct {
	ThreadID string `json:"threadId"`

	Trigger string       `json:"turnTrigger"`
	Status  threadStatus `json:"status"`
	Item    struct {
		Type   string         `json:"type"`
		ID     string         `json:"id"`
		Server string         `json:"server"`
		Tool   string         `json:"tool"`
		Output jsontext.Value `json:"output"`
	} `json:"item"`
	Turn struct {
		ID     string `json:"id"`
		Status string `json:"status"`
		Error  struct {
			Info jsontext.Value `json:"codexErrorInfo"`
		} `json:"error"`
	} `json:"turn"`
}

type threadStatus struct {
	Type  string   `json:"type"`
	Flags []string `json:"activeFlags"`
}

func (s threadStatus) activity() store.Activity {
	switch {
	case s.Type == "idle":
		return store.Idle
	case s.Type == "systemError":
		return store.Failed
	case s.Type != "active":
		return ""
	case slices.ContainsFunc(s.Flags, func(flag string) bool { return strings.HasPrefix(flag, "waitingOn") }):
		return store.NeedsYou
	}
	return store.Busy
}

func newCodexWatch(l *lane.Lane) *codexWatch {
	w := &codexWatch{waker: newWaker(l), threads: map[string]store.Activity{}, tools: map[string]string{}, others: map[string]bool{}}
	w.publish()
	return w
}

// publish tells the lane's servers and senders how things stand, and the waker to look again.
func (w *codexWatch) publish() {
	_ = visitor{w.lane, codexName, relayInstance, true}.visit(func(s *session) { // the next change tries again
		s.Thread, s.Deaf = w.thread, ""
		if w.thread == "" {
			s.Deaf = "Codex has no conversation open"
		}
		s.setActivity(w.threads[w.thread])
		s.Background = len(w.others)+len(w.tools) > 0
		s.Hooked = true
		s.noteSign()
	})
	w.poke()
}

func (w *codexWatch) changeHops(change func(*hops)) {
	_ = visitor{w.lane, codexName, relayInstance, true}.visit(func(s *session) { change(&s.Hops) }) // as in publish
}

func (w *codexWatch) follow(c *codexConnection, thread string) {
	w.connection = c
	if thread != w.thread {
		w.thread, w.carrying = thread, carrying{accepts: w.accepts, rejects: w.rejects}
		clear(w.tools)
	}
	w.publish()
}

func (w *codexWatch) disconnected(c *codexConnection) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.connection == c {
		w.follow(nil, "")
	}
}

func (w *codexWatch) fromTerminal(c *codexConnection, data []byte) (method string) {
	m, _ := decode[appMessage](data)
	p, _ := decode[appParams](m.Params)
	w.mu.Lock()
	defer w.mu.Unlock()
	_, isMain := w.threads[p.ThreadID]
	switch m.Method {
	case "thread/start", "thread/resume", "thread/fork":
		c.opening = append(c.opening, string(m.ID))
	case "turn/start", "turn/steer", "thread/compact/start", "review/start":
		if isMain && (p.Trigger == "user" || m.Method == "turn/steer") {
			w.changeHops(func(h *hops) { *h = hops{} })
			w.follow(c, p.ThreadID)
		}
		if p.ThreadID == w.thread { // its status will say so only in a moment
			w.notBefore = time.Now().Add(lookAgain)
		}
	case "thread/unsubscribe":
		delete(w.threads, p.ThreadID)
		if p.ThreadID == w.thread {
			w.follow(c, "")
		}
	}
	return m.Method
}

// fromServer returns the message, or nil if it answers a request of ours.
func (w *codexWatch) fromServer(c *codexConnection, data []byte) []byte {
	m, _ := decode[appMessage](data)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch m.Method {
	case "":
		if strings.HasPrefix(string(m.ID), `"`+ourRequests) {
			w.answered(m)
			return nil
		}
		if i := slices.Index(c.opening, string(m.ID)); i >= 0 {
			c.opening = slices.Delete(c.opening, i, i+1)
			w.opened(c, m.Result)
		}
	case "thread/status/changed", "item/started", "item/completed", "turn/completed":
		if p, ok := decode[appParams](m.Params); ok {
			w.notified(m.Method, p)
		}
	}
	return data
}

// opened follows a thread that the terminal has opened, unless it is a guest's.
func (w *codexWatch) opened(c *codexConnection, result []byte) {
	r, _ := decode[struct {
		Thread struct {
			ID         string       `json:"id"`
			Preview    string       `json:"preview"`
			ForkedFrom string       `json:"forkedFromId"`
			Ephemeral  bool         `json:"ephemeral"`
			Parent     string       `json:"parentThreadId"`
			AttachedTo string       `json:"attachedToThreadId"`
			Source     string       `json:"threadSource"`
			Status     threadStatus `json:"status"`
		} `json:"thread"`
	}](result)
	if t := r.Thread; t.ID != "" && !t.Ephemeral && t.Parent == "" && t.AttachedTo == "" && isPersons(t.Source) {
		w.threads[t.ID] = t.Status.activity()
		if t.Preview == "" && t.ForkedFrom == "" { // it has no past
			w.lane.Redeliver()
		}
		w.follow(c, t.ID)
	}
}

func (w *codexWatch) notified(method string, p appParams) {
	if _, isMain := w.threads[p.ThreadID]; isMain && method == "thread/status/changed" {
		w.threads[p.ThreadID] = p.Status.activity()
	} else if method == "thread/status/changed" {
		w.others[p.ThreadID] = true
		if p.Status.Type != "active" {
			delete(w.others, p.ThreadID)
		}
	}
	if p.ThreadID != w.thread {
		w.publish()
		return
	}
	switch item := p.Item; {
	case method == "thread/status/changed":
		w.publish()
	case method == "turn/completed":
		if p.Turn.Status != "completed" { // otherwise they are commands that go on in the background
			clear(w.tools)
		}
		w.turnEnded(p)
		w.publish()
	case item.Type == "functionCallOutput" && method == "item/completed":
		w.tookOutput(p)
	case item.Type == "agentMessage" || item.Type == "reasoning":
		w.modelSpoke()
	case !slices.Contains([]string{"commandExecution", "mcpToolCall", "fileChange", "dynamicToolCall", "collabAgentToolCall", "webSearch", "imageView"}, item.Type):
	case method == "item/started":
		w.modelSpoke()
		w.tools[item.ID] = item.Tool
		if item.Server != ServerKey {
			w.changeHops(func(h *hops) { *h = hops{} })
		}
		w.publish()
	default:
		delete(w.tools, item.ID)
		w.publish()
	}
}
