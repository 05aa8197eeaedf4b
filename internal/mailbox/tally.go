package mailbox

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/words"
)

// A Tally counts the lines that were kept from a lane, in bounded memory.
type Tally struct {
	Faults           []error // of the first few that were skipped
	blocked, skipped int
	senders          []string // the first few that were blocked
}

const few = 5

// Add counts an entry if it was blocked or skipped.
func (t *Tally) Add(e *Entry) {
	switch e.Delivery {
	case Skipped:
		t.skipped++
		if t.skipped <= few {
			t.Faults = append(t.Faults, inbox.Line{Offset: e.Offset, Fault: e.Why}.Skipped())
		}
	case Blocked:
		t.blocked++
		sender := inbox.Sender(e.From)
		if e.Message.Raw {
			sender = "(no name, as it is not a valid JSON object)"
		}
		if len(t.senders) <= few && !slices.Contains(t.senders, sender) {
			t.senders = append(t.senders, sender)
		}
	}
}

// Notes say what was kept back, and why. They hold no word of any message.
func (t *Tally) Notes() (notes []string) {
	for _, fault := range t.Faults {
		notes = append(notes, fault.Error())
	}
	if t.skipped > few {
		notes = append(notes, words.Plural(t.skipped-few, "more line")+" skipped")
	}
	if t.blocked > 0 {
		notes = append(notes, t.Blocked())
	}
	return notes
}

// Skipped says how many lines were skipped.
func (t *Tally) Skipped() int { return t.skipped }

// Blocked says how many lines the allowlist blocked, and whose, or is "".
func (t *Tally) Blocked() string {
	if t.blocked == 0 {
		return ""
	}
	senders := strings.Join(t.senders[:min(few, len(t.senders))], ", ")
	if len(t.senders) > few {
		senders += " and others"
	}
	return fmt.Sprintf("the allowlist blocked %s, from %s", words.Plural(t.blocked, "line"), senders)
}

// Unfinished is the problem of a line that has no newline yet.
func Unfinished(at inbox.Cursor) error {
	return problem.New(`end each line with \n`, "the line at byte %d has no newline yet, so it waits", at.Offset)
}
