// Package agent decides when a lane's agent is woken, reminded and tried again,
// and which of its conversations owns the mail. It does so for all hosts alike.
//
// An adapter translates what its host says into Events. Step, which is pure, turns
// each into a new State and an Action. An Agent runs Step on the lane's session
// file, and does what it asks. Mail is told of once, and is marked read only on
// the host's word that the model has it.
package agent

import (
	"cmp"
	"encoding/json/jsontext"
	"reflect"
	"strings"
	"sync"
	"time"

	"sidedoor/internal/frame"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// A Host is the adapter for a running host.
type Host interface {
	// Look returns what has happened that no hook or plugin tells of.
	Look(State) []Event
	// Route says how Wake can reach the agent now, if it can at all.
	Route(State) (r Route, ok bool)
	// Wake hands words to the host. Its error need not mean that they are lost.
	Wake(Words) error
	// Caller names the conversation that makes a tool call, by the call's _meta.
	// That is "" for the one that the person is in.
	Caller(tool string, meta jsontext.Value) string
}

// Passive is a Host that tells nothing and cannot be woken, for adapters to embed.
type Passive struct{}

// Look implements Host.
func (Passive) Look(State) []Event { return nil }

// Route implements Host.
func (Passive) Route(State) (Route, bool) { return Route{}, false }

// Wake implements Host.
func (Passive) Wake(Words) error { return nil }

// Caller implements Host.
func (Passive) Caller(string, jsontext.Value) string { return "" }

// An Agent is one process's view of a lane's agent. It is safe for concurrent use.
type Agent struct {
	Lane *lane.Lane
	// Host is the program's name. Instance is empty if nothing tells one run of it from another.
	Host, Instance string
	// Session is nil in a hook or a plugin's command. While it owns the lane, any other host's state is over.
	Session *lane.Session

	mu sync.Mutex
	// unsaved is the last state that the file could not keep, as on a full disk. It
	// stands in for the one that the file had then, which is stale.
	unsaved *State
	stale   State
}

// Owns reports whether this process holds the lane.
func (a *Agent) Owns() bool { return a.Session != nil && a.Session.Owns() }

// Load returns the state in the session file, and whether that is of this host.
func (a *Agent) Load() (s State, ours bool) {
	s, _ = store.Session[State](a.Lane.Box()).Load()
	return s, s.Host == a.Host && s.Instance == a.Instance
}

// Hear takes events, and returns the words for any chance among them.
func (a *Agent) Hear(events ...Event) (string, error) {
	return a.HearFrom(func(State) []Event { return events })
}

// HearFrom is Hear for a translation that depends on the state.
func (a *Agent) HearFrom(translate func(State) []Event) (string, error) {
	v, err := a.visit(func(v *visit) { v.step(translate(v.State)...) })
	return v.words.Text, cmp.Or(v.err, err)
}

// Try wakes the host if that is due, and says when to try again.
func (a *Agent) Try(h Host) (after time.Duration, err error) {
	var route Route
	v, saveErr := a.visit(func(v *visit) {
		v.step(h.Look(v.State)...)
		var ok bool
		if route, ok = h.Route(v.State); ok {
			v.step(Event{Kind: CanWake, Route: route})
		}
	})
	if saveErr != nil && v.words.Mail != nil { // no receipt could mark it read
		v.words.Text, v.words.Mail = v.notice, nil
	}
	if v.words.Text != "" {
		if err = h.Wake(v.words); err != nil {
			v, _ = a.visit(func(v *visit) { v.step(Event{Kind: Missed, Trouble: route.Silence}) })
		}
	}
	return v.after, cmp.Or(err, v.err, saveErr)
}

// A visit is one change of the state, under the session file's lock.
type visit struct {
	State
	lane     *lane.Lane
	words    Words
	notice   string
	after    time.Duration
	useSpare bool
	err      error
}

func (v *visit) step(events ...Event) {
	for _, e := range events {
		if e.Kind != CanWake && e.Kind != CanTell && e.Kind != CanGoOn {
			v.apply(e, Waiting{})
			continue
		}
		w, err := waiting(v.lane, v.State)
		v.err = cmp.Or(v.err, err)
		do := v.apply(e, w)
		if do.Say != Nothing {
			v.words, v.notice = compose(v.lane, do.Say, e.Route, w), w.Notice()
			v.words.InTurn = v.InTurn()
			v.apply(Event{Kind: said, Route: e.Route, chance: e.Kind, words: v.words}, w)
		}
		if do.Brief {
			v.words.Text = strings.TrimSpace(v.words.Text + "\n" + frame.Instructions(v.lane.Name))
		}
	}
}

func (v *visit) apply(e Event, w Waiting) (do Action) {
	v.State, do = Step(v.State, e, w, time.Now().UTC())
	v.after, v.useSpare, v.err = do.After, v.useSpare || do.UseSpare, cmp.Or(v.err, act(v.lane, v.State, do))
	return do
}

// visit does not call change for a guest: a host that runs beside the lane's own.
// If the file cannot be written, change still runs, so that a full disk silences no lane.
func (a *Agent) visit(change func(*visit)) (*visit, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	box, owns := a.Lane.Box(), a.Owns()
	v := &visit{lane: a.Lane}
	err := store.Session[State](box).Update(func(saved *State, _ error) error {
		s, holder := *saved, holderOf(box)
		if s.Host != a.Host || a.Instance != "" && s.Instance != a.Instance || a.Instance == "" && s.SessionID != holder {
			if !owns && holder != "" && s.SessionID == holder && s.Host != "" && (s.Host != a.Host || s.Instance != "") {
				return store.ErrUnchanged
			}
			s = State{Host: a.Host, Instance: a.Instance}
		}
		if a.unsaved != nil && reflect.DeepEqual(*saved, a.stale) {
			s = *a.unsaved
		} else if a.unsaved != nil { // what it has told must not be told again
			s.Told = a.unsaved.Told
		}
		s.SessionID, a.stale = holder, *saved
		v.State = s
		if change(v); reflect.DeepEqual(v.State, *saved) {
			return store.ErrUnchanged
		}
		*saved = v.State
		return nil
	})
	if a.unsaved = nil; err != nil {
		a.unsaved = &v.State
		v.Post, v.Due = nil, time.Time{} // no other process could answer for them
	}
	if v.useSpare {
		box.Touch()
	}
	return v, err
}

// holderOf returns "" for a lane that is not live.
func holderOf(box store.Box) string {
	if card, _ := box.Card(); card != nil && box.Live() {
		return card.SessionID()
	}
	return ""
}

// IsCurrent reports whether a state was written under the session that holds the lane now.
func (a *Agent) IsCurrent(s State) bool {
	return s.SessionID != "" && s.SessionID == holderOf(a.Lane.Box())
}
