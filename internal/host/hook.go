package host

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// MaxEvent bounds an event, which can hold a tool's whole output.
const MaxEvent = 16 << 20

// An Event is what a host says when it runs a hook.
type Event struct {
	Name            string         `json:"hook_event_name"`
	Session         string         `json:"session_id"`
	Subagent        string         `json:"agent_id"`
	Continuing      bool           `json:"stop_hook_active"`
	Source          string         `json:"source"`
	Prompt          string         `json:"prompt"`
	Tool            string         `json:"tool_name"`
	BackgroundTasks []struct{}     `json:"background_tasks"`
	Crons           []struct{}     `json:"session_crons"`
	ToolUse         string         `json:"tool_use_id"`
	Transcript      jsontext.Value `json:"transcript_path"` // null if the conversation is not kept
	Notification    string         `json:"notification_type"`
	Typed           string         `json:"submitted_prompt"` // Qwen Code's prompt may be a tool's result
	// Cursor's words for how a turn ended.
	Loops  int    `json:"loop_count"`
	Status string `json:"status"`

	Moment Moment `json:"-"`
	// detached is set once the host has been told not to wait for the hook.
	detached bool
}

// ReadEvent reads one event, without waiting for the input to be closed. No
// input at all is an event with no name.
func ReadEvent(in io.Reader) (Event, error) {
	var event Event
	buffered := bufio.NewReader(io.LimitReader(in, MaxEvent))
	if first, _, err := buffered.ReadRune(); err == nil && first != '\ufeff' { // Cursor sends that mark on Windows
		_ = buffered.UnreadRune()
	}
	dec := jsontext.NewDecoder(buffered, sanitize.Lenient)
	if err := json.UnmarshalDecode(dec, &event); err != nil && !errors.Is(err, io.EOF) {
		return Event{}, fmt.Errorf("cannot read the hook's event (%w); stdin must be the host's JSON object, of at most %d MiB", err, MaxEvent>>20)
	}
	return event, nil
}

// Quiet reports whether ringing would reach the wrong agent, keep a turn going
// for ever, restart one that the user stopped, or come too late.
func (e Event) Quiet() bool {
	return e.Subagent != "" || e.Continuing || e.Loops > 0 || e.Status == "aborted" || e.detached
}

// TranscriptPath is "" if the conversation is not kept.
func (e Event) TranscriptPath() string {
	path, _ := Decode[string](e.Transcript)
	return path
}

// A Moment is one of the events that all hosts with hooks have, under names of their own.
type Moment int

// The moments.
const (
	Start Moment = iota + 1
	Prompt
	ToolEnd
	Stop
)

// Usual translates the moments. InTurn is the activity that a turn shows.
func (e Event) Usual(inTurn store.Activity) (events []agent.Event) {
	stopped := agent.Event{Kind: agent.Doing, Activity: store.Idle, Stopped: true}
	goesOn := agent.Event{Kind: agent.Doing, Activity: inTurn}
	switch {
	case e.Moment == ToolEnd && e.Subagent != "":
		return []agent.Event{{Kind: agent.Returned, Conversation: e.Subagent, Tool: e.Tool}}
	case e.Subagent != "":
		return nil
	case e.Moment == Start && e.Source == "compact": // which can come in a turn
		return []agent.Event{{Kind: agent.Compacted}}
	case e.Moment == Start:
		return []agent.Event{stopped, {Kind: agent.Opened, Conversation: e.Session, Transcript: e.TranscriptPath(), Blank: e.Source == "clear" || e.Source == "resume"}}
	case e.Moment == Stop && e.Status == "aborted":
		return []agent.Event{stopped}
	case e.Moment == Stop:
		return []agent.Event{goesOn, {Kind: agent.CanGoOn, Stopped: e.Quiet()}}
	case e.Moment == Prompt:
		events = []agent.Event{goesOn, {Kind: agent.Prompted, Text: e.Prompt}}
	case e.Moment == ToolEnd:
		events = []agent.Event{goesOn, {Kind: agent.Returned, Tool: e.Tool}}
	}
	if events != nil && !e.Quiet() {
		events = append(events, agent.Event{Kind: agent.CanTell})
	}
	return events
}

// A Hook is an event that a host is asked to tell us of.
type Hook struct {
	Event   string
	Matcher string
	Moment  Moment
	// Say is nil if the host takes no words for its model at this event.
	Say func(event, words string) Answer
	// Watches is set if the host can be asked here to watch the inbox.
	Watches bool
	// Detaches is set if the host can be told here to go on without the answer.
	Detaches bool
}

// An Answer is a hook's output, in the keys of all hosts together.
type Answer struct {
	Specific struct {
		Event      string   `json:"hookEventName"`
		Context    string   `json:"additionalContext,omitzero"`
		WatchPaths []string `json:"watchPaths,omitzero"`
	} `json:"hookSpecificOutput,omitzero"`
	Async    bool   `json:"async,omitzero"`
	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
	Context  string `json:"additional_context,omitzero"`
	Followup string `json:"followup_message,omitzero"`
}

// AsContext adds words to the next request.
func AsContext(event, words string) (a Answer) {
	a.Specific.Event, a.Specific.Context = event, words
	return a
}

// ByDecision keeps a turn going by refusing its end.
func ByDecision(word string) func(event, words string) Answer {
	return func(_, words string) Answer { return Answer{Decision: word, Reason: words} }
}

// Ring answers an event on out, or writes nothing if there is nothing to say.
func (h Host) Ring(l *lane.Lane, e Event, out io.Writer) error {
	i := slices.IndexFunc(h.Hooks, func(k Hook) bool { return k.Event == e.Name })
	if i < 0 {
		return nil
	}
	hook := h.Hooks[i]
	e.Moment = hook.Moment
	words, err := h.Agent(l, nil).HearFrom(func(s agent.State) []agent.Event {
		// The model's request need not wait until its mail is marked read on the disk. The
		// session is locked by now, so no later hook gets ahead of this one.
		e.detached = hook.Detaches && s.Briefed && s.IsReceipt(e.Prompt) && WriteLine(out, Answer{Async: true}) == nil
		if events := h.Hear(s, e); events != nil {
			return append([]agent.Event{{Kind: agent.Sign}}, events...)
		}
		return nil
	})
	var a Answer
	if hook.Say != nil && words != "" {
		a = hook.Say(e.Name, words)
	} else if !hook.Watches {
		return err
	}
	if hook.Watches {
		a.Specific.Event, a.Specific.WatchPaths = e.Name, []string{l.Box().Path}
	}
	// An error would make the host drop the answer, which matters more.
	return WriteLine(out, a)
}

// WriteLine writes a value as a line of JSON.
func WriteLine(out io.Writer, value any) error {
	_, err := fmt.Fprintln(out, JSON(value))
	return err
}

// wakeable are the events on which exit 2 costs the user nothing. On others it
// discards a prompt or stops a tool, should someone leave out asyncRewake.
var wakeable = []string{"", "SessionStart", "FileChanged", "PostToolUse", "Stop"}

// WakeWords returns the words with which to wake the host, or "" to let it be.
func (h Host) WakeWords(l *lane.Lane, e Event) (string, error) {
	if !slices.Contains(wakeable, e.Name) || e.Quiet() {
		return "", nil
	}
	return h.Agent(l, nil).HearFrom(func(s agent.State) []agent.Event {
		if h.Rewake != nil {
			return h.Rewake(s, e)
		}
		return []agent.Event{{Kind: agent.CanTell}}
	})
}

// AwaitServer gives the lane's server a few seconds to connect, if mail waits.
// Woken sooner, the model would be told of check_inbox and not yet have it.
func AwaitServer(l *lane.Lane) {
	if unread, _ := agent.Unread(l); unread.Count == 0 {
		return
	}
	for start := time.Now(); !l.Box().Live() && time.Since(start) < 3*time.Second; {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(500 * time.Millisecond) // for the handshake
}
