package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/traffic"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A form is what the person has filled in.
type form struct {
	About ref    `json:"about"` // empty for a new message
	To    string `json:"to"`
	Kind  string `json:"kind"`
	Text  string `json:"text"`
	// Token stays the same until the page has seen the form go through.
	Token string `json:"token"`
	// Everywhere is set to withdraw each copy of an ask that went to several lanes.
	Everywhere bool `json:"everywhere"`
}

// key is the same for each try to send the same words. Other words are another message.
func (f form) key() string { return fmt.Sprintf("%q", []string{f.Token, f.About.At, f.Kind, f.Text}) }

func (b *Board) send(ctx context.Context, f form) ([]lane.Receipt, error) {
	targets, targetErr := lane.ParseTargets(f.To)
	kind, kindErr := inbox.ParseKind(f.Kind)
	if err := cmp.Or(targetErr, kindErr); err != nil {
		return nil, err
	}
	draft := lane.Draft{To: targets, Text: sanitize.NewText(f.Text), Kind: kind, Strict: true, Explicit: true}
	for _, to := range targets {
		if to != lane.Everyone && !b.human.Box().Of(to).Known() && traffic.HasSent(store.RecentList(b.human.Folder), to) {
			draft.Known = append(draft.Known, to)
		}
	}
	var err error
	switch {
	case f.Token == "" || kind == inbox.Cancel:
		err = errors.New("this is not what the board's page sends; load the page again")
	case kind == inbox.Answer || kind == inbox.Decline:
		err = b.aimAnswer(f, &draft)
	case f.About.ID != "":
		err = b.aimReply(ctx, f.About, &draft)
	}
	if err != nil {
		return nil, err
	}
	return b.human.SendOnce(f.key(), draft)
}

// aimAnswer sees that an answer closes the ask that its form names, and no other.
func (b *Board) aimAnswer(f form, draft *lane.Draft) error {
	if len(draft.To) == 1 && b.human.HasSent(f.key(), draft.To[0]) {
		return nil // the ask is closed, by this very answer
	}
	d, err := openAsk(asks.Look(b.human.Folder, 0), f.About, sameAsker)
	if err == nil && (d.Holder != lane.Human || !slices.Equal(draft.To, []inbox.Name{d.Asker()})) {
		err = fmt.Errorf("only %s can answer that ask, and only to %s; send a plain message instead", d.Holder, d.From)
	}
	draft.ReplyTo = d.ID
	return err
}

// aimReply puts a message in the thread of another, and sees that it closes nothing.
func (b *Board) aimReply(ctx context.Context, about ref, draft *lane.Draft) error {
	draft.Thread, draft.ReplyTo = about.ID, about.ID
	if row, ok := b.find(ctx, about); ok {
		draft.Thread = cmp.Or(row.Message.Thread, about.ID)
	}
	owed, err := asks.HoldingOf(b.human.Box())
	if draft.Kind == inbox.Plain && slices.ContainsFunc(owed.Debts, func(d asks.Debt) bool { return d.ID == about.ID }) {
		draft.ReplyTo = "" // which would make it the answer
	}
	return err
}

func (b *Board) withdraw(_ context.Context, f form) (receipts []lane.Receipt, err error) {
	survey := asks.Look(b.human.Folder, 0)
	d, err := openAsk(survey, f.About, anyAsker)
	if err != nil {
		return nil, err
	}
	debts := []asks.Debt{d}
	if f.Everywhere && d.Labels.Copies > 0 {
		debts = copiesOf(d, survey)
	}
	for _, d := range debts {
		receipt, err := b.human.CancelDebt(d, strings.TrimSpace(f.Text))
		if err != nil {
			receipt.Error = err.Error()
		} else if c, _ := asks.ClosingOf(b.human.Box().Of(d.Holder), d.Asker(), d.ID); c.Ask == d.Key && c.Outcome != string(mailbox.Withdrawn) {
			receipt = lane.Receipt{Error: fmt.Sprintf("%s has %s it meanwhile.", d.Holder, c.Outcome)}
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func (b *Board) reassign(_ context.Context, f form) ([]lane.Receipt, error) {
	to, nameErr := inbox.ParseName(f.To)
	d, err := openAsk(asks.Look(b.human.Folder, 0), f.About, anyAsker)
	if err := cmp.Or(err, nameErr); err != nil {
		return nil, err
	}
	receipt, err := b.human.ReassignDebt(d, to)
	return []lane.Receipt{receipt}, err
}

// A rival reports whether what is sent about one ask could close another with the same id and holder instead.
type rival func(ask, other *asks.Debt) bool

// sameAsker is for an answer, which closes the oldest ask of the lane that it goes to.
func sameAsker(ask, other *asks.Debt) bool { return other.From == ask.From && anyAsker(ask, other) }

// anyAsker is for a cancel, which closes the person's own ask, or else the oldest.
func anyAsker(ask, other *asks.Debt) bool {
	if isOwn := other.Asker() == lane.Human; isOwn != (ask.Asker() == lane.Human) {
		return isOwn
	}
	return cmp.Or(cmp.Compare(other.Edition, ask.Edition), cmp.Compare(other.Offset, ask.Offset)) < 0
}

// openAsk returns the open ask that a ref names, if it can be acted on alone.
func openAsk(survey asks.Survey, want ref, comesFirst rival) (asks.Debt, error) {
	found := survey.Where(func(d *asks.Debt) bool { return refToAsk(d) == want })
	if found == nil {
		return asks.Debt{}, errors.New("that ask is no longer open, so nothing was done; its thread shows how it has ended")
	}
	ask := found[0]
	for _, other := range survey.Owed(ask.Holder) {
		if other.ID == ask.ID && comesFirst(&ask, &other) {
			return ask, fmt.Errorf("nothing was done: another ask to %s, from %s, has the same id and would close instead; close that one first", ask.Holder, other.From)
		}
	}
	return ask, nil
}

// markRead marks the messages that the page names, and returns how many of them were unread.
func (b *Board) markRead(ctx context.Context, shown []ref) (int, error) {
	var lines []mailbox.Ref
	err := b.search(ctx, unreadMail(math.MaxInt32), func(r traffic.Row) {
		if slices.Contains(shown, refToRow(r)) {
			lines = append(lines, r.Ref)
		}
	})
	if err != nil {
		return 0, err
	}
	return len(lines), b.human.MarkRead(ctx, lines)
}
