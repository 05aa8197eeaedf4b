package lane

import (
	"fmt"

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
// It stops at a line that gate blocks but owed, if that is not nil, admits.
func nextPage(file *inbox.File, gate, owed allowlist.Gate, from inbox.Cursor) (Mail, inbox.Cursor, error) {
	var mail Mail
	var passed passedOver
	size := 0
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		if owed != nil && !admits(gate, line) && admits(owed, line) {
			mail.Notes = []string{"the next message is left for the lane's live session, since this reader's own " + EnvAllow + " would block it"}
			return false
		}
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
	mail.Notes = append(passed.notes(), mail.Notes...)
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
