package mailbox

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// lineCost is the least that a line of text counts for. Hosts limit lines as well as bytes.
const lineCost = 20

// Cost is how much of a page some text takes.
func Cost(text string) int { return max(len(text), lineCost*strings.Count(text, "\n")) }

// FrameCost is what the frame around one message adds.
const FrameCost = 64

// pageCost is no less than the Cost of a line's message, with the frame around it.
func pageCost(line inbox.Line) int {
	size := len(line.Text)
	if !utf8.Valid(line.Text) { // each bad byte is shown as three
		size *= 3
	}
	breaks := bytes.Count(line.Text, []byte(`\n`)) + bytes.Count(line.Text, []byte(`\u000`))
	return max(size, lineCost*breaks) + FrameCost
}

// An Offer is mail that is on its way to the lane's agent. Any process can mark it read.
type Offer struct {
	Basis store.Basis  `json:"basis"`
	From  int64        `json:"from"`
	To    inbox.Cursor `json:"to"`
	// Taken are the lines between those that were unread.
	Taken    store.Spans `json:"taken"`
	Messages int         `json:"messages"`
}

// A Pass goes through a mailbox's unread mail, a page at a time.
type Pass struct {
	Offer
	// Extra, if set, gives what is to be added to an ask's meta.
	Extra   func(*Entry) inbox.Meta
	mailbox *Mailbox
}

// NewPass starts at the first unread message.
func (m *Mailbox) NewPass() *Pass {
	first := m.FirstUnread()
	return &Pass{Basis: m.Basis(), From: first.Offset, To: first, mailbox: m}
}

// Next returns the next page, within a limit on the messages of the whole pass. Its notes say what
// was kept back, and why. More is set if other messages did not fit, or were past the limit.
func (p *Pass) Next(limit, pageSize int) (messages []inbox.Message, notes []string, more bool, err error) {
	var tally Tally
	m, size := p.mailbox, 0
	stop, err := m.file.Scan(p.To, func(line inbox.Line) bool {
		e := m.Entry(line)
		if !e.Delivery.Unread() {
			if !m.Passed(e.Offset) {
				tally.Add(&e)
			}
			return true
		}
		size += pageCost(line)
		if e.Message.Kind == inbox.Ask && p.Extra != nil {
			for _, field := range p.Extra(&e) {
				e.Message.Meta, size = e.Message.Meta.With(field), size+len(field.Key)+len(field.Value.JSON())
			}
		}
		if more = p.Messages == limit || size > pageSize && len(messages) > 0; !more {
			messages, p.Taken, p.Messages = append(messages, e.Message), p.Taken.Append(store.Span{From: e.Offset, To: e.end()}), p.Messages+1
		}
		return !more
	})
	if notes = tally.Notes(); stop.Unfinished {
		notes = append(notes, Unfinished(stop.Cursor).Error())
	}
	p.To = stop.Cursor
	return messages, notes, more, err
}

// ReaderNotes are what a reader must be told, beside its mail.
func (m *Mailbox) ReaderNotes() (notes []string) {
	if m.found.corrupt != nil {
		notes = append(notes, fmt.Sprintf("%v, so reading starts from the top of the inbox", m.found.corrupt))
	}
	if m.HasUntoldLoss() {
		notes = append(notes, ErrLoss.Error())
	}
	return notes
}
