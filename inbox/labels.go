package inbox

import (
	"fmt"
	"strconv"
	"strings"

	"sidedoor/sanitize"
)

// A Kind says what a message wants of its target.
type Kind string

// The kinds of message.
const (
	Plain   Kind = ""
	Ask     Kind = "ask"     // the target owes an answer
	Answer  Kind = "answer"  // the work is done, and this is the result
	Decline Kind = "decline" // an answer that says: I cannot, or will not
	FYI     Kind = "fyi"     // it wakes nobody
	Cancel  Kind = "cancel"  // it withdraws the ask that it replies to
)

// ParseKind reads a kind as people and models write it.
func ParseKind(s string) (Kind, error) {
	switch kind := Kind(strings.ToLower(strings.TrimSpace(s))); kind {
	case Plain, Ask, Answer, Decline, FYI, Cancel:
		return kind, nil
	}
	return Plain, fmt.Errorf("%.40q is no kind of message; use ask, answer, decline, fyi or cancel, or leave it out", s)
}

// Labels are the keys of a line that say how it stands to other mail. Each may be missing.
type Labels struct {
	Kind Kind `json:"kind,omitzero"`
	// Thread is the id of the message that began the exchange.
	Thread string `json:"thread,omitzero"`
	// Braked is set if it came too many hops. It is "ask" or "plain": what it was sent as.
	Braked string `json:"braked,omitzero"`
	// Hops counts the messages that have led to this one with no work between them.
	Hops int `json:"hops,omitzero"`
	// Origin is only on lines of format 3, where passing work on closed its ask. It is who first asked.
	Origin string `json:"origin,omitzero"`

	// The rest is on asks alone.

	// For lists the askers further up, nearest first, with commas.
	For string `json:"for,omitzero"`
	// Copies is how many lanes were asked in the one send, if several were.
	Copies int `json:"copies,omitzero"`
	// ToLive is set if the target was live at the send.
	ToLive bool `json:"to_live,omitzero"`
}

// Quiet reports whether the message wakes nobody.
func (l Labels) Quiet() bool { return l.Kind == FYI || l.Braked != "" }

// set takes one member of a line. A value that makes no sense is as good as none.
func (l *Labels) set(key string, value sanitize.Value) {
	text := func() string {
		if !value.IsString() {
			return ""
		}
		return value.Text().String()
	}
	count := func() int {
		n, _ := strconv.ParseUint(value.JSON(), 10, 30)
		return int(n)
	}
	switch key {
	case "kind":
		l.Kind, _ = ParseKind(text())
	case "thread":
		l.Thread = text()
	case "braked":
		l.Braked = text()
	case "hops":
		l.Hops = count()
	case "origin":
		l.Origin = text()
	case "for":
		l.For = text()
	case "copies":
		l.Copies = count()
	case "to_live":
		l.ToLive = value.JSON() == "true"
	}
}
