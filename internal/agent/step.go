package agent

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// ServerKey is the server's name in every host. It is the original's, so that
// our entry replaces an old one instead of running beside it.
const ServerKey = "claude-channel"

// ReadTool is the tool that hands mail over.
const ReadTool = "check_inbox"

// Prefix stands in all that Sidedoor says to an agent, which tells that from the person's prompts.
const Prefix = "Sidedoor: "

// maxRemembered bounds the lists of guests and calls.
const maxRemembered = 32

// Waiting is what waits for an agent. Step looks at it only for a chance to say something.
type Waiting struct {
	// Unread has no mail if all of that is quiet. It counts the notices of stalled asks too.
	mailbox.Unread
	// Owes is set if the lane has an open ask.
	Owes bool
	// RetryAfter is the first pause after an API error, or zero for no retry.
	RetryAfter time.Duration
}

// A Say is what an agent is to be told.
type Say int

// The things to say.
const (
	Nothing Say = iota
	News        // the unread mail, or a notice of it
	Debts       // that it still owes an answer, if it does
	GoOn        // that an API error has stopped it
)

// An Action is what Step asks for.
type Action struct {
	Say       Say
	Brief     bool    // give Sidedoor's instructions too
	Accept    *Parcel // mark this mail read
	Redeliver bool    // make the open asks unread again
	Remember  bool    // that the lane is in this conversation, for its next start
	Ready     bool    // say that the host has started
	// UseSpare asks for a change to the inbox, which runs the hook that watches it.
	UseSpare bool
	// After is when to offer the next chance, if nothing happens sooner.
	After time.Duration
}

// Step returns how an agent stands after an event, and what to do about it. It has
// no clock, reads nothing, and leaves the state that it is given as it was.
func Step(s State, e Event, w Waiting, now time.Time) (State, Action) {
	s.Working = maps.Clone(s.Working)
	m := &machine{State: s, now: now}
	by := cmp.Or(e.Conversation, s.Conversation)
	switch e.Kind {
	case Restarted:
		m.State = State{SessionID: s.SessionID, Host: s.Host, Instance: s.Instance}
	case served:
		m.Served, m.Told = true, Told{}
	case Hooked, Sign:
		m.hear(e.Kind == Sign)
	case Troubled:
		m.Trouble = e.Trouble

	case Opened:
		m.open(e)
	case Compacted:
		if by == m.Conversation {
			m.Told, m.Briefed, m.do.Redeliver = Told{}, false, true
		}
	case Doubt:
		m.Doubted = true
	case Guest:
		if !slices.Contains(m.Guests, by) { // a new one, so it may be what started
			m.Guests, m.GuestCame, m.Doubted = remember(m.Guests, by), now, false
		}

	case Prompted:
		if by == m.Conversation {
			m.prompt(e.Text)
		}
	case Doing:
		m.become(by, e.Activity, e.Stopped)
	case Showing:
		m.show(e.Activity)
	case Calling, Returned:
		m.call(by, e)
	case Tasks:
		m.HasTasks = e.Running
	case took:
		m.Hops.took(e.hops, now)

	case reminded:
		m.Told, m.Reminded = Told{}, true
	case CanWake:
		m.wake(e.Route, w)
	case CanTell:
		m.tell(e.Route, w)
	case CanGoOn:
		m.do.Say = Debts
		if w.Count > 0 && !e.Stopped {
			m.do.Say = News
		}
	case said:
		m.noteSaid(e, w)
	case Arrived:
		m.arrive()
	case Dropped:
		if m.Post, m.Due = nil, (time.Time{}); !e.Stopped {
			m.Told = Told{}
		}
	case Missed:
		m.miss(e.Trouble)
	}
	m.sumUp(now)
	m.do.Ready = m.isReady() && (e.Kind == served || !s.isReady())
	return m.State, m.do
}

// A machine is one step under way.
type machine struct {
	State
	now time.Time
	do  Action
}

func remember[T any](list []T, newest T) []T {
	return append(slices.Clone(list[max(0, len(list)+1-maxRemembered):]), newest)
}

func (m *machine) hear(isSign bool) {
	if !m.Heard {
		m.Heard, m.Trouble, m.Missed = true, Trouble{}, Trouble{}
	}
	if isSign && m.now.Sub(m.Sign).Abs() >= time.Second { // so that few events cost a write
		m.Sign = m.now
	}
}

func (m *machine) open(e Event) {
	if e.Conversation != m.Conversation {
		if m.Conversation != "" { // from no conversation, it may be our notice that opens one
			m.Told, m.Failures = Told{}, Failures{}
		}
		if !m.InTurn() {
			delete(m.Working, m.Conversation)
		}
		m.Conversation, m.Briefed, m.AtWork, m.Shown = e.Conversation, false, false, ""
	}
	m.Transcript, m.Doubted, m.do.Redeliver = e.Transcript, false, e.Blank
	m.do.Remember = e.Conversation != "" || e.Blank
	if m.Own() == "" {
		m.set(m.Conversation, store.Idle)
	}
}

func (m *machine) prompt(text string) {
	switch {
	case m.IsReceipt(text):
		m.arrive()
	case !strings.Contains(text, Prefix): // the person's, with which hosts give the instructions
		m.Hops, m.Briefed = Hops{}, true
	case m.Post == nil:
		m.woke()
	}
}

func (m *machine) set(conversation string, activity store.Activity) {
	if m.Working == nil {
		m.Working = map[string]store.Activity{}
	}
	m.Working[conversation] = activity
}

func (m *machine) become(by string, activity store.Activity, stopped bool) {
	if by != m.Conversation {
		if delete(m.Working, by); isTurn(activity) {
			m.set(by, activity)
		}
		return
	}
	before := m.Own()
	m.Shown = ""
	if activity == store.Idle && before == store.Failed { // a failure lasts until the next turn
		return
	}
	m.set(by, activity)
	switch {
	case isTurn(activity):
		m.HadTurn = true
		m.begin()
	case activity == store.Failed && before != store.Failed:
		m.endTurn()
		m.Failures = Failures{Count: m.Failures.Count + 1, First: cmp.Or(m.Failures.First, m.now), OnMail: m.Failures.OnMail}
	case activity == store.Idle && isTurn(before):
		m.endTurn()
		m.Failures, m.Finished = Failures{}, !stopped
		if stopped { // Esc stops subagents too, with no word of it. One that goes on shows so at its next step.
			m.Working = map[string]store.Activity{by: activity}
		}
	}
}

func (m *machine) show(activity store.Activity) {
	m.Watched = activity != ""
	if activity == store.Idle {
		m.become(m.Conversation, activity, true)
	} else if m.Shown = activity; m.Watched {
		m.begin()
	}
}

// begin takes the start of a turn for the receipt of a wake-up that has no better one.
func (m *machine) begin() {
	if !m.Due.IsZero() && !m.awaitsEcho() {
		m.woke()
	}
}

func (m *machine) endTurn() {
	if m.Told.Queued { // the host has either kept those words for the next turn, or dropped them
		m.NotBefore = m.now.Add(queueTime)
	}
	if m.Told.InTurn {
		m.Told = Told{}
	}
	m.AtWork, m.Finished = false, false
}

func (m *machine) call(by string, e Event) {
	own := by == m.Conversation
	if own { // the provider answers again, and hosts give the instructions with a tool's result
		m.Failures, m.Briefed = Failures{OnMail: m.Failures.OnMail}, true
	} else if e.Kind == Calling && e.CallID == "" { // it may have been taken for stopped
		m.set(by, store.Busy)
		m.sumUp(m.now)
	}
	switch {
	case !strings.Contains(strings.ReplaceAll(e.Tool, "_", "-"), ServerKey): // however a host spells it
		m.Hops, m.AtWork = Hops{}, m.AtWork || own
	case strings.HasSuffix(e.Tool, ReadTool) && e.Kind == Calling:
		if own {
			m.AtWork, m.Told.InTurn, m.Told.Queued = false, false, false
		}
		if m.Background || e.CallID != "" {
			m.Calls = remember(m.Calls, Call{e.CallID, by, m.now})
		}
	}
}
