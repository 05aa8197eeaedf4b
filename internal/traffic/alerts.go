package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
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
	// Ask is the id of the one that has stalled, if any has.
	Ask string `json:"-"`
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
	alerts = slices.Concat(alerts, o.askAlerts(), o.loops())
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
			alerts = append(alerts, Alert{Lane: inbox.Name(key[0]), Cause: key[1], Since: d.Since, Ask: d.ShownID()})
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
		a.Text = fmt.Sprintf("%s waits for %s, which %s%s. %s Or wait, or run: sidedoor reassign %s LANE, or sidedoor cancel %[6]s", d.From, d.Holder, d.Stalled.Explain(), more, o.advice(d), id)
		if a.Cause == waiting {
			a.Text = fmt.Sprintf("%s waits for your answer%s. Give it with: sidedoor send %s --lane human --reply-to %s TEXT", d.From, more, sanitize.ShellWord(d.From), id)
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
		a.Cause, a.Since = string(asks.Unread), s.Unread.Oldest
		a.Text = fmt.Sprintf("You have %s unread. Read with: sidedoor read --lane human", s.Unread)
		a.Key = fmt.Sprint(s.Unread.Newest) // so that each new message is news, unless it is an fyi
		return a, true
	default:
		return a, false
	}
	a.Key = fmt.Sprint(a.Lane, a.Cause, a.Since)
	return a, true
}

func (o Overview) advice(d asks.Debt) string {
	box := store.BoxOf(o.Folder, d.Holder)
	card, _ := box.Card()
	switch {
	case d.Stalled == asks.Unheard:
		return fmt.Sprintf("See what keeps it from %s: sidedoor doctor", cmp.Or(d.AnswerTo, d.Asker()))
	case d.Holder == lane.Human:
		return "Answer it."
	case d.Stalled == asks.Offline && card.Far() != nil:
		return "Start it, and its bridge, on its own machine."
	case d.Stalled == asks.Offline:
		return "Start it again with " + box.Restart() + "."
	case d.Stalled == asks.Blocked:
		return fmt.Sprintf("Restart it with %s in its allowlist.", d.From)
	case d.Stalled == asks.Braked:
		return "Give it a prompt."
	case d.Stalled == asks.Unread:
		return "Start it, or tell it to check its inbox. If the name is a typo, see: sidedoor doctor"
	}
	return "Look at its tab."
}

const (
	// A braked message is looked for among so many of a lane's last lines, and for so long.
	loopLines = 50
	loopTime  = 24 * time.Hour
)

// loops gives one alert for each set of lanes whose last words to each other were braked.
func (o Overview) loops() (alerts []Alert) {
	var rings [][]inbox.Name
	for _, s := range o.Roster {
		for from, sent := range brakedSenders(store.BoxOf(o.Folder, s.Lane)) {
			ring := []inbox.Name{from, s.Lane}
			for i, ring0 := range slices.Backward(rings) {
				if slices.Contains(ring0, from) || slices.Contains(ring0, s.Lane) {
					ring = append(ring, ring0...)
					if alerts[i].Since.Before(sent) {
						sent = alerts[i].Since
					}
					rings, alerts = slices.Delete(rings, i, i+1), slices.Delete(alerts, i, i+1)
				}
			}
			slices.Sort(ring)
			rings, alerts = append(rings, slices.Compact(ring)), append(alerts, Alert{Cause: "loop", Since: sent})
		}
	}
	for i, ring := range rings {
		names := strings.Trim(strings.ReplaceAll(fmt.Sprint(ring), " ", ", "), "[]")
		alerts[i].Lane, alerts[i].Key = ring[0], fmt.Sprint("loop", alerts[i].Since)
		alerts[i].Text = fmt.Sprintf("%s only talked to each other, and were braked. Give one of them a prompt.", names)
	}
	return alerts
}

// brakedSenders returns those whose latest mail to a lane was braked, and since when.
func brakedSenders(box store.Box) map[inbox.Name]time.Time {
	braked, settled := map[inbox.Name]time.Time{}, map[string]bool{}
	m, err := mailbox.Open(box)
	if err != nil {
		return nil
	}
	defer m.Close()
	lines := 0
	_, _ = m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
		e := m.Entry(line)
		if sent := e.Message.Time(); e.Message.Braked != "" && !settled[e.From] && inbox.IsName(e.From) && time.Since(sent) < loopTime {
			braked[inbox.Name(e.From)] = sent
		} else {
			settled[e.From] = true
		}
		lines++
		return lines < loopLines && e.From != string(lane.Human) // who has seen to it
	})
	return braked
}
