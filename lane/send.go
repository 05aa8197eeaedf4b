package lane

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// A Letter is a message on its way to one lane or several.
type Letter struct {
	// Target is a lane's name, or several with commas between. "*" stands for
	// every lane that has a card, but the sender's.
	Target  string
	Text    sanitize.Text
	Meta    inbox.Meta
	ReplyTo string
	// ID, if set, replaces the random id. It suits a letter to one lane.
	ID string
	// Strict stores nothing unless every target is known and admits the sender.
	Strict bool
}

// ToSeveral reports whether the target is written as a list, however many
// lanes that comes to.
func (l Letter) ToSeveral() bool { return strings.ContainsAny(l.Target, ",*") }

// A Receipt tells the sender what became of a letter to one lane. OK means that
// it is on disk, not that anyone has read it.
type Receipt struct {
	OK      bool       `json:"ok"`
	To      inbox.Name `json:"delivered_to"`
	Inbox   string     `json:"inbox"`
	From    inbox.Name `json:"from_lane"`
	ID      string     `json:"id,omitempty"`
	State   State      `json:"state,omitempty"`
	Warning string     `json:"warning,omitempty"`
	Error   string     `json:"error,omitempty"`
}

// Send stores the letter in each target's inbox, and moves no cursor. An error
// means that nothing was stored; a failure at one inbox is on its receipt.
func (l *Lane) Send(letter Letter) ([]Receipt, error) {
	if letter.Text.Size() == 0 {
		return nil, errors.New("text is missing or empty; give the message to send")
	}
	targets, err := l.targets(letter.Target)
	if err != nil {
		return nil, err
	}
	meta := letter.Meta
	if letter.ReplyTo = strings.TrimSpace(letter.ReplyTo); letter.ReplyTo != "" {
		meta = meta.With(inbox.StringField(inbox.KeyReplyTo, letter.ReplyTo))
	}
	replyTo := meta.String(inbox.KeyReplyTo)
	if err := l.precheck(letter, meta, targets); err != nil {
		return nil, err
	}

	receipts := make([]Receipt, len(targets))
	for i, target := range targets {
		box, message := l.Folder.Box(target), inbox.NewMessage(l.Name, target, letter.Text, meta)
		message.ID = cmp.Or(letter.ID, message.ID)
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
		// The outlook comes second so that the target's doorbell does not wait for it.
		var doubt string
		r.State, doubt = l.outlook(target, replyTo)
		if doubt == "" && r.State == Live && awaitsFirstPrompt(box) {
			doubt = fmt.Sprintf("Lane %s is a Codex that cannot be woken yet. The message waits until someone gives it a prompt.", target)
		}
		r.OK, r.ID, r.Warning = true, message.ID, strings.TrimSpace(doubt+" "+unrungKeys(message.Meta))
	}
	return receipts, nil
}

// precheck refuses now what would otherwise fail after some targets had the letter.
func (l *Lane) precheck(letter Letter, meta inbox.Meta, targets []inbox.Name) error {
	for _, target := range targets {
		if len(targets) > 1 {
			if _, err := inbox.NewMessage(l.Name, target, letter.Text, meta).Encode(); err != nil {
				return err
			}
		}
		if letter.Strict {
			if _, doubt := l.outlook(target, meta.String(inbox.KeyReplyTo)); doubt != "" {
				return fmt.Errorf("nothing was stored. %s", doubt)
			}
		}
	}
	return nil
}

// maxTargets bounds the work and the disk that one call can take.
const maxTargets = 1000

func (l *Lane) targets(list string) ([]inbox.Name, error) {
	var names []inbox.Name
	parts := strings.SplitN(list, ",", maxTargets+1)
	if len(parts) > maxTargets {
		return nil, fmt.Errorf("the target lists more than %d lanes; split it, or use *", maxTargets)
	}
	for _, part := range parts {
		switch strings.TrimSpace(part) {
		case "":
		case "*":
			all, err := l.Folder.Lanes()
			if err != nil {
				return nil, err
			}
			all = slices.DeleteFunc(all, func(n inbox.Name) bool { return n == l.Name || !l.Folder.Box(n).HasCard() })
			if len(all) == 0 {
				return nil, fmt.Errorf("* matches nobody: no other lane has run in %s; name the target instead", l.Folder)
			}
			names = appendNew(names, all...)
		default:
			name, err := inbox.ParseName(part)
			if err != nil {
				return nil, fmt.Errorf("target: %w", err)
			}
			names = appendNew(names, name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("target is missing or empty; name the lane to send to")
	}
	return names, nil
}

func appendNew(names []inbox.Name, more ...inbox.Name) []inbox.Name {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
