package server

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"sidedoor/internal/jsonrpc"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// ring pushes doorbells until the host stops asking or listening.
func (s *server) ring() {
	if err := s.session.Ring(s.open, s.push); err != nil {
		s.stop(err)
	}
}

func (s *server) push(bells []sanitize.Doorbell) error {
	if s.orphaned() {
		return errOrphaned
	}
	params := make([]doorbell, len(bells))
	for i, bell := range bells {
		params[i] = doorbell{bell.Content, bell.Meta}
	}
	err := jsonrpc.Notify(s.out, "notifications/claude/channel", params)
	if err == nil && s.Waker != nil {
		s.Waker.Rang(slices.Contains(bells[0].Meta, sanitize.Attr{Key: lane.DoorbellKey, Value: lane.Reminder}))
	}
	return err
}

type doorbell struct {
	Content string `json:"content"`
	Meta    attrs  `json:"meta"`
}

// attrs are written as an object, in their order.
type attrs []sanitize.Attr

func (a attrs) MarshalJSONTo(enc *jsontext.Encoder) error {
	err := enc.WriteToken(jsontext.BeginObject)
	write := func(token jsontext.Token) {
		if err == nil {
			err = enc.WriteToken(token)
		}
	}
	for _, attr := range a {
		write(jsontext.String(attr.Key))
		write(jsontext.String(attr.Value))
	}
	write(jsontext.EndObject)
	return err
}
