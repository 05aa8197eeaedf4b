package inbox

import (
	"errors"
	"fmt"
	"time"

	"sidedoor/allowlist"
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

// Holder tells the session that wrote this card from the lane's others.
func (c *Card) Holder() string { return fmt.Sprint(c.PID, "@", c.Since.Unix()) }

// Earlier is the list that still holds for the mail that came before a cursor.
type Earlier struct {
	Allow   allowlist.List `json:"allow"`
	Before  Cursor         `json:"before"`
	Edition int            `json:"edition"` // of the inbox; see Progress
}

// Remote is what a bridge knows of a lane on another machine.
type Remote struct {
	Host   string    `json:"host"`
	State  string    `json:"state"` // empty until that machine has been heard from
	Unread int       `json:"unread"`
	More   bool      `json:"more"`
	Oldest time.Time `json:"oldest,omitzero"`
	// Refused are the senders that this machine may not speak for.
	Refused []string `json:"refused,omitzero"`
	// Epoch tells this inbox from others, and from itself before a truncation,
	// in the ids that its lines are given.
	Epoch string `json:"epoch"`
}

// Card returns the lane's card, or nil if it has none.
func (b Box) Card() (*Card, error) {
	var card Card
	found, err := b.stateFile(kindCard).load(&card)
	if errors.Is(err, ErrCorrupt) {
		err = Problemf("restart the lane, or remove that file", "%w, so the lane's allowlist is unknown", err)
	}
	if !found || err != nil {
		return nil, err
	}
	return &card, nil
}

// HasCard reports whether the lane has a card, sound or not.
func (b Box) HasCard() bool { return exists(b.path(kindCard)) }

// SaveCard replaces the lane's card.
func (b Box) SaveCard(card Card) error { return b.stateFile(kindCard).save(card, synced) }
