package agent

import (
	"cmp"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A State is all that is known of a lane's agent. Its hooks, plugins and servers
// share it in the session file. Only Step changes it.
type State struct {
	store.Presence
	// Instance tells one running host from another that shares its lane.
	Instance string `json:"instance,omitzero"`
	// Served is set once the lane's owner works for this host. Heard is set once a hook
	// or plugin has spoken, and Watched while the host shows its activity.
	Served  bool    `json:"served,omitzero"`
	Heard   bool    `json:"heard,omitzero"`
	Watched bool    `json:"watched,omitzero"`
	Trouble Trouble `json:"trouble,omitzero"`

	// Conversation is the one that the person is in. It owns the mail.
	Conversation string `json:"conversation,omitzero"`
	Transcript   string `json:"transcript,omitzero"`
	Briefed      bool   `json:"briefed,omitzero"` // it has Sidedoor's instructions
	// Doubted is set from when another conversation starts until it shows itself to be a guest's.
	Doubted   bool      `json:"doubted,omitzero"`
	Guests    []string  `json:"guests,omitzero"` // the latest
	GuestCame time.Time `json:"guest_came,omitzero"`
	// Calls are those of check_inbox that the server has yet to get.
	Calls []Call `json:"calls,omitzero"`

	// Working has the activity of Conversation, and of any other that is not idle.
	Working map[string]store.Activity `json:"working,omitzero"`
	// Shown stands in for that of Conversation, until it changes.
	Shown    store.Activity `json:"shown,omitzero"`
	HasTasks bool           `json:"has_tasks,omitzero"`
	HadTurn  bool           `json:"had_turn,omitzero"`
	// AtWork is set from when the agent calls a tool that is not ours, until it reads or its turn ends.
	AtWork bool `json:"at_work,omitzero"`
	// Finished is set when a turn has run to its end, until its open asks are looked at.
	Finished bool     `json:"finished,omitzero"`
	Failures Failures `json:"failures,omitzero"`
	Hops     Hops     `json:"hops,omitzero"`

	Told     Told `json:"told,omitzero"`
	Reminded bool `json:"reminded,omitzero"` // since the agent was last told
	// Post is the last wake-up that gets a receipt, until it does.
	Post *Post `json:"post,omitzero"`
	// Due is when the last wake-up must have begun a turn.
	Due    time.Time `json:"due,omitzero"`
	Misses int       `json:"misses,omitzero"` // wake-ups in a row that did not
	Missed Trouble   `json:"missed,omitzero"` // what the last of those means
	// SpareDue is set from when the spare route is called on until it answers.
	SpareDue bool `json:"spare_due,omitzero"`
	// NotBefore is when the next may be tried.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// A Call is one of check_inbox, of which a hook or plugin has told.
type Call struct {
	ID string    `json:"id,omitzero"`
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// Told is the mail that the agent has last been told of.
type Told struct {
	Newest mailbox.Arrival `json:"newest"`
	Count  int             `json:"count"`
	At     time.Time       `json:"at"`
	// InTurn is set if that was only in passing, so that it is woken if the turn leaves the mail unread.
	InTurn bool `json:"in_turn,omitzero"`
	// Queued is set while the host may still hold those words back.
	Queued bool `json:"queued,omitzero"`
}

// A Post is a wake-up that waits for its receipt.
type Post struct {
	Mark string  `json:"mark,omitzero"` // if the receipt is a prompt that holds it
	Mail *Parcel `json:"mail,omitzero"`
}

// Failures are the turns in a row that an API error has ended.
type Failures struct {
	Count int       `json:"count,omitzero"`
	First time.Time `json:"first,omitzero"`
	Tried bool      `json:"tried,omitzero"` // again, since the last
	// OnMail is set from when the agent is told of mail until a turn ends well.
	OnMail bool `json:"on_mail,omitzero"`
}

// Own returns the activity of the conversation that the person is in.
func (s State) Own() store.Activity { return s.Working[s.Conversation] }

// InTurn reports whether that conversation's turn goes on.
func (s State) InTurn() bool { return isTurn(s.Own()) }

func isTurn(a store.Activity) bool { return a == store.Busy || a == store.NeedsYou || a == Unsure }

// Live reports whether a process that holds the lane works for this host.
func (s State) Live() bool { return s.Served && s.SessionID != "" }

// SetTrouble returns the event that gives the state a trouble, or none if it has that one.
func (s State) SetTrouble(t Trouble) []Event {
	if s.Trouble == t {
		return nil
	}
	return []Event{{Kind: Troubled, Trouble: t}}
}

// isReady reports whether the host has come as far as it will with no person.
func (s State) isReady() bool {
	return (s.Served || s.Remedy == store.Setting) && s.Remedy != store.Dialog
}

func (s State) awaitsEcho() bool { return s.Post != nil && s.Post.Mark != "" }

// IsReceipt reports whether a prompt is the last wake-up, as it enters the conversation.
func (s State) IsReceipt(prompt string) bool {
	return s.awaitsEcho() && strings.Contains(prompt, s.Post.Mark)
}

// sumUp makes what others see of the lane.
func (s *State) sumUp(now time.Time) {
	activity := cmp.Or(s.Shown, s.Own())
	s.Background = s.HasTasks
	for conversation, each := range s.Working {
		if conversation != s.Conversation && isTurn(each) {
			s.Background = true
			if each != store.Busy && activity != store.NeedsYou {
				activity = each
			}
		}
	}
	if activity == Unsure {
		activity = ""
	}
	if s.Activity != activity {
		s.Activity, s.Since = activity, now
	}
	trouble := cmp.Or(s.Trouble, s.Missed)
	s.Deaf, s.Remedy = trouble.Why, trouble.Remedy
}
