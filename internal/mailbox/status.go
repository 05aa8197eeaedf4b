package mailbox

import (
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// Human is the person's own lane.
const Human inbox.Name = "human"

// Webhook is the sender of what comes in by HTTP, which anyone may have written.
const Webhook inbox.Name = "webhook"

// LongUnread is how old unread mail must be for senders to hear of it.
const LongUnread = 5 * time.Minute

// StartTime is how long a host may take to start. After that, it most likely waits at a dialog.
const StartTime = 10 * time.Second

// A State says whether anyone is there to read a lane's mail.
type State string

// The states of a lane.
const (
	Live    State = "live"    // a session holds its lock now
	Offline State = "offline" // the lane is known, but no session holds the lock
	Unknown State = "unknown" // nothing shows that it is more than a mistyped name
)

// StateOf returns a lane's state and, if it is live, what its host says. It takes the lane's card, or nil.
func StateOf(box store.Box, card *store.Card) (State, store.Presence) {
	var p store.Presence
	remote, live := card.Far(), box.Live()
	if remote == nil && live {
		if p, _ = store.Session[store.Presence](box).Load(); card == nil || p.SessionID != card.SessionID() {
			p = store.Presence{}
		}
	}
	if card != nil && (!live || p.Remedy == store.Dialog) {
		if since, starting := box.Starting(); starting && time.Since(since) > StartTime {
			if launch, err := box.Launch().Load(); launch.Wired || err != nil { // any other program is never ready
				return Live, store.Presence{Activity: store.NeedsYou, Since: since}
			}
		}
	}
	switch {
	case remote != nil && remote.State == "":
		return Unknown, store.Presence{}
	case remote != nil && live && remote.State == string(Live): // the lock is the bridge's
		return Live, remote.Presence
	case remote == nil && live:
		return Live, p
	case card != nil || box.Lane == Human || box.Known() || box.AwaitsMail() || box.AwaitsReply():
		return Offline, store.Presence{}
	}
	return Unknown, store.Presence{}
}

// IsLive reports whether a session runs the lane, here or on another machine.
func IsLive(box store.Box) bool {
	card, _ := box.Card()
	return box.Live() && (card.Far() == nil || card.Remote.State == string(Live))
}

// A Status is one row of the roster.
type Status struct {
	Lane     inbox.Name
	State    State
	Presence store.Presence // of a live lane
	Unread   Unread
	Card     *store.Card // nil if the lane has none
	Launch   store.Launch
	Err      error // why the lane's files could not be read
}

// IsShell reports whether the lane only uses commands, so that being offline is no fault.
func (s Status) IsShell() bool { return s.State == Offline && (s.Card == nil || s.Card.Shell) }

// Roster returns the status of every lane in a folder, by name.
func Roster(folder inbox.Folder) ([]Status, error) {
	names, err := store.Lanes(folder)
	roster := make([]Status, len(names))
	for i, name := range names {
		roster[i] = StatusOf(store.BoxOf(folder, name))
	}
	return roster, err
}

// StatusOf returns the status of one lane. It marks nothing read.
func StatusOf(box store.Box) Status {
	m, err := Open(box)
	if err != nil {
		card, _ := box.Card()
		state, _ := StateOf(box, card)
		return Status{Lane: box.Lane, State: state, Card: card, Err: err}
	}
	defer m.Close()
	s := Status{Lane: box.Lane, Card: m.Card}
	s.State, s.Presence = StateOf(box, m.Card)
	s.Launch, _ = box.Launch().Load() // only run leaves one
	s.Unread, s.Err = m.Unread()
	if remote := m.Card.Far(); remote != nil && remote.Unread > 0 {
		// What the bridge has carried over is older than what still waits here.
		u := &s.Unread
		if remote.Unread > remote.Quiet || !u.Wakes() {
			u.Oldest, u.Bound = remote.Oldest, false
		}
		u.Count, u.Quiet, u.More = u.Count+remote.Unread, u.Quiet+remote.Quiet, u.More || remote.More
	}
	return s
}
