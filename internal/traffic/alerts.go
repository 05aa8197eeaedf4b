package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// An Alert is something that needs the person now. It holds no word of any
// message, so it is safe to hand to a notifier.
type Alert struct {
	Lane  inbox.Name `json:"lane"`
	Cause string     `json:"cause"`
	Text  string     `json:"text"` // what is wrong, and what to do
	Since time.Time  `json:"since"`
	// Key is the same for as long as it is the same alert.
	Key string `json:"-"`
	// Ask is the first of the asks that it tells of, if any.
	Ask *asks.Debt `json:"-"`
	// Brief, if set, is Text without the commands for which the board has buttons.
	Brief string `json:"-"`
}

// waiting is the cause of a lane that has asked the person.
const waiting = "waiting"

// urgent are the causes that only the person can mend, in the order in which they are shown.
var urgent = []string{waiting, string(asks.NeedsYou), string(asks.Failed), "deaf"}

// Alerts returns one for each lane and cause: first those that only the person can mend, and then the oldest.
func (o Overview) Alerts() (alerts []Alert) {
	for _, s := range o.Roster {
		if alert, ok := o.alertFor(s); ok {
			alerts = append(alerts, alert)
		}
	}
	alerts = slices.Concat(alerts, o.askAlerts(), o.loopAlerts())
	rank := func(a Alert) uint { return uint(slices.Index(urgent, a.Cause)) } // which puts -1 last
	slices.SortStableFunc(alerts, func(a, b Alert) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Since.Compare(b.Since)) })
	return alerts
}

// askAlerts tell of the asks that wait for the person, and of those that have stalled.
func (o Overview) askAlerts() (alerts []Alert) {
	personIsFar := slices.ContainsFunc(o.Roster, func(s mailbox.Status) bool { return s.Lane == lane.Human && s.Card.Far() != nil })
	groups := map[[2]string][]asks.Debt{}
	for _, d := range o.Survey.Debts {
		key := [2]string{string(d.Holder), string(d.Stalled)}
		if d.Holder == lane.Human && !personIsFar && d.Cause != asks.Blocked && d.Cause != asks.Unheard {
			key = [2]string{d.From, waiting}
		} else if d.Stalled == "" || d.Stalled == asks.NeedsYou || d.Stalled == asks.Failed { // as the lane's own alert says
			continue
		}
		if groups[key] = append(groups[key], d); len(groups[key]) == 1 {
			alerts = append(alerts, Alert{Lane: inbox.Name(key[0]), Cause: key[1], Since: d.Since, Ask: &d})
		}
	}
	for i := range alerts {
		a := &alerts[i]
		debts := groups[[2]string{string(a.Lane), a.Cause}]
		d, id, more := debts[0], "ID", ""
		if inbox.IsName(d.ID) {
			id = sanitize.ShellWord(d.ID)
		}
		if len(debts) > 1 {
			more = fmt.Sprintf(" (the first of %d asks)", len(debts))
		}
		a.Key = fmt.Sprint(a.Lane, a.Cause, debts[len(debts)-1].Key) // so that each new one is news
		a.Brief = fmt.Sprintf("%s waits for %s, which %s%s. %s", d.From, d.Holder, d.Stalled.Explain(), more, Advice(o.Folder, d))
		a.Text = fmt.Sprintf("%s Or wait, or run: sidedoor reassign %s LANE, or sidedoor cancel %[2]s", a.Brief, id)
		if a.Cause == waiting {
			a.Brief = fmt.Sprintf("%s waits for your answer%s.", d.From, more)
			a.Text = fmt.Sprintf("%s Give it with: sidedoor send %s --lane human --reply-to %s TEXT", a.Brief, sanitize.ShellWord(d.From), id)
		}
	}
	return alerts
}

func (o Overview) alertFor(s mailbox.Status) (a Alert, ok bool) {
	p := s.Presence
	a = Alert{Lane: s.Lane, Cause: string(p.Activity), Since: p.Since}
	switch {
	case p.Activity == store.NeedsYou:
		a.Text = fmt.Sprintf("%s needs you. Answer the dialog in its tab.", s.Lane)
	case p.Activity == store.Failed:
		a.Text = fmt.Sprintf("%s was stopped by an API error. Tell it to go on, in its tab.", s.Lane)
	case p.Deaf != "" && s.Unread.Wakes():
		a.Cause, a.Since = "deaf", s.Unread.Oldest
		a.Text = fmt.Sprintf("%s has mail and cannot be woken: %s. Give it a prompt.", s.Lane, p.Deaf)
	case s.Lane == lane.Human && s.Unread.Count > 0 && s.Card.Far() == nil:
		return o.mailAlert(s.Unread)
	default:
		return a, false
	}
	a.Key = fmt.Sprint(a.Lane, a.Cause, a.Since)
	return a, true
}

// Advice says in a sentence how to get a stalled ask going.
func Advice(folder inbox.Folder, d asks.Debt) string {
	box := store.BoxOf(folder, d.Holder)
	card, _ := box.Card()
	switch {
	case d.Stalled == asks.Unheard:
		return fmt.Sprintf("See what keeps it from %s: sidedoor doctor", cmp.Or(d.AnswerTo, d.Asker()))
	case d.Holder == lane.Human:
		return "Answer it."
	case d.Stalled == asks.Offline && card.Far() != nil:
		return "Start it, and its bridge, on its own machine."
	case d.Stalled == asks.Offline:
		return "Start it again with " + project.Restart(box) + "."
	case d.Stalled == asks.Blocked:
		return fmt.Sprintf("Restart it with %s in its allowlist.", d.From)
	case d.Stalled == asks.Braked:
		return "Give it a prompt."
	case d.Stalled == asks.Unread:
		return "Start it, or tell it to check its inbox, unless its name is a typo."
	}
	return "Look at its tab."
}

// mailAlert tells of the person's unread mail, unless all of that is asks, which have alerts of their own.
func (o Overview) mailAlert(unread mailbox.Unread) (a Alert, ok bool) {
	asked := o.Survey.Where(func(d *asks.Debt) bool { return d.Holder == lane.Human && d.Delivery.Unread() })
	if unread.Count <= len(asked) && !unread.More {
		return a, false
	}
	a = Alert{Lane: lane.Human, Cause: string(asks.Unread), Since: unread.Oldest, Brief: fmt.Sprintf("You have %s unread.", unread), Key: "mail"}
	a.Text = a.Brief + " Read with: sidedoor read --lane human"
	// Each new message is news, unless it is an fyi or an ask.
	mailbox.Recent(store.BoxOf(o.Folder, lane.Human), "", func(e mailbox.Entry) bool {
		isNews := e.Delivery != mailbox.Blocked && e.Delivery != mailbox.Skipped && !e.Message.Quiet() && !mailbox.IsAsk(e.Message)
		if isNews {
			a.Key = fmt.Sprint("mail", e.Position)
		}
		return !isNews
	})
	return a, true
}
