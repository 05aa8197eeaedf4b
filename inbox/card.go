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
	Allow allowlist.List `json:"allow"`
}

// Card returns the lane's card, or nil if it has none.
func (b Box) Card() (*Card, error) {
	var card Card
	found, err := b.record(kindCard).load(&card)
	if errors.Is(err, ErrCorrupt) {
		err = fmt.Errorf("%w, so the lane's allowlist is unknown; restart the lane, or remove that file", err)
	}
	if !found || err != nil {
		return nil, err
	}
	return &card, nil
}

// HasCard reports whether the lane has a card, sound or not.
func (b Box) HasCard() bool { return exists(b.path(kindCard)) }

// SaveCard replaces the lane's card.
func (b Box) SaveCard(card Card) error { return b.record(kindCard).save(card, false) }
