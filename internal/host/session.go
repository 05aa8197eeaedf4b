package host

import (
	"reflect"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// A session is what a lane's hooks and servers tell each other, in its session file.
type session struct {
	store.Presence
	// Instance tells one running host from another that shares its lane.
	Instance string `json:"instance,omitzero"`
	// InTurn is set while the agent's own turn goes on, when hooks can reach it.
	InTurn bool `json:"busy"`
	// Announced is the newest mail of which the agent has had a notice.
	Announced mailbox.Arrival `json:"announced,omitzero"`

	// Hooked is set once a hook or a plugin has spoken: then work is told of, and a post gets its receipt.
	Hooked bool `json:"hooked,omitzero"`
	Hops   hops `json:"hops,omitzero"`

	claudeSession
	codexSession
	reportedSession
}

func (s *session) setActivity(activity store.Activity) {
	if s.Activity != activity {
		s.Activity, s.Since = activity, time.Now().UTC()
	}
}

// noteSign records, to the second, that the agent has done something.
func (s *session) noteSign() {
	if time.Since(s.Sign).Abs() >= time.Second {
		s.Sign = time.Now().UTC()
	}
}

// hearWork notes any event, and starts the count of hops anew after a tool that
// is not ours, or a prompt that is the person's.
func (s *session) hearWork(e Event, ourPost bool) {
	s.Hooked = true
	s.noteSign()
	if e.endsTool() && !isOurTool(e.Tool) || e.Name == "UserPromptSubmit" && !ourPost && !isOurNotice(e.Prompt) {
		s.Hops = hops{}
	}
}

// isOurTool knows the server's key however a host spells it in a tool's name.
func isOurTool(name string) bool {
	return strings.Contains(strings.ReplaceAll(name, "_", "-"), ServerKey)
}

func isOurNotice(prompt string) bool {
	return strings.Contains(prompt, " unread; check_inbox returns them.") || strings.Contains(prompt, "Sidedoor: you still owe")
}

// A visitor is a process that changes the session on behalf of a host.
type visitor struct {
	lane     *lane.Lane
	host     string
	instance string // empty if the host does not say
	owner    bool   // it holds the lane, and so any other host's session is over
}

// visit lets change edit the session, and saves it. It does not call change for a
// guest: a host that runs beside the lane's own. If the file cannot be written,
// change still runs, so that a full disk silences no lane.
func (v visitor) visit(change func(*session)) error {
	box := v.lane.Box()
	return store.Session[session](box).Update(func(s *session, _ error) error {
		before, holder := *s, holderOf(box)
		if s.Host != v.host || v.instance != "" && s.Instance != v.instance || v.instance == "" && s.SessionID != holder {
			if !v.owner && holder != "" && s.SessionID == holder && (s.Host != v.host || s.Instance != "") {
				return store.ErrUnchanged
			}
			*s = session{Host: v.host, Instance: v.instance}
		}
		s.SessionID = holder
		if change(s); reflect.DeepEqual(*s, before) {
			return store.ErrUnchanged
		}
		return nil
	})
}

func loadSession(box store.Box) session {
	s, _ := store.Session[session](box).Load()
	return s
}

// holderOf returns "" for a lane that is not live.
func holderOf(box store.Box) string {
	if card, _ := box.Card(); card != nil && box.Live() {
		return card.SessionID()
	}
	return ""
}
