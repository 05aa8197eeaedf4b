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
	Plain  Kind = ""
	Ask    Kind = "ask"    // the target owes an answer
	FYI    Kind = "fyi"    // it wakes nobody
	Cancel Kind = "cancel" // it withdraws the ask that it replies to
)

// ParseKind reads a kind as people and models write it.
func ParseKind(s string) (Kind, error) {
	switch kind := Kind(strings.ToLower(strings.TrimSpace(s))); kind {
	case Plain, Ask, FYI, Cancel:
		return kind, nil
	}
	return Plain, fmt.Errorf("%.40q is no kind of message; use ask, fyi or cancel, or leave it out", s)
}

// Labels are the keys of a line that say how it stands to other mail. Each may be missing.
type Labels struct {
	Kind Kind `json:"kind,omitzero"`
	// Thread is the id of the message that began the exchange.
	Thread string `json:"thread,omitzero"`
	// Hops counts the messages that have led to this one with no work between them.
	Hops int `json:"hops,omitzero"`
	// Braked is set if there were too many. It is "ask" or "plain": what this fyi was sent as.
	Braked string `json:"braked,omitzero"`

	// Origin is the lane that first asked for the work which this message takes elsewhere.
	Origin string `json:"origin,omitzero"`

	// The rest is on asks alone.

	// Copies is how many lanes were asked in the one send, if several were.
	Copies int `json:"copies,omitzero"`
	// ToLive is set if the target was live at the send.
	ToLive bool `json:"to_live,omitzero"`
}

func (l Labels) appendJSON(line []byte) []byte {
	for _, label := range [...][2]string{{`,"kind":`, string(l.Kind)}, {`,"thread":`, l.Thread}, {`,"braked":`, l.Braked}, {`,"origin":`, l.Origin}} {
		if label[1] != "" {
			line = appendString(append(line, label[0]...), label[1])
		}
	}
	if l.Hops > 0 {
		line = strconv.AppendInt(append(line, `,"hops":`...), int64(l.Hops), 10)
	}
	if l.Copies > 0 {
		line = strconv.AppendInt(append(line, `,"copies":`...), int64(l.Copies), 10)
	}
	if l.ToLive {
		line = append(line, `,"to_live":true`...)
	}
	return line
}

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
	case "origin":
		l.Origin = text()
	case "hops":
		l.Hops = count()
	case "copies":
		l.Copies = count()
	case "to_live":
		l.ToLive = value.JSON() == "true"
	}
}
