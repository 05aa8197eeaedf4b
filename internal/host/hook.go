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

	"sidedoor/lane"
	"sidedoor/sanitize"
)

// maxEvent bounds an event, which can hold a tool's whole output.
const maxEvent = 16 << 20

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
}

// ReadEvent reads one event, without waiting for the input to be closed. No
// input at all is an event with no name.
func ReadEvent(in io.Reader) (Event, error) {
	var event Event
	buffered := bufio.NewReader(io.LimitReader(in, maxEvent))
	if first, _, err := buffered.ReadRune(); err == nil && first != '\ufeff' { // Cursor sends that mark on Windows
		_ = buffered.UnreadRune()
	}
	dec := jsontext.NewDecoder(buffered, sanitize.Lenient)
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

func (e Event) endsTool() bool { return e.Name == "PostToolUse" || e.Name == "PostToolUseFailure" }

// A hook is an event that a host is asked to tell us of.
type hook struct {
	event   string
	matcher string
	// say is nil if the host takes no words for its model at this event.
	say func(event, notice string) answer
	// watches is set if the host can be asked here to watch the inbox.
	watches bool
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
	if i < 0 {
		return nil
	}
	hook := h.hooks[i]
	notice, err := h.hear(h, l, event)
	var a answer
	if hook.say != nil && notice != "" {
		a = hook.say(event.Name, notice)
	} else if !hook.watches {
		return err
	}
	if hook.watches {
		a.Specific.Event, a.Specific.WatchPaths = event.Name, []string{l.Box().Path}
	}
	// An error would make the host drop the answer, which matters more.
	text, err := compactJSON(a)
	if err == nil {
		_, err = fmt.Fprintln(out, text)
	}
	return err
}

// wakeable are the events on which exit 2 costs the user nothing. On others it
// discards a prompt or stops a tool, should someone leave out asyncRewake.
var wakeable = []string{"", "SessionStart", "FileChanged", "PostToolUse", "Stop"}

// WakeNotice returns the words with which to wake the host, or "" to let it be.
func (h Host) WakeNotice(l *lane.Lane, event Event) (string, error) {
	if !slices.Contains(wakeable, event.Name) {
		return "", nil
	}
	if h.wake != nil {
		return h.wake(l, event)
	}
	return unreadNotice(l, event)
}

// AwaitServer gives the lane's server a few seconds to connect, if mail waits.
// Woken sooner, the model would be told of check_inbox and not yet have it.
func AwaitServer(l *lane.Lane) {
	if unread, _ := waiting(l); unread.Count == 0 {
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
	unread, err := waiting(l)
	if err != nil || unread.Count == 0 {
		return "", err
	}
	return unread.Notice(), nil
}

// lastWord returns what must keep a turn from ending: unread mail or, once, an open ask.
func lastWord(l *lane.Lane, event Event) (string, error) {
	notice, err := unreadNotice(l, event)
	if notice == "" && event.Subagent == "" && event.Status != "aborted" {
		notice = l.Remind()
	}
	return notice, err
}
