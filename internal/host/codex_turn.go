//go:build unix

package host

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// ourRequests begins the ids of our own requests, whose answers the terminal does not get.
const ourRequests = "sidedoor-"

// carrying is how far the last wake-up has come.
type carrying struct {
	// accepts and rejects say what the model's provider has done with a tool's
	// output that no call asked for.
	accepts, rejects bool

	mark      string      // of the request that is under way, if any is
	offer     *lane.Offer // until the turn has it
	offerMark string
	taken     *lane.Taken // from then until the model answers
	ownTurn   string      // that the wake-up began
	noticed   lane.Arrival
	// onTrial is set while a notice shows whether it was our output that failed a turn.
	onTrial bool
}

type turnStart struct {
	ThreadID   string      `json:"threadId"`
	Input      []userText  `json:"input"`
	ToolOutput *toolOutput `json:"toolOutput,omitzero"`
}

type userText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type toolOutput struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Output    string `json:"output"`
}

// wake starts a turn in an idle thread. A turn that goes on gets mail while a
// tool runs, as its next request is then certain and costs nothing more.
func (w *codexWatch) wake(unread lane.Unread, reminder bool) (time.Duration, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	activity := w.threads[w.thread]
	inTurn := activity == inbox.Busy
	if reminder {
		w.noticed = lane.Arrival{}
	}
	switch tools := slices.Collect(maps.Values(w.tools)); {
	case w.thread == "" || w.mark != "" || w.offer != nil || w.taken != nil || activity == inbox.NeedsYou,
		inTurn && (len(tools) == 0 || slices.Contains(tools, "check_inbox") || w.noticed == unread.Newest):
		return 4 * lookAgain, nil // each change pokes the waker sooner
	}
	w.mark, w.ownTurn = inbox.NewID(), ""
	start := turnStart{ThreadID: w.thread}
	// A turn of the person's cannot be taken back, so it is not risked on an untried provider.
	if mail, ok := pack(w.lane, w.mark); ok && !w.rejects && (!inTurn || w.accepts) {
		start.ToolOutput = &toolOutput{"check_inbox", "mcp__" + strings.ReplaceAll(ServerKey, "-", "_"), mail.text}
		w.offer, w.offerMark = &mail.offer, w.mark
	} else {
		start.Input, w.noticed = []userText{{"text", unread.Notice()}}, unread.Newest
	}
	if w.request("turn/start", start); inTurn {
		return 4 * lookAgain, nil // Esc drops what waits to join a turn
	}
	w.ownTurn = "?"
	return 0, nil
}

// request does not wait for the write, which the app server may be slow to take.
func (w *codexWatch) request(method string, params any) {
	message, _ := compactJSON(struct {
		ID     string `json:"id"`
		Method string `json:"method"`
		Params any    `json:"params"`
	}{ourRequests + w.mark, method, params})
	send := w.connection.send
	go func() { _ = send([]byte(message)) }() // if it fails, the connection ends
}

func (w *codexWatch) answered(m appMessage) {
	if string(m.ID) != `"`+ourRequests+w.mark+`"` {
		return
	}
	if w.mark = ""; m.Error != nil && w.offer != nil {
		w.offer, w.rejects = nil, w.ownTurn != "" && !w.accepts // a Codex that knows no toolOutput
		w.reminded.Store(w.ownTurn != "" && w.rejects)
	}
	w.poke()
}

// tookOutput marks the mail read, now that it is in the conversation.
func (w *codexWatch) tookOutput(p appParams) {
	if w.offer == nil || !strings.Contains(string(p.Item.Output), w.offerMark) {
		return
	}
	if taken, err := w.lane.Accept(*w.offer); err == nil {
		w.taken = &taken
	}
	if w.offer = nil; w.ownTurn != "" {
		w.ownTurn = p.TurnID
	}
}

func (w *codexWatch) modelSpoke() {
	if w.taken != nil {
		w.taken, w.accepts = nil, true
	}
	w.onTrial = false
}

func (w *codexWatch) turnEnded(p appParams) {
	refused := p.Turn.Status == "failed" && slices.Contains([]string{`"other"`, `"badRequest"`}, string(p.Turn.Error.Info))
	switch {
	case refused && w.taken != nil:
		_ = w.taken.PutBack() // or else check_inbox with last shows it
		if w.rejects, w.onTrial = true, true; w.ownTurn != "" {
			// The output must leave the conversation, or it would fail every later request too.
			w.mark = inbox.NewID()
			w.request("thread/revert", struct {
				ThreadID string `json:"threadId"`
				Before   string `json:"beforeTurnId"`
			}{w.thread, w.ownTurn})
		}
	case refused && w.onTrial:
		w.rejects, w.onTrial = false, false // it fails without our output too
	case w.offer != nil && w.mark == "" && p.Turn.Status != "completed":
		w.offer = nil
		w.reminded.Store(p.Turn.Status == "interrupted")
	}
	w.taken = nil
}
