//go:build unix

package codex

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"sync"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// A watch translates what Codex's terminal and app server say to each other.
// Its lock is held for each message, and for each wake-up.
type watch struct {
	agent.Passive
	sync.Mutex
	agent *agent.Agent
	link  *agent.Link

	connection *connection       // over which the thread was opened
	thread     string            // the conversation that the person is in
	threads    map[string]string // the transcripts of all that they have had on the screen
	newRole    string            // until the first thread has it
	turn       string            // the thread's, while it goes on
	tools      map[string]string // that run in the thread now, by item
	notBefore  time.Time
	carrier
}

// A connection is one terminal's connection to the app server.
type connection struct {
	send    func(messages ...string)
	opening map[string]string // the methods of the requests that open a thread, by id
}

// A message is the little that matters of any message in either direction.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

// params are the parameters and results of all methods together.
type params struct {
	ThreadID string `json:"threadId"`
	Trigger  string `json:"turnTrigger"`
	Status   status `json:"status"`
	Item     struct {
		Type   string `json:"type"`
		ID     string `json:"id"`
		Server string `json:"server"`
		Tool   string `json:"tool"`
	} `json:"item"`
	Turn struct {
		ID     string `json:"id"`
		Status string `json:"status"`
		Error  struct {
			Info jsontext.Value `json:"codexErrorInfo"`
		} `json:"error"`
	} `json:"turn"`
	Thread struct {
		ID         string `json:"id"`
		Path       string `json:"path"`
		Ephemeral  bool   `json:"ephemeral"`
		Parent     string `json:"parentThreadId"`
		AttachedTo string `json:"attachedToThreadId"`
		Source     string `json:"threadSource"`
		Status     status `json:"status"`
	} `json:"thread"`
}

type status struct {
	Type  string   `json:"type"`
	Flags []string `json:"activeFlags"`
}

func (s status) activity() store.Activity {
	switch {
	case s.Type == "idle" || s.Type == "notLoaded":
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

var (
	noThread = agent.Trouble{Why: "Codex has no conversation open", Remedy: store.Dialog}
	noStatus = agent.Trouble{Why: "this Codex tells its status in a way that Sidedoor does not know", Remedy: store.Prompt}
)

func newWatch(a *agent.Agent, newRole string) *watch {
	w := &watch{agent: a, newRole: newRole, threads: map[string]string{}, tools: map[string]string{}, requests: map[string]string{}}
	_, _ = a.Hear(agent.Event{Kind: agent.Sign}, agent.Event{Kind: agent.Troubled, Trouble: noThread}) // Look says it again
	w.link = agent.NewLink(a, w, false)
	w.tell()
	return w
}

func (w *watch) tell(events ...agent.Event) {
	if _, err := w.agent.Hear(append([]agent.Event{{Kind: agent.Sign}}, events...)...); err != nil {
		w.agent.Lane.Log.Debug().Err(err).Msg("the next change tries again")
	}
	w.link.Poke()
}

// follow makes a thread the owner, or none.
func (w *watch) follow(c *connection, thread string, blank bool) {
	if w.connection = c; thread == w.thread {
		return
	}
	w.drop(false)
	w.thread, w.turn, w.stuck = thread, "", false
	clear(w.tools)
	w.tell(agent.Event{Kind: agent.Opened, Conversation: thread, Transcript: w.threads[thread], Blank: blank}, agent.Event{Kind: agent.Tasks})
	if thread == "" {
		w.tell(agent.Event{Kind: agent.Doing})
	}
}

func (w *watch) disconnected(c *connection) {
	w.Lock()
	defer w.Unlock()
	if w.connection == c {
		clear(w.requests)
		w.follow(nil, "", false)
	}
}

func (w *watch) fromTerminal(c *connection, m message) {
	p, _ := host.Decode[params](m.Params)
	w.Lock()
	defer w.Unlock()
	switch m.Method {
	case "thread/start", "thread/resume", "thread/fork":
		c.opening[string(m.ID)] = m.Method
	case "turn/start", "turn/steer", "thread/compact/start", "review/start":
		if _, shown := w.threads[p.ThreadID]; shown && (p.Trigger == "user" || m.Method == "turn/steer") {
			w.follow(c, p.ThreadID, false)
			w.tell(agent.Event{Kind: agent.Prompted})
		}
		if p.ThreadID == w.thread { // its status will say so only in a moment
			w.notBefore = time.Now().Add(250 * time.Millisecond)
		}
	case "thread/unsubscribe":
		delete(w.threads, p.ThreadID)
		if p.ThreadID == w.thread {
			w.follow(c, "", false)
		}
		w.tell(agent.Event{Kind: agent.Doing, Conversation: p.ThreadID, Activity: store.Idle})
	}
}

// fromServer reports whether the terminal is to get the message, and returns any more for it.
func (w *watch) fromServer(c *connection, m message) (passes bool, more []string) {
	w.Lock()
	defer w.Unlock()
	passes = !strings.HasPrefix(string(m.ID), `"`+ourRequests)
	switch m.Method {
	case "":
		if method, opens := c.opening[string(m.ID)]; opens {
			delete(c.opening, string(m.ID))
			w.opened(c, method, m.Result)
		} else if !passes {
			w.answered(m)
		}
	case "thread/status/changed", "thread/tokenUsage/updated", "item/started", "item/completed", "turn/started", "turn/completed":
		if p, ok := host.Decode[params](m.Params); ok && p.ThreadID == w.thread {
			w.notified(m.Method, p)
		} else if ok && m.Method == "thread/status/changed" {
			w.tell(agent.Event{Kind: agent.Doing, Conversation: p.ThreadID, Activity: p.Status.activity()})
		}
	}
	return passes, w.show()
}

// opened follows a thread that the terminal has opened, unless it is a guest's.
func (w *watch) opened(c *connection, method string, result []byte) {
	r, _ := host.Decode[params](result)
	if t := r.Thread; t.ID != "" && !t.Ephemeral && t.Parent == "" && t.AttachedTo == "" && isPersons(t.Source) {
		_, shown := w.threads[t.ID]
		w.threads[t.ID] = t.Path
		w.follow(c, t.ID, !shown && method != "thread/fork")
		if w.newRole != "" {
			c.send(w.request(inject, ourParams{Items: []item{{Type: "message", Role: "developer", Content: []item{{Type: "input_text", Text: w.newRole}}}}}))
			w.newRole = ""
		}
		w.become(t.Status.activity())
	}
}

// become leaves the end of a turn to turn/completed, which says how it has ended.
func (w *watch) become(activity store.Activity) {
	if w.turn == "" || activity != store.Idle && activity != store.Failed {
		w.tell(agent.Event{Kind: agent.Doing, Activity: activity, Stopped: true})
	}
}

// Look says why the lane cannot be woken, if it cannot.
func (w *watch) Look(s agent.State) []agent.Event {
	var trouble agent.Trouble
	switch {
	case w.thread == "":
		trouble = noThread
	case w.stuck:
		trouble = noRevert
	case s.Own() == "":
		trouble = noStatus
	}
	return s.SetTrouble(trouble)
}

func (w *watch) notified(method string, p params) {
	switch item := p.Item; {
	case method == "thread/status/changed":
		w.become(p.Status.activity())
	case method == "turn/started":
		w.turn = p.Turn.ID
		w.requestFollows()
	case method == "thread/tokenUsage/updated": // which ends a request
		w.requestFollows()
	case method == "turn/completed":
		w.turnEnded(p)
	case item.Type == "contextCompaction" && method == "item/completed":
		if w.parcel != nil && w.parcel.lapsed {
			w.drop(false)
		}
		w.tell(agent.Event{Kind: agent.Compacted})
	case item.Type == "agentMessage" || item.Type == "reasoning":
		w.modelSpoke()
	case !slices.Contains([]string{"commandExecution", "mcpToolCall", "fileChange", "dynamicToolCall", "collabAgentToolCall", "webSearch", "imageView"}, item.Type):
	case method == "item/started":
		w.modelSpoke()
		w.tools[item.ID] = item.Tool
		w.tell(agent.Event{Kind: agent.Returned, Tool: item.Server + "/" + item.Tool}, agent.Event{Kind: agent.Tasks, Running: true})
	default:
		delete(w.tools, item.ID)
		w.tell(agent.Event{Kind: agent.Tasks, Running: len(w.tools) > 0})
	}
}

func (w *watch) turnEnded(p params) {
	end := agent.Event{Kind: agent.Doing, Activity: store.Idle, Stopped: p.Turn.Status != "completed"}
	if end.Stopped { // otherwise they are commands that go on in the background
		clear(w.tools)
	}
	if p.Turn.Status == "failed" {
		end.Activity = store.Failed
	}
	w.turn = ""
	w.settle(p)
	w.tell(end, agent.Event{Kind: agent.Tasks, Running: len(w.tools) > 0})
}
