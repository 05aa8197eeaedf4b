package asks

import (
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
)

// FromPerson stands for the hops of mail in which the person has spoken. That is as good as work.
const FromPerson = -1

// HopsOf returns the highest hops among some mail, or FromPerson.
// A braked message counts only while its loop may still be going: not once it
// has lain for a while, nor when it only comes along with other mail.
func HopsOf(messages []inbox.Message) (highest int) {
	alone := !slices.ContainsFunc(messages, func(m inbox.Message) bool { return !m.Quiet() })
	for _, m := range messages {
		if m.From() == string(mailbox.Human) {
			return FromPerson
		}
		if m.Braked == "" || alone && time.Since(m.Time()) < 30*time.Second {
			highest = max(highest, m.Hops)
		}
	}
	return highest
}

// brake makes a message quiet if it has too many hops. The person can always be told.
func brake(m *inbox.Message, to inbox.Name, limit int) (warning string) {
	if limit == 0 || m.Hops <= limit || to == mailbox.Human || m.Kind == inbox.FYI || m.Kind == inbox.Cancel {
		return ""
	}
	if m.Braked = string(inbox.Ask); m.Kind != inbox.Ask {
		m.Kind, m.Braked = inbox.FYI, "plain"
	}
	return fmt.Sprintf("Stop: %d messages have passed with no work between them, so this one was stored but wakes nobody. "+
		"Send no more; do the work, or tell the person.", m.Hops)
}
