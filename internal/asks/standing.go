package asks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/words"
)

// maxListed bounds each list that a model is shown.
const maxListed = 10

// A Standing is what a lane owes and waits for, and the notices that it has yet to have.
type Standing struct {
	tracker *Tracker
	survey  Survey
	notices []stall
	over    []stall // untold, and no longer true
}

// Standing looks the lane's standing up.
func (v *View) Standing() Standing {
	s, n := Standing{tracker: v.Tracker, survey: v.survey()}, v.notices(v.book().stored.Notices)
	known := n.where(untold)
	n.follow(v.Box.Lane, s.survey) // which drops the stalls that are over
	s.notices = n.where(func(each notice) bool { return untold(each) && slices.Contains(known, each.stall) })
	s.over = slices.DeleteFunc(known, func(each stall) bool { return slices.Contains(s.notices, each) })
	return s
}

// Told records that the agent has had the text.
func (s Standing) Told() {
	if shown := slices.Concat(s.over, s.notices[:min(len(s.notices), maxListed)]); len(shown) > 0 {
		s.tracker.changeNotices(func(n *notices) { n.mark(shown, func(each *notice) { each.Told, each.Rung = true, true }) })
	}
}

// Text returns the lines with which a page of mail ends, each after a newline.
func (s Standing) Text() string {
	var notices, owes, waits []string
	name := s.tracker.Box.Lane
	for _, n := range s.notices {
		notices = append(notices, n.textFor(name))
	}
	for _, d := range s.survey.Owed(name) {
		if d.isOwed() {
			owes = append(owes, fmt.Sprintf("You owe %s an answer: reply_to=%s kind=answer (asked %s ago).", d.From, inbox.ShowID(d.ID), words.Age(d.Since)))
		}
	}
	for _, send := range bySend(s.survey.Awaited(name)) {
		waits = append(waits, describeWait(send))
	}
	var text strings.Builder
	for _, lines := range [][]string{notices, owes, waits} {
		if len(lines) > maxListed {
			lines = append(lines[:maxListed], fmt.Sprintf("And %d more like that.", len(lines)-maxListed))
		}
		for _, line := range lines {
			text.WriteString("\n" + line)
		}
	}
	return text.String()
}

// bySend groups the copies of each send, which share their time.
func bySend(debts []Debt) (sends [][]Debt) {
	places := map[time.Time]int{}
	for _, d := range debts {
		if i, seen := places[d.Since]; seen && d.Labels.Copies > 0 {
			sends[i] = append(sends[i], d)
			continue
		}
		if d.Labels.Copies > 0 {
			places[d.Since] = len(sends)
		}
		sends = append(sends, []Debt{d})
	}
	return sends
}

func describeWait(send []Debt) string {
	holders, count := make([]string, len(send)), ""
	for i, d := range send {
		holders[i] = fmt.Sprintf("%s (%s)", d.Holder, inbox.ShowID(d.ID))
	}
	if asked := send[0].Labels.Copies; asked > 1 {
		count = fmt.Sprintf("%d of %d: ", len(send), asked)
	}
	return fmt.Sprintf("Your ask of %s ago waits for %s%s.", words.Age(send[0].Since), count, strings.Join(holders, ", "))
}

// Summary says whom a holder owes and for how long, as in "arch 3m (stalled: idle), ci 5s".
func Summary(debts []Debt) string {
	const few = 3
	var parts []string
	for _, d := range debts[:min(len(debts), few)] {
		part := d.From + " " + words.Age(d.Since)
		if d.Stalled != "" {
			part += " (stalled: " + string(d.Stalled) + ")"
		}
		parts = append(parts, part)
	}
	if len(debts) > few {
		parts = append(parts, fmt.Sprint("and ", len(debts)-few, " more"))
	}
	return strings.Join(parts, ", ")
}
