package lane

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/allowlist"
	"sidedoor/inbox"
)

// PageSize is how much mail one page holds, unless a single message is larger.
const PageSize = 32 << 10

// Mail is one page of what a lane reads.
type Mail struct {
	Messages []inbox.Message // oldest first
	More     bool            // other messages did not fit on the page
	Held     bool            // mail has come, but too late in the wait to hand over
	Notes    []string        // what was passed over, and why; never a message's text
}

// nextPage reads a page from a cursor, and returns where the one after begins.
func nextPage(file *inbox.File, gate allowlist.Gate, from inbox.Cursor) (Mail, inbox.Cursor, error) {
	var mail Mail
	var passed passedOver
	size := 0
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		message, ok := passed.admit(gate, line)
		if !ok {
			return true
		}
		if size += pageCost(line); size > PageSize && len(mail.Messages) > 0 {
			mail.More = true
			return false
		}
		mail.Messages = append(mail.Messages, message)
		return true
	})
	mail.Notes = passed.notes()
	if stop.Unfinished {
		mail.Notes = append(mail.Notes, unfinished(stop.Cursor))
	}
	return mail, stop.Cursor, err
}

// pageCost allows for the frame that a reader puts around even a tiny line.
func pageCost(line inbox.Line) int { return len(line.Text) + 64 }

func unfinished(at inbox.Cursor) string {
	return fmt.Sprintf("the line at byte %d has no newline yet, so it waits; end each line with \\n", at.Offset)
}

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

// Sender names who a message claims to be from. A claim that is no lane name is
// not repeated, since it could be any text.
func Sender(m inbox.Message) string { return SenderName(m.From()) }

// SenderName is Sender for the claim alone.
func SenderName(from string) string {
	switch {
	case from == "":
		return "(no name)"
	case !inbox.IsName(from):
		return "(invalid name)"
	default:
		return from
	}
}

// Plural gives "1 line" or "2 lines".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
