package agent

import (
	"time"

	"sidedoor/internal/store"
)

// A Kind is what an Event tells of.
type Kind string

// What a host tells of.
const (
	Hooked    Kind = "hooked"    // a hook or plugin works
	Sign      Kind = "sign"      // it also says that the agent has done something
	Opened    Kind = "screen"    // the person is in Conversation
	Compacted Kind = "compacted" // Conversation has been cut down to a summary
	Prompted  Kind = "prompt"    // Text has entered Conversation as a prompt
	Doing     Kind = "activity"  // Conversation has a new Activity
	Showing   Kind = "showing"   // the host shows an Activity, which may be a subagent's
	Calling   Kind = "tool"      // Conversation is about to call Tool
	Returned  Kind = "returned"  // Tool has ended
	Tasks     Kind = "tasks"     // whether any are Running in the background
	Doubt     Kind = "doubt"     // a conversation has started, which may have the screen
	Guest     Kind = "guest"     // Conversation is not the person's
	Troubled  Kind = "troubled"  // nothing can wake the host; with no Trouble, that is over
)

// What becomes of a wake-up.
const (
	Arrived Kind = "arrived" // the model has it
	Dropped Kind = "dropped" // no model will have it. Unless Stopped, its mail is told of again at once
	Missed  Kind = "broken"  // the host did not take it, because of Trouble
)

// The chances to say something to the agent.
const (
	CanWake Kind = "can-wake"  // by Route
	CanTell Kind = "can-tell"  // in a turn, by a hook
	CanGoOn Kind = "can-go-on" // a turn is about to end, and words keep it going
)

// What Sidedoor itself does.
const (
	Restarted Kind = "restarted" // the host has started anew, so nothing that is known of it holds
	served    Kind = "served"    // the lane's owner has the host's handshake
	reminded  Kind = "reminded"  // mail has stayed unread
	took      Kind = "took"      // a read has handed the agent mail
	said      Kind = "said"      // a chance was used, or passed up
)

// Unsure is the activity in a turn of a host that does not tell of its dialogs.
const Unsure store.Activity = "unsure"

// An Event is one thing that has happened. Its Kind says which fields count.
type Event struct {
	Kind Kind
	// Conversation is empty for the one that the person is in.
	Conversation string
	Blank        bool   // of Opened: it knows nothing of the lane's work
	Transcript   string // of Opened
	Activity     store.Activity
	// Stopped is set if the person, or an error, ended the turn. For CanGoOn, it is set
	// if words have kept this turn going once already.
	Stopped bool
	Running bool
	Text    string
	Tool    string
	CallID  string // of Calling, if the call itself will bear it
	Trouble Trouble
	Route   Route

	hops   int   // of took
	chance Kind  // of said
	words  Words // of said
}

// A Trouble is why a host cannot be woken.
type Trouble struct {
	Why    string       `json:"why"`
	Remedy store.Remedy `json:"remedy,omitzero"`
}

// A Route is what a host's way to reach its agent can do just now.
type Route struct {
	// Wait is how long it cannot be used.
	Wait time.Duration
	// Joins is set if words may join the turn that is under way.
	Joins bool
	// Carries says whether it takes some mail itself. If not, or if it is nil, it takes a notice.
	Carries func(*Parcel) bool
	// Briefs is set if the host may not have given the model Sidedoor's instructions.
	Briefs bool
	// Echoes is set if the words come back as a prompt, which is then their receipt.
	Echoes bool
	// Patience is how long a turn may take to begin, or zero if nothing would tell of one.
	// Silence is what it means if none does, and is empty if the host has a spare route.
	Patience time.Duration
	Silence  Trouble
	// Spare is set for that route. It is used while the usual one rests.
	Spare bool
}

// Words are what an agent is told.
type Words struct {
	Text string
	// Mark stands in Text if that is mail. A route that Echoes adds it to a notice.
	Mark   string
	Mail   *Parcel // nil for a notice
	InTurn bool
}
