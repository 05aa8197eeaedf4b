//go:build unix

package host

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// ourRequests begins the ids of our own requests, whose answers the terminal does not get.
const ourRequests = "sidedoor-"

// carrying is how far the last wake-up has come.
type carrying struct {
	// accepts and rejects say what the model's provider has done with a tool's
	// output that no call asked for.
	accepts, rejects bool

	request   string // the id of ours that is under way, if any is
	refusals  int    // of our requests, in a row
	notBefore time.Time

	parcel  *parcel       // until the turn has it
	taken   *lane.Taken   // from then until the model answers
	carried mailbox.Offer // the last that a turn had
	lapsed  bool          // it was put back, as that turn failed, but the conversation still has it
	turn    string        // that our last request joined or began
	began   bool          // whether it began that turn

	// The mail of which the agent has had a notice, in a turn and when idle.
	noticed, woken mailbox.Unread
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
// tool runs, as its next request is then certain and costs nothing more. Codex
// drops what waits to join a turn that ends, so wake always asks to look again.
func (w *codexWatch) wake(unread mailbox.Unread, reminder bool) (time.Duration, error) {
	const again = time.Second // each change pokes the waker sooner
	w.mu.Lock()
	defer w.mu.Unlock()
	activity := w.threads[w.thread]
	inTurn := activity == store.Busy
	if reminder {
		w.noticed, w.woken = mailbox.Unread{}, mailbox.Unread{}
		if !inTurn {
			w.parcel = nil
		}
	}
	switch tools := slices.Collect(maps.Values(w.tools)); {
	case time.Now().Before(w.notBefore):
		return time.Until(w.notBefore) + time.Millisecond, nil
	case w.thread == "" || w.request != "" || w.parcel != nil || w.taken != nil || activity == store.NeedsYou || sameMail(w.woken, unread),
		inTurn && (len(tools) == 0 || slices.Contains(tools, "check_inbox") || sameMail(w.noticed, unread)):
		return again, nil
	}
	start := turnStart{ThreadID: w.thread}
	// A turn of the person's cannot be taken back, so it is not risked on an untried provider.
	if mail, ok := pack(w.lane); ok && !w.rejects && w.refusals < 3 && (!inTurn || w.accepts) {
		start.ToolOutput, w.parcel = &toolOutput{"check_inbox", "mcp__" + strings.ReplaceAll(ServerKey, "-", "_"), mail.text}, &mail
	} else if start.Input, w.noticed = []userText{{"text", unread.Notice()}}, unread; !inTurn {
		w.woken = unread
	}
	w.began = !inTurn
	w.ask("turn/start", start)
	return again, nil
}

// ask does not wait for the write, which the app server may be slow to take.
func (w *codexWatch) ask(method string, params any) {
	w.request, w.turn = ourRequests+inbox.NewID(), ""
	message, _ := compactJSON(struct {
		ID     string `json:"id"`
		Method string `json:"method"`
		Params any    `json:"params"`
	}{w.request, method, params})
	send := w.connection.send
	go func() { _ = send([]byte(message)) }() // if it fails, the connection ends
}

func (w *codexWatch) answered(m appMessage) {
	if string(m.ID) != `"`+w.request+`"` {
		return
	}
	result, _ := decode[appParams](m.Result)
	w.request, w.turn = "", result.Turn.ID
	if m.Error == nil {
		w.refusals = 0
	} else { // as when the conversation is being compacted
		w.refusals++
		w.parcel, w.woken, w.notBefore = nil, mailbox.Unread{}, time.Now().Add(lookAgain<<min(w.refusals, 8))
	}
	w.poke()
}

// tookOutput marks the mail read, now that it is in the conversation.
func (w *codexWatch) tookOutput(p appParams) {
	if w.parcel == nil || !strings.Contains(string(p.Item.Output), w.parcel.mark) {
		return
	}
	taken, err := w.lane.Accept(w.parcel.Offer)
	if err != nil || taken.Messages == 0 { // or else it would be carried again at once, and for ever
		w.notBefore = time.Now().Add(time.Minute)
	}
	w.changeHops(func(h *hops) { h.took(w.parcel.Hops) })
	w.carried, w.lapsed = w.parcel.Offer, false
	w.parcel, w.taken = nil, &taken
}

func (w *codexWatch) modelSpoke() {
	if w.lapsed {
		_, _ = w.lane.Accept(w.carried) // or else it comes again
		w.lapsed = false
	}
	if w.taken != nil {
		w.taken, w.accepts = nil, true
		w.poke()
	}
	w.onTrial = false
}

func (w *codexWatch) turnEnded(p appParams) {
	refused := p.Turn.Status == "failed" && slices.Contains([]string{`"other"`, `"badRequest"`}, string(p.Turn.Error.Info))
	switch {
	case refused && w.taken != nil:
		_ = w.taken.PutBack() // or else check_inbox with last shows it
		w.rejects, w.onTrial = true, true
		if w.began {
			// The output must leave the conversation, or it would fail every later request too.
			w.ask("thread/revert", struct {
				ThreadID string `json:"threadId"`
				Before   string `json:"beforeTurnId"`
			}{w.thread, p.Turn.ID})
		}
	case p.Turn.Status == "failed" && w.taken != nil:
		// No model has had it. A reminder, or the person, tries again.
		w.lapsed = w.taken.PutBack() == nil
		w.woken, _ = waiting(w.lane)
	case refused && w.onTrial:
		w.rejects, w.onTrial = false, false // it fails without our output too
	case w.parcel != nil && w.turn == p.Turn.ID:
		w.parcel = nil
		if w.began { // it may fail again in the same way
			w.notBefore = time.Now().Add(time.Second)
			w.rejects = w.rejects || p.Turn.Status != "interrupted" && !w.accepts
		}
	case p.Turn.Status == "completed" && w.request == "" && w.parcel == nil:
		w.remind()
	}
	w.taken = nil
}

// remind begins a turn if the last one has left an ask open.
func (w *codexWatch) remind() {
	if unread, _ := waiting(w.lane); unread.Count == 0 {
		if text := w.lane.Remind(); text != "" {
			w.ask("turn/start", turnStart{ThreadID: w.thread, Input: []userText{{"text", text}}})
		}
	}
}
