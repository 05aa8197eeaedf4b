package server

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/frame"
	"sidedoor/internal/mailbox"
	"sidedoor/lane"
)

// partsPause is how long a reader may take between two parts. After that it may
// be another conversation, so the message begins again.
const partsPause = 5 * time.Minute

// errMoreParts keeps a message unread until its last part is out.
var errMoreParts = errors.New("the message has more parts")

// parts is how far one conversation has got with a message that is too long for
// a tool's result. The zero value has none in hand.
type parts struct {
	mu    sync.Mutex
	of    string // tells the message from any other
	last  int    // the argument of the calls that get it
	mark  string
	texts []string
	given int
	at    time.Time
}

// next returns a page's text or, if that is over size, its next part. Last is the call's argument.
func (p *parts) next(page lane.Page, size, last int) (text string, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(page.Messages) != 1 { // a page of several always fits
		p.texts = nil
		return frame.Page(page, inbox.NewID(), last > 0), false
	}
	if !p.goesOn(last) || p.of != identity(page.Messages[0]) {
		p.mark, p.texts, p.given = inbox.NewID(), nil, 0
		text := frame.Page(page, p.mark, last > 0)
		if mailbox.Cost(text) <= size {
			return text, false
		}
		p.of, p.last, p.texts = identity(page.Messages[0]), last, frame.Split(text, size)
	}
	return p.give()
}

// middle returns the next part unless that is the last. Only the first and the last need the inbox.
func (p *parts) middle(last int) (text string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.goesOn(last) || p.given+1 == len(p.texts) {
		return "", false
	}
	return p.give()
}

func (p *parts) goesOn(last int) bool {
	return p.texts != nil && p.last == last && time.Since(p.at) <= partsPause
}

func (p *parts) give() (text string, more bool) {
	p.given, p.at = p.given+1, time.Now()
	place := fmt.Sprintf("[%s] part %d of %d", p.mark, p.given, len(p.texts))
	text = place + "\n" + p.texts[p.given-1]
	if p.given == len(p.texts) {
		p.texts = nil
		return text, false
	}
	return text + "\n" + place + " ends. Read the rest before you act: call check_inbox again.", true
}

// startOver is for a part that did not arrive.
func (p *parts) startOver() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.texts = nil
	return nil
}

func identity(m inbox.Message) string {
	meta, _ := m.Meta.MarshalJSON()
	return inbox.DerivedID(fmt.Sprint(m.ID, m.Time(), string(meta), m.Content.String()))
}

// withinSize drops whole lines from the end of text until it fits.
func withinSize(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:max(0, strings.LastIndex(text[:size], "\n"))]
}
