package agent

import (
	"errors"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/frame"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// maxCarried is the most that a wake-up carries. Hosts cut longer text, or make it a file.
const maxCarried = 8 << 10

// markLength gives 40 bits. A mark stays in every later request, and is made only once the mail is written.
const markLength = 8

const fromPerson = asks.FromPerson

const goOn = Prefix + "an API error stopped your last turn. Go on with that work; check_inbox lists any answers that you owe."

// A Parcel is a page of mail, framed for a wake-up to carry.
type Parcel struct {
	Offer mailbox.Offer `json:"offer"`
	Hops  int           `json:"-"`
	Text  string        `json:"-"`
	// Senders are safe to show. FromPeers is set if all are lanes: anyone may have written the rest.
	Senders   []string `json:"-"`
	FromPeers bool     `json:"-"`
}

// Unread returns what a lane should be woken for: its unread mail, unless all of
// that is quiet, and the notices of its stalled asks.
func Unread(l *lane.Lane) (mailbox.Unread, error) {
	unread, err := l.Unread()
	if !unread.Wakes() {
		unread = mailbox.Unread{}
	}
	notices, serial := l.Untold()
	unread.Count, unread.Newest.Notices = unread.Count+notices, serial
	return unread, err
}

func waiting(l *lane.Lane, s State) (w Waiting, err error) {
	w.Unread, err = Unread(l)
	if w.RetryAfter = l.StallAfter; s.Own() == store.Failed {
		holding, _ := asks.HoldingOf(l.Box()) // the asker is told of the stall in any case
		w.Owes = len(holding.Debts) > 0
	}
	return w, err
}

// compose finds the words for what Step has decided to say. Only a Parcel holds any of a peer's.
func compose(l *lane.Lane, say Say, r Route, w Waiting) Words {
	words := Words{Mark: inbox.NewID()[:markLength]}
	switch say {
	case Nothing:
	case Debts:
		words.Text = l.Remind()
	case GoOn:
		words.Text = goOn
	case News:
		words.Text = w.Notice()
		if r.Carries != nil {
			if mail := pack(l, words.Mark); mail != nil && r.Carries(mail) {
				words.Text, words.Mail = mail.Text, mail
			}
		}
	}
	return words
}

// pack returns the unread mail, or nil if it must be announced instead.
func pack(l *lane.Lane, mark string) *Parcel {
	page, offer, err := l.Offer()
	if notices, _ := l.Untold(); err != nil || len(page.Messages) == 0 || notices > 0 {
		return nil
	}
	p := &Parcel{Offer: offer, Hops: asks.HopsOf(page.Messages), Text: frame.Page(page, mark, false) + page.Standing, FromPeers: true}
	if len(p.Text) > maxCarried {
		return nil
	}
	for _, message := range page.Messages {
		p.FromPeers = p.FromPeers && inbox.IsName(message.From()) && message.From() != string(mailbox.Webhook)
		if sender := inbox.Sender(message.From()); !slices.Contains(p.Senders, sender) {
			p.Senders = append(p.Senders, sender)
		}
	}
	return p
}

// act does all of an action but the talking.
func act(l *lane.Lane, s State, do Action) (err error) {
	if do.Accept != nil {
		_, err = l.Accept(do.Accept.Offer)
	}
	if do.Redeliver {
		l.Redeliver()
	}
	if do.Remember {
		err = errors.Join(err, l.Box().Remember(store.Conversation{Host: s.Host, ID: s.Conversation, Transcript: s.Transcript}))
	}
	if do.Ready {
		_ = l.Box().EndStart() // a lane that is live does not look at that lock
	}
	return err
}
