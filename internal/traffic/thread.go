package traffic

import (
	"bytes"
	"context"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A thread is the ids of the messages that reply to each other, or were sent together.
type thread map[string]bool

func (t thread) mayHold(text []byte) bool {
	if len(t) <= 8 && !t.anyIn(text) {
		return false
	}
	has := func(id []byte) bool { return t[string(id)] }
	return anyValue(text, `"id`, has) || anyValue(text, inbox.KeyReplyTo, has) || anyValue(text, `"thread`, has)
}

// anyIn is quicker for a few ids. It takes for granted one that may be spelled with escapes.
func (t thread) anyIn(text []byte) bool {
	for id := range t {
		if bytes.Contains(text, []byte(id)) || strings.ContainsFunc(id, mayBeEscaped) {
			return true
		}
	}
	return false
}

// holds reports whether an entry belongs, and if so takes in the ids that it names.
func (t thread) holds(e mailbox.Entry) bool {
	ids := []string{e.ID, e.Message.ReplyTo(), e.Message.Thread}
	if !t[ids[0]] && !t[ids[1]] && !t[ids[2]] {
		return false
	}
	for _, id := range ids {
		if id != "" {
			t[id] = true
		}
	}
	return true
}

// findThread goes through all mail until it finds no more. Scripts' lines, and
// those of format 1, name only the message that they reply to.
func findThread(ctx context.Context, listing store.Listing, id string) thread {
	t := thread{id: true}
	for known := 0; known < len(t) && ctx.Err() == nil; {
		known = len(t)
		for m, line := range allLines(listing) {
			if line.EscapesLetters() || t.mayHold(line.Text) {
				t.holds(m.Entry(line))
			}
		}
	}
	return t
}
