package lane

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// A Draft is what a sender gives of a message. Send adds the stamps.
type Draft struct {
	To      []inbox.Name // each gets a copy; see also Everyone
	Text    sanitize.Text
	Meta    inbox.Meta
	ReplyTo string
	Kind    inbox.Kind
	// ID, if set, replaces the random id. It suits a message to one lane.
	ID string
	// Strict stores nothing unless every target is known and admits the sender.
	Strict bool
	// Any asks just one of the targets: a live one that can work, with the fewest debts, idle first.
	Any bool
	// Explicit refuses a message that names an open ask and has no kind, which otherwise is its answer.
	Explicit bool
	// Hops counts the messages that have led to this one with no work between them.
	Hops int
}

// A Receipt tells the sender what became of the copy for one lane. OK means that
// it is on disk, not that anyone has read it.
type Receipt struct {
	OK       bool           `json:"ok"`
	To       inbox.Name     `json:"delivered_to"`
	Inbox    string         `json:"inbox,omitempty"`
	From     inbox.Name     `json:"from_lane,omitempty"`
	ID       string         `json:"id,omitempty"`
	ReplyTo  string         `json:"reply_to,omitempty"` // only if it is not the one that was given
	State    mailbox.State  `json:"state,omitempty"`
	Activity store.Activity `json:"activity,omitempty"`
	Warning  string         `json:"warning,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// Send stores a message in each target's inbox, and closes the ask that it answers or withdraws.
// An error means that nothing was stored; a failure at one inbox is on its receipt.
func (l *Lane) Send(draft Draft) ([]Receipt, error) {
	if draft.Text.IsBlank() {
		return nil, errors.New("text is missing, empty or blank; give the message to send")
	}
	kind, err := inbox.ParseKind(string(draft.Kind))
	if err != nil {
		return nil, err
	}
	draft.Kind = kind
	targets, err := l.resolve(&draft)
	if err != nil {
		return nil, err
	}
	if replyTo := strings.TrimSpace(draft.ReplyTo); replyTo != "" {
		draft.Meta = draft.Meta.With(inbox.StringField(inbox.KeyReplyTo, replyTo))
	}
	send := &asks.Send{Tracker: &l.asks, Targets: targets, Hops: draft.Hops, Explicit: draft.Explicit}
	defer send.Close()
	copies, receipts, err := l.address(draft, send)
	if err != nil {
		return nil, err
	}
	for i, message := range copies {
		r := &receipts[i]
		line, err := message.Encode()
		if err != nil {
			return nil, err
		}
		box := store.Box{Folder: l.Folder, Lane: r.To, Path: r.Inbox}
		if err := box.Append(line); err != nil {
			r.Warning, r.Error = "", fmt.Sprintf("the message to %s was not stored: %v", r.To, err)
			continue
		}
		// The rest comes second so that the target's doorbell does not wait for it.
		r.OK, r.ID = true, message.ID
		send.Stored(r.To, message)
		l.describeTarget(r, l.lookAt(box, send.Answers(r.To)), message)
	}
	return receipts, nil
}

// address makes each target's copy. It refuses now what would otherwise fail
// after some targets had theirs.
func (l *Lane) address(draft Draft, send *asks.Send) (copies []inbox.Message, receipts []Receipt, err error) {
	several := len(send.Targets) > 1
	for _, target := range send.Targets {
		box, message := l.Box().Of(target), inbox.NewMessage(l.Name, target, draft.Text, draft.Meta)
		message.ID, message.Kind = cmp.Or(draft.ID, message.ID), draft.Kind
		if several {
			message.Thread = message.ID
		}
		if len(copies) > 0 {
			message.Thread, message.TS = copies[0].ID, copies[0].TS
		}
		if message.Kind == inbox.Ask && several {
			message.Copies = len(send.Targets)
		}
		r, given := Receipt{To: target, Inbox: box.Path, From: l.Name}, message.ReplyTo()
		if r.Warning, err = send.Label(target, &message); err != nil {
			return nil, nil, err
		}
		if message.ReplyTo() != given {
			r.ReplyTo = message.ReplyTo()
		}
		if several {
			if _, err := message.Encode(); err != nil {
				return nil, nil, err
			}
		}
		if draft.Strict {
			if warning := l.whyNeverRead(l.lookAt(box, send.Answers(target)), message.ReplyTo()); warning != "" {
				return nil, nil, fmt.Errorf("nothing was stored. %s", warning)
			}
		}
		copies, receipts = append(copies, message), append(receipts, r)
	}
	return copies, receipts, nil
}
