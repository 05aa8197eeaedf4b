package host

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// maxEvent bounds an event, which can hold a tool's whole output.
const maxEvent = 16 << 20

// An Event is what a host says when it runs a hook.
type Event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Subagent   string `json:"agent_id"`
	Continuing bool   `json:"stop_hook_active"`
	// Cursor's words for how a turn ended.
	Loops  int    `json:"loop_count"`
	Status string `json:"status"`
}

// ReadEvent reads one event, without waiting for the input to be closed. No
// input at all is an event with no name.
func ReadEvent(in io.Reader) (Event, error) {
	var event Event
	dec := jsontext.NewDecoder(io.LimitReader(in, maxEvent), sanitize.Lenient)
	if err := json.UnmarshalDecode(dec, &event); err != nil && !errors.Is(err, io.EOF) {
		return Event{}, fmt.Errorf("cannot read the hook's event (%w); stdin must be the host's JSON object, of at most %d MiB", err, maxEvent>>20)
	}
	return event, nil
}

// quiet reports whether ringing would reach the wrong agent, keep a turn going
// for ever, or restart one that the user stopped.
func (e Event) quiet() bool {
	return e.Subagent != "" || e.Continuing || e.Loops > 0 || e.Status == "aborted"
}

// A hook is an event on which a host takes words for its model.
type hook struct {
	event    string
	say      func(event, notice string) answer
	endsTurn bool
}

// An answer is a hook's output, in the keys of all hosts together.
type answer struct {
	Specific struct {
		Event      string   `json:"hookEventName"`
		Context    string   `json:"additionalContext,omitzero"`
		WatchPaths []string `json:"watchPaths,omitzero"`
	} `json:"hookSpecificOutput,omitzero"`
	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
	Context  string `json:"additional_context,omitzero"`
	Followup string `json:"followup_message,omitzero"`
}

func asContext(event, notice string) (a answer) {
	a.Specific.Event, a.Specific.Context = event, notice
	return a
}

// byDecision keeps a turn going by refusing its end.
func byDecision(word string) func(event, notice string) answer {
	return func(_, notice string) answer { return answer{Decision: word, Reason: notice} }
}

// Ring answers an event on out, or writes nothing if there is nothing to say.
func (h Host) Ring(l *lane.Lane, event Event, out io.Writer) error {
	i := slices.IndexFunc(h.hooks, func(k hook) bool { return k.event == event.Name })
	if i < 0 || event.Subagent != "" {
		return nil
	}
	hook := h.hooks[i]
	// The server hears that the turn is over before the mail is counted, so mail
	// that comes just now is rung by one of the two.
	sessionErr := h.tellServer(l, event, !hook.endsTurn)
	notice, err := unreadNotice(l, event)
	if notice != "" && hook.endsTurn {
		sessionErr = h.tellServer(l, event, true)
	}

	a := hook.say(event.Name, notice)
	if h.watchesInbox && event.Name == "SessionStart" {
		a.Specific.WatchPaths = []string{l.Box().Path}
	} else if notice == "" {
		return errors.Join(err, sessionErr)
	}
	// An error would make the host drop the answer, which matters more.
	text, err := compactJSON(a)
	if err == nil {
		_, err = fmt.Fprintln(out, text)
	}
	return err
}

func (h Host) tellServer(l *lane.Lane, event Event, busy bool) error {
	if !h.wokenByServer {
		return nil
	}
	return l.Box().SaveHostSession(inbox.HostSession{Thread: event.Session, Busy: busy})
}

// wakeable are the events on which exit 2 costs the user nothing. On others it
// discards a prompt or stops a tool, should someone leave out asyncRewake.
var wakeable = []string{"", "SessionStart", "FileChanged", "PostToolUse", "Stop"}

// WakeNotice returns the words with which to wake the host, or "" to let it be.
func WakeNotice(l *lane.Lane, event Event) (string, error) {
	if !slices.Contains(wakeable, event.Name) {
		return "", nil
	}
	return unreadNotice(l, event)
}

// AwaitServer gives the lane's server a few seconds to connect, if mail waits.
// Woken sooner, the model would be told of check_inbox and not yet have it.
func AwaitServer(l *lane.Lane) {
	if unread, _ := l.Unread(); unread.Count == 0 {
		return
	}
	for start := time.Now(); !l.Box().Live() && time.Since(start) < 3*time.Second; {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(500 * time.Millisecond) // for the handshake
}

func unreadNotice(l *lane.Lane, event Event) (string, error) {
	if event.quiet() {
		return "", nil
	}
	unread, err := l.Unread()
	if err != nil || unread.Count == 0 {
		return "", err
	}
	return unread.Notice(), nil
}
