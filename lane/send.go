package lane

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// A Draft is what a sender gives of a message. Send adds the stamps.
type Draft struct {
	To      []inbox.Name // each gets a copy; see also Everyone
	Text    sanitize.Text
	Meta    inbox.Meta
	ReplyTo string
	// ID, if set, replaces the random id. It suits a message to one lane.
	ID string
	// Strict stores nothing unless every target is known and admits the sender.
	Strict bool
}

// A Receipt tells the sender what became of the copy for one lane. OK means that
// it is on disk, not that anyone has read it.
type Receipt struct {
	OK       bool           `json:"ok"`
	To       inbox.Name     `json:"delivered_to"`
	Inbox    string         `json:"inbox"`
	From     inbox.Name     `json:"from_lane"`
	ID       string         `json:"id,omitempty"`
	State    State          `json:"state,omitempty"`
	Activity inbox.Activity `json:"activity,omitempty"`
	Warning  string         `json:"warning,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// Send stores a message in each target's inbox, and marks nothing read. An error
// means that nothing was stored; a failure at one inbox is on its receipt.
func (l *Lane) Send(draft Draft) ([]Receipt, error) {
	if draft.Text.Size() == 0 {
		return nil, errors.New("text is missing or empty; give the message to send")
	}
	targets, err := l.resolve(draft.To)
	if err != nil {
		return nil, err
	}
	if replyTo := strings.TrimSpace(draft.ReplyTo); replyTo != "" {
		draft.Meta = draft.Meta.With(inbox.StringField(inbox.KeyReplyTo, replyTo))
	}
	draft.ReplyTo = draft.Meta.String(inbox.KeyReplyTo)
	if err := l.precheck(draft, targets); err != nil {
		return nil, err
	}

	receipts := make([]Receipt, len(targets))
	for i, target := range targets {
		box, message := l.Folder.Box(target), inbox.NewMessage(l.Name, target, draft.Text, draft.Meta)
		message.ID = cmp.Or(draft.ID, message.ID)
		line, err := message.Encode()
		if err != nil {
			return nil, err
		}
		r := &receipts[i]
		*r = Receipt{To: target, Inbox: box.Path, From: l.Name}
		if err := box.Append(line); err != nil {
			r.Error = fmt.Sprintf("the message to %s was not stored: %v", target, err)
			continue
		}
		// The warning comes second so that the target's doorbell does not wait for it.
		l.describeTarget(r, draft.ReplyTo)
		r.OK, r.ID, r.Warning = true, message.ID, strings.TrimSpace(r.Warning+" "+metaWarning(message.Meta))
	}
	return receipts, nil
}

// precheck refuses now what would otherwise fail after some targets had their copy.
func (l *Lane) precheck(draft Draft, targets []inbox.Name) error {
	for _, target := range targets {
		if len(targets) > 1 {
			if _, err := inbox.NewMessage(l.Name, target, draft.Text, draft.Meta).Encode(); err != nil {
				return err
			}
		}
		if draft.Strict {
			box := l.Folder.Box(target)
			card, err := box.Card()
			if _, warning := l.whyNeverRead(box, card, err, draft.ReplyTo); warning != "" {
				return fmt.Errorf("nothing was stored. %s", warning)
			}
		}
	}
	return nil
}
