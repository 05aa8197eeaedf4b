package lane

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/allowlist"
	"sidedoor/inbox"
)

// passedOver tallies the lines that were kept from a lane, in bounded memory.
type passedOver struct {
	blocked, skipped int
	senders          []string // the first few
	faults           []string // the first few
}

const few = 5

// admit parses a line if it may reach the lane, and tallies it if not.
func (p *passedOver) admit(gate allowlist.Gate, line inbox.Line) (inbox.Message, bool) {
	if line.Fault != nil {
		if p.skipped++; p.skipped <= few {
			p.faults = append(p.faults, line.Skipped())
		}
		return inbox.Message{}, false
	}
	message := inbox.Parse(line.Text)
	if gate.Open() || gate.Admits(message.From()) {
		return message, true
	}
	p.blocked++
	sender := Sender(message)
	if message.Raw {
		sender = "(no name, as it is not a valid JSON object)"
	}
	if len(p.senders) <= few && !slices.Contains(p.senders, sender) {
		p.senders = append(p.senders, sender)
	}
	return inbox.Message{}, false
}

func (p *passedOver) notes() []string {
	notes := p.faults
	if p.skipped > few {
		notes = append(notes, Plural(p.skipped-few, "more line")+" skipped")
	}
	if p.blocked > 0 {
		notes = append(notes, p.blockedNote())
	}
	return notes
}

func (p *passedOver) blockedNote() string {
	senders := strings.Join(p.senders[:min(few, len(p.senders))], ", ")
	if len(p.senders) > few {
		senders += " and others"
	}
	return fmt.Sprintf("the allowlist blocked %s, from %s", Plural(p.blocked, "line"), senders)
}
