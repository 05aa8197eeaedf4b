package codex

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// isPersons tells a thread that the person has opened from a side chat's or a subagent's.
func isPersons(source string) bool { return source == "user" || source == "" }

func hear(s agent.State, e host.Event) (events []agent.Event) {
	hasOwner, isOther := s.Conversation != "" && s.SessionID != "", e.Session != s.Conversation
	transcript := e.TranscriptPath()
	switch {
	case e.Subagent != "" || isOther && (hasOwner && string(e.Transcript) == "null" || isGuestsTranscript(transcript, hasOwner)):
		return []agent.Event{{Kind: agent.Guest, Conversation: cmp.Or(e.Subagent, e.Session)}}
	case isOther && s.Conversation != "" && e.Moment != host.Start && e.Moment != host.Prompt && !s.Doubted:
		return nil // a turn that goes on in a conversation which the person has left
	case isOther:
		events = []agent.Event{{Kind: agent.Doing, Activity: store.Idle, Stopped: true}}
	}
	events = append(events, agent.Event{Kind: agent.Opened, Conversation: e.Session, Transcript: transcript, Blank: isOther && e.Moment == host.Start && e.Source != "fork"})
	if e.Moment == host.Start && e.Source != "compact" { // it comes with the first prompt
		return append(events, agent.Event{Kind: agent.Doing, Activity: agent.Unsure})
	}
	return append(events, e.Usual(agent.Unsure)...) // no hook tells of an approval
}

// isGuestsTranscript goes by the first line. A "codex exec" is a guest only beside an owner.
func isGuestsTranscript(path string, hasOwner bool) bool {
	var first struct {
		Payload struct {
			Source       jsontext.Value `json:"source"`
			ThreadSource string         `json:"thread_source"`
		} `json:"payload"`
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_ = json.UnmarshalDecode(jsontext.NewDecoder(bufio.NewReader(io.LimitReader(file, host.MaxEvent))), &first, sanitize.Lenient)
	return !isPersons(first.Payload.ThreadSource) || hasOwner && string(first.Payload.Source) == `"exec"`
}

// lastTurnOf says how a transcript's last turn has ended, or "" if it has not. So it
// tells of Esc and of an API error, after which no Stop hook runs.
func lastTurnOf(transcript string) store.Activity {
	tail := host.TailOf(transcript, 16<<10)
	last := func(event string) int { return bytes.LastIndex(tail, []byte(`"payload":{"type":"`+event+`"`)) }
	end := max(last("task_complete"), last("turn_aborted"))
	if end <= last("task_started") {
		return ""
	}
	if line, _, _ := bytes.Cut(tail[end:], []byte("\n")); bytes.Contains(line, []byte(`"error":{`)) {
		return store.Failed
	}
	return store.Idle
}
