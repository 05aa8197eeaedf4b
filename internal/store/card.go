package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/problem"
)

// A Card says who runs a lane, or ran it last. It outlives the session, so that
// the allowlist holds while the lane is offline. Whether the lane is live now
// is for Box.Live to say.
type Card struct {
	PID   int            `json:"pid"` // for people: it means nothing in another pid namespace
	Since time.Time      `json:"since"`
	Allow allowlist.List `json:"allow"` // empty for everyone
	// Shell is set if the lane was launched for a program that is no agent host.
	Shell bool `json:"shell,omitzero"`
	// Earlier is set if the lane was last started with no list, after it had one.
	Earlier *Earlier `json:"earlier,omitzero"`
	// Remote is set if the lane lives on another machine, and a bridge carries its mail there.
	Remote *Remote `json:"remote,omitzero"`
}

// SessionID tells the session that wrote this card from the lane's others.
func (c *Card) SessionID() string { return fmt.Sprint(c.PID, "@", c.Since.Unix()) }

// Earlier is the list that still holds for the mail that came before a cursor.
type Earlier struct {
	Allow   allowlist.List `json:"allow"`
	Before  inbox.Cursor   `json:"before"`
	Edition int            `json:"edition"`
}

func (b Box) card() File[Card] { return File[Card]{b.path(cardFile), Durable} }

// Card returns the lane's card, or nil if it has none.
func (b Box) Card() (*Card, error) {
	card, err := b.card().Load()
	switch {
	case errors.Is(err, ErrCorrupt):
		return nil, problem.New("restart the lane, or remove that file", "%w, so the lane's allowlist is unknown", err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &card, nil
}

// A LastCard spares loading the same card again, which is a quarter of a small send.
// The zero value is ready to use, and safe for concurrent use.
type LastCard struct{ last atomic.Pointer[loadedCard] }

type loadedCard struct {
	*Card
	info fs.FileInfo
}

// Of is Box.Card. The card is not the caller's to change.
func (l *LastCard) Of(b Box) (*Card, error) {
	info, err := os.Lstat(b.path(cardFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if last := l.last.Load(); err == nil && last != nil && os.SameFile(info, last.info) && info.ModTime().Equal(last.info.ModTime()) {
		return last.Card, nil
	}
	settled := err == nil && hasSettled(info.ModTime(), time.Now())
	card, err := b.Card()
	if settled && err == nil {
		l.last.Store(&loadedCard{card, info})
	}
	return card, err
}

// HasCard reports whether the lane has a card, sound or not.
func (b Box) HasCard() bool { return exists(b.path(cardFile)) }

// SaveCard replaces the lane's card.
func (b Box) SaveCard(card Card) error { return b.card().Save(card) }

// An Activity is what a live lane's agent is doing. It is empty if its host does not say.
type Activity string

// The activities.
const (
	Idle     Activity = "idle"
	Busy     Activity = "busy"
	NeedsYou Activity = "needs-you" // a permission dialog or a question is open
	Failed   Activity = "failed"    // an API error ended its turn
)

// A Remedy is what a deaf lane needs. The zero value is the wiring that config prints.
type Remedy string

// The other remedies.
const (
	Relaunch Remedy = "run"     // only run can wire its host to be woken
	Prompt   Remedy = "prompt"  // nothing can wake its host
	Dialog   Remedy = "dialog"  // its host has yet to open a conversation
	Setting  Remedy = "setting" // a flag or a setting of its host must change
)

// Presence is the part of a lane's session file that anyone may read. The rest
// is for the host's own adapter.
type Presence struct {
	// SessionID is that of the card under which this was written. Under any other, none of it holds.
	SessionID string    `json:"holder"`
	Host      string    `json:"host,omitzero"`
	Activity  Activity  `json:"activity,omitzero"`
	Since     time.Time `json:"since,omitzero"` // of the activity
	// Sign is when the host last told of anything that the agent did.
	Sign time.Time `json:"sign,omitzero"`
	// Background is set if the agent's last turn left a task of its own running.
	Background bool `json:"background,omitzero"`
	// Deaf says why nothing can wake the lane, if that is known.
	Deaf string `json:"deaf,omitzero"`
	// Remedy says what would change that, if other wiring would not.
	Remedy Remedy `json:"remedy,omitzero"`
}
