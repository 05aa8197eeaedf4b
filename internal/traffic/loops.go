package traffic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

const (
	// A braked message is looked for among so many of a lane's last lines, and for so long.
	loopLines = 50
	loopTime  = 24 * time.Hour
)

// A loop is some lanes whose last words to each other were braked.
type loop struct {
	lanes []string
	since time.Time
}

func (o Overview) loopAlerts() (alerts []Alert) {
	var loops []loop
	for _, s := range o.Roster {
		for from, sent := range brakedSenders(store.BoxOf(o.Folder, s.Lane)) {
			loops = join(loops, loop{[]string{from, string(s.Lane)}, sent})
		}
	}
	for _, l := range loops {
		text := strings.Join(l.lanes, ", ") + " only talked to each other, and were braked. Give one of them a prompt."
		alerts = append(alerts, Alert{Lane: inbox.Name(l.lanes[0]), Cause: "loop", Text: text, Since: l.since, Key: fmt.Sprint("loop", l.since)})
	}
	return alerts
}

// join adds a loop, which takes in those that share a lane with it.
func join(loops []loop, next loop) (apart []loop) {
	for _, l := range loops {
		if slices.ContainsFunc(next.lanes, func(name string) bool { return slices.Contains(l.lanes, name) }) {
			next = loop{slices.Concat(next.lanes, l.lanes), slices.MinFunc([]time.Time{next.since, l.since}, time.Time.Compare)}
		} else {
			apart = append(apart, l)
		}
	}
	slices.Sort(next.lanes)
	return append(apart, loop{slices.Compact(next.lanes), next.since})
}

// brakedSenders returns those whose latest mail to a lane was braked, and since when.
func brakedSenders(box store.Box) map[string]time.Time {
	braked, settled, lines := map[string]time.Time{}, map[string]bool{}, 0
	mailbox.Recent(box, "", func(e mailbox.Entry) bool {
		if sent := e.Message.Time(); e.Message.Braked != "" && !settled[e.From] && inbox.IsName(e.From) && time.Since(sent) < loopTime {
			braked[e.From] = sent
		} else {
			settled[e.From] = true
		}
		lines++
		return lines < loopLines && e.From != string(lane.Human) // who has seen to it
	})
	return braked
}
