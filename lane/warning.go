package lane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
	"sidedoor/sanitize"
)

// A target is how a lane stands for those who send to it.
type target struct {
	box      store.Box
	card     *store.Card
	err      error // of loading the card
	state    mailbox.State
	presence store.Presence
}

// lookAt takes whether the lane is known to wait for the message.
func (l *Lane) lookAt(box store.Box, waits bool) *target {
	t := &target{box: box}
	t.card, t.err = l.lastCard.Of(box)
	if t.state, t.presence = mailbox.StateOf(box, t.card); waits && t.card == nil && t.state == mailbox.Unknown {
		t.state = mailbox.Offline
	}
	return t
}

// describeTarget adds to a receipt how its target stands.
func (l *Lane) describeTarget(r *Receipt, t *target, message inbox.Message) {
	warning := l.whyNeverRead(t, message.ReplyTo())
	if warning == "" && message.Kind == inbox.Ask {
		warning = l.whyNeverAnswered(t)
	}
	if remote := t.card.Far(); warning == "" && remote != nil {
		warning = whyLateAcross(t.box, remote)
	}
	if warning == "" && !message.Quiet() {
		warning = l.whyLate(t.box, t.presence)
	}
	r.State, r.Activity = t.state, t.presence.Activity
	r.Warning = strings.Join(slices.DeleteFunc([]string{warning, r.Warning, metaWarning(message.Meta)}, func(s string) bool { return s == "" }), " ")
}

// whyNeverAnswered returns any reason why a target's answer cannot come to this lane.
func (l *Lane) whyNeverAnswered(t *target) string {
	name, own, allow := t.box.Lane, l.card.Load(), l.Allow
	if own == nil {
		own, _ = l.Box().Card() // a reader is told of a bad one
	}
	if own != nil {
		allow = own.Allow
	}
	switch {
	case !allow.Admits(string(name)):
		return fmt.Sprintf("Your own allowlist blocks %s, so you will not see its answer. This lane must be restarted with %[1]s in --allow or %s.", name, EnvAllow)
	case !t.card.Far().Answers(l.Name):
		return fmt.Sprintf("No answer from %s can come back to %s. Add %[2]s to --lanes of the bridge here, and to --remote of the one there.", name, l.Name)
	}
	return ""
}

// whyLateAcross returns any reason why a bridge holds a message up.
func whyLateAcross(box store.Box, remote *store.Remote) string {
	switch {
	case !box.Live():
		return fmt.Sprintf("Lane %s lives on another machine, and no bridge runs here. The message waits until one does.", box.Lane)
	case remote.Trouble != "":
		return fmt.Sprintf("The bridge to %s is held up: %s; %s. The message waits.", box.Lane, remote.Trouble, remote.Fix)
	}
	return ""
}

// whyLate returns any reason why a target will not get to a message soon.
func (l *Lane) whyLate(box store.Box, presence store.Presence) string {
	switch {
	case box.Lane == l.Name:
		return fmt.Sprintf("You are lane %s, so this went to yourself.", l.Name)
	case presence.Deaf != "":
		return fmt.Sprintf("Lane %s cannot be woken: %s. The message waits until someone gives it a prompt.", box.Lane, presence.Deaf)
	case presence.Activity == store.NeedsYou:
		return fmt.Sprintf("Lane %s has waited %s for the person to answer a dialog. The message waits until they do.", box.Lane, words.Age(presence.Since))
	case presence.Activity == store.Failed:
		return fmt.Sprintf("The last turn of lane %s failed with an API error, %s ago.", box.Lane, words.Age(presence.Since))
	}
	if oldest := l.oldest.of(box); !oldest.IsZero() && time.Since(oldest) > mailbox.LongUnread {
		return fmt.Sprintf("Lane %s has left mail unread for %s.", box.Lane, words.Age(oldest))
	}
	return ""
}

// oldestMail remembers, for a moment, when each target's first unread message
// was sent. Looking that up costs more than the rest of a send.
type oldestMail struct {
	mu     sync.Mutex
	sent   map[inbox.Name]time.Time
	looked time.Time
}

func (o *oldestMail) of(box store.Box) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.looked) > 100*time.Millisecond {
		o.sent, o.looked = map[inbox.Name]time.Time{}, time.Now()
	}
	sent, known := o.sent[box.Lane]
	if !known || time.Since(sent) > mailbox.LongUnread && !sent.IsZero() { // no warning rests on memory
		sent = firstUnreadTime(box)
		o.sent[box.Lane] = sent
	}
	return sent
}

// firstUnreadTime gives up behind a flood of lines that are blocked or quiet.
func firstUnreadTime(box store.Box) (sent time.Time) {
	m, err := mailbox.Open(box)
	if err != nil {
		return sent
	}
	defer m.Close()
	if remote := m.Card.Far(); remote != nil && remote.Unread > remote.Quiet {
		return remote.Oldest
	}
	lines := 0
	_, _ = m.Scan(m.FirstUnread(), func(e mailbox.Entry) bool {
		lines++
		if e.Wakes() {
			sent = e.Message.Time()
		}
		return sent.IsZero() && lines < 100
	})
	return sent
}

// whyNeverRead returns any reason why a target will never read a message from this lane.
// It may find that the target is known after all.
func (l *Lane) whyNeverRead(t *target, replyTo string) string {
	name, remote := t.box.Lane, t.card.Far()
	switch {
	case t.err != nil:
		return fmt.Sprintf("Cannot tell whether %s admits this sender: %v.", name, t.err)
	case t.card != nil && !t.card.Allow.Admits(string(l.Name)):
		return fmt.Sprintf("The allowlist of %s blocks %s, so it will not see this message. That lane must be restarted with %[2]s in --allow or %s.", name, l.Name, EnvAllow)
	case remote != nil && slices.Contains(remote.Refused, string(l.Name)):
		return fmt.Sprintf("This machine may not send as %s, so the bridge will not carry this message to %s.", l.Name, name)
	case t.card == nil && mailbox.CrossedBridge(l.Box(), name, replyTo):
		return fmt.Sprintf("Lane %s wrote from another machine, and no bridge carries its mail there, so it will not see this message. "+
			"Add %[1]s to --remote of the bridge here, and to --lanes of the one there.", name)
	case t.state != mailbox.Unknown:
		return ""
	case remote != nil:
		return fmt.Sprintf("No machine has yet claimed lane %s over the bridge. The message waits until one does.", name)
	case replyTo != "" && hasMailFrom(l.Box(), name):
		t.state = mailbox.Offline // whoever wrote to us exists, even if it keeps no files
		return ""
	}
	warning := fmt.Sprintf("No session or reader has ever been seen on lane %s in %s.", name, l.Folder)
	if guess := cmp.Or(l.authorOf(replyTo), Nearest(l.Folder, name)); guess != "" {
		return warning + fmt.Sprintf(" Did you mean %s?", guess)
	}
	return warning + " Check the name with 'sidedoor lanes', or start that lane."
}

// authorOf returns who has lately sent this lane the message with an id, if anyone has.
func (l *Lane) authorOf(id string) (author inbox.Name) {
	if id != "" {
		mailbox.Recent(l.Box(), id, func(e mailbox.Entry) bool {
			if e.Message.ID == id && inbox.IsName(e.From) {
				author = inbox.Name(e.From)
			}
			return author == ""
		})
	}
	return author
}

// metaWarning warns of the meta keys that the doorbell leaves out.
func metaWarning(meta inbox.Meta) string {
	var keys []string
	for _, field := range meta {
		if sanitize.Rings(field.Key, field.Value) {
			continue
		}
		if len(keys) == 10 {
			keys = append(keys, "and more")
			break
		}
		keys = append(keys, fmt.Sprintf("%.80q", field.Key))
	}
	if keys == nil {
		return ""
	}
	return "These meta keys are stored but will not appear in the doorbell: " + strings.Join(keys, ", ") +
		". Use keys of letters, digits and _ (not source, doorbell or message_id) with values other than null."
}
