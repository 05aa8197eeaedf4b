//go:build unix

package codex

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// Mail goes to Codex as a call of check_inbox with its output, which any provider or
// gateway passes on. Some refuse a call that their model has not made. So a wake-up
// first starts an empty turn, and then adds the two: they join its first request,
// and they leave the conversation again if that turn is taken back.

// ourRequests begins the ids of our own requests, whose answers the terminal does not get.
const ourRequests = "sidedoor-"

const turnStart, inject, revert = "turn/start", "thread/inject_items", "thread/revert"

// A carrier is how far the last wake-up has come.
type carrier struct {
	requests map[string]string // the methods of ours that are under way, by id
	parcel   *parcel           // until the model has it
	// accepted is set once the provider has taken a parcel. Refusals counts those since.
	accepted bool
	refusals int
	// onTrial is set while a notice shows whether it was a parcel that failed a turn.
	onTrial bool
	// stuck is set if such a turn could not be taken back.
	stuck bool
}

type parcel struct {
	*agent.Parcel
	mark string
	turn string // that was begun for it, if any
	// Codex tells nothing of an added item. Once it has said yes, it is added. It is
	// known to be sent from the next request on, or once the transcript has it.
	added, sent bool
	lapsed      bool // its turn has failed, but the conversation still has it
	shown       bool // to the person
}

var (
	noTurn   = agent.Trouble{Why: "Codex's app server begins no turn when asked", Remedy: store.Prompt}
	noRevert = agent.Trouble{Why: "its provider has refused a wake-up, which Codex cannot take back; /new gives a usable conversation", Remedy: store.Prompt}
)

// passing matches the errors that have nothing to do with what a request holds.
var passing = regexp.MustCompile(`:429|Limit|Budget|Overloaded|Unavailable|unauthorized|:401|"httpStatusCode":null`)

// Route lets mail join a turn while a tool runs, as the next request is then certain and
// costs nothing more. A turn of the person's cannot be taken back, so it is not risked on an untried provider.
func (w *watch) Route(s agent.State) (agent.Route, bool) {
	tools := slices.Collect(maps.Values(w.tools))
	r := agent.Route{Wait: max(time.Until(w.notBefore), 0), Joins: len(tools) > 0 && !slices.Contains(tools, agent.ReadTool), Patience: queueTime, Silence: noTurn}
	if len(w.requests) > 0 || w.parcel != nil && !w.parcel.lapsed && (s.InTurn() || !s.Due.IsZero()) {
		r.Wait = time.Second // each change pokes sooner
	}
	// After one that it has taken, a single refusal may have been an outage.
	if works := w.accepted && w.refusals == 0; works || !s.InTurn() && !w.onTrial && (w.refusals == 0 || w.accepted && w.refusals == 1) {
		r.Carries = func(*agent.Parcel) bool { return true }
	}
	return r, s.Trouble == agent.Trouble{}
}

type item struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitzero"`
	Phase     string `json:"phase,omitzero"`
	Text      string `json:"text,omitzero"`
	CallID    string `json:"call_id,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments,omitzero"`
	Output    string `json:"output,omitzero"`
	Role      string `json:"role,omitzero"`
	Content   []item `json:"content,omitzero"`
}

type ourParams struct {
	ThreadID string `json:"threadId"`
	Input    []item `json:"input,omitzero"`
	Items    []item `json:"items,omitzero"`
	Before   string `json:"beforeTurnId,omitzero"`
}

func (w *watch) Wake(words agent.Words) error {
	if words.Mail == nil {
		w.connection.send(w.request(turnStart, ourParams{Input: []item{{Type: "text", Text: words.Text}}}))
		return nil
	}
	var messages []string
	if !words.InTurn {
		messages = append(messages, w.request(turnStart, ourParams{Input: []item{}}))
	}
	if last, offer := w.parcel, words.Mail.Offer; last == nil || !last.lapsed || !reflect.DeepEqual(last.Offer, offer) {
		w.parcel = &parcel{Parcel: words.Mail, mark: words.Mark}
		id := "call_" + words.Mark
		messages = append(messages, w.request(inject, ourParams{Items: []item{
			{Type: "function_call", CallID: id, Namespace: "mcp__" + strings.ReplaceAll(agent.ServerKey, "-", "_"), Name: agent.ReadTool, Arguments: "{}"},
			{Type: "function_call_output", CallID: id, Output: words.Text},
		}}))
	}
	w.connection.send(messages...)
	return nil
}

func (w *watch) request(method string, p ourParams) string {
	id := ourRequests + inbox.NewID()
	w.requests[`"`+id+`"`], p.ThreadID = method, w.thread
	return host.JSON(struct {
		ID     string    `json:"id"`
		Method string    `json:"method"`
		Params ourParams `json:"params"`
	}{id, method, p})
}

func (w *watch) answered(m message) {
	method := w.requests[string(m.ID)]
	delete(w.requests, string(m.ID))
	switch result, _ := host.Decode[params](m.Result); {
	case m.Error != nil && method == revert:
		w.stuck = true
	case m.Error != nil && method == inject:
		w.accepted, w.refusals = false, 1
		w.drop(false)
	case m.Error != nil && w.turn != "": // another has just begun, such as a compaction
		w.notBefore, w.parcel = time.Now().Add(time.Second), nil
		w.tell(agent.Event{Kind: agent.Dropped})
	case m.Error != nil:
		w.refusals++ // a notice may do
		w.drop(false)
		w.tell(agent.Event{Kind: agent.Missed, Trouble: noTurn})
	case w.parcel != nil && method == inject:
		w.parcel.added = true
	case w.parcel != nil && method == turnStart && !w.parcel.added:
		w.parcel.turn = result.Turn.ID
	}
	w.link.Poke()
}

func (w *watch) requestFollows() {
	if w.parcel != nil {
		w.parcel.sent = w.parcel.added
	}
}

func (w *watch) isSent() bool {
	return w.parcel != nil && (w.parcel.sent || bytes.Contains(host.TailOf(w.threads[w.thread], 256<<10), []byte(`"call_`+w.parcel.mark+`"`)))
}

// drop gives the parcel up. Its mail is unread, and if it waits, only a reminder or a retry brings it again.
func (w *watch) drop(waits bool) {
	if w.parcel != nil {
		w.parcel = nil
		w.tell(agent.Event{Kind: agent.Dropped, Stopped: waits})
	}
}

func (w *watch) modelSpoke() {
	w.onTrial, w.stuck = false, false
	if w.isSent() {
		w.parcel, w.accepted, w.refusals = nil, true, 0
		w.tell(agent.Event{Kind: agent.Arrived})
	}
}

// settle finds what has become of the parcel, now that a turn has ended.
func (w *watch) settle(p params) {
	failed, isPassing := p.Turn.Status == "failed", passing.Match(p.Turn.Error.Info)
	if p.Turn.Status == "completed" && w.parcel != nil && !w.parcel.lapsed {
		w.modelSpoke() // a turn goes on for as long as anything waits to join it
	}
	switch began := w.parcel != nil && w.parcel.turn == p.Turn.ID; {
	case w.parcel == nil && failed && w.onTrial:
		w.onTrial, w.refusals = false, w.refusals-1 // it fails without a parcel too
	case w.parcel == nil || w.parcel.lapsed:
	case !failed && began && w.isSent(): // the person has stopped it, so it must not come again
		w.parcel = nil
		w.tell(agent.Event{Kind: agent.Arrived})
	case !failed || !began:
		w.drop(began)
	case w.accepted && isPassing && w.isSent():
		w.parcel.lapsed = true
	case w.accepted && isPassing: // taking a turn back starts the conversation's servers anew
		w.drop(true)
	default:
		w.connection.send(w.request(revert, ourParams{Before: p.Turn.ID}))
		if w.drop(isPassing); !isPassing {
			w.onTrial, w.refusals = true, w.refusals+1
		}
	}
}

// show returns a line for the person, as the terminal would show nothing of the mail.
// The terminal alone gets it, so it is no part of the conversation.
func (w *watch) show() []string {
	if w.parcel == nil || w.parcel.shown || !w.parcel.added || w.turn == "" {
		return nil
	}
	w.parcel.shown = true
	line := host.JSON(item{Type: "agentMessage", ID: ourRequests + w.parcel.mark, Phase: "commentary", Text: agent.Prefix + "mail from " + strings.Join(w.parcel.Senders, ", ")})
	return []string{fmt.Sprintf(`{"method":"item/completed","params":{"threadId":%q,"turnId":%q,"completedAtMs":%d,"item":%s}}`, w.thread, w.turn, time.Now().UnixMilli(), line)}
}
