package mailbox

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// Recall adds to outcomes, which are in the inbox's order, what only the record
// knows: when each line was dealt with, how an ask ended, and which ones a bridge
// refused. A line that was carried gets the state that it has on the lane's own machine.
func (m *Mailbox) Recall(outcomes []Outcome) error {
	if len(outcomes) == 0 {
		return nil
	}
	for i, o := range outcomes {
		if o.Delivery.Unread() {
			outcomes[i] = o.in(m.across(o.Delivery, o.Offset, o.From))
		}
	}
	refusals, closings := map[int]error{}, map[int]*store.Event{}
	apply := func(event store.Event) {
		i, _ := slices.BinarySearchFunc(outcomes, event.From, func(o Outcome, offset int64) int { return cmp.Compare(o.Offset, offset) })
		for ; i < len(outcomes) && outcomes[i].Offset < event.To; i++ {
			switch o := &outcomes[i]; {
			case event.What == store.WasClosed:
				closings[i] = cmp.Or(closings[i], &event)
			case o.Delivery.Unread():
			case event.What == store.WasRefused:
				if event.Allow.Admits(inbox.Sender(o.From)) && (o.Delivery == Forwarded || o.Delivery == Skipped && o.Why == nil) {
					refusals[i] = errors.New(event.Why)
				}
			case event.What == store.WasForwarded && o.Delivery != Read: // again, if a crash came between
				o.Since = event.At
				delete(refusals, i)
			case event.What == store.WasPutBack:
				if event.Undoes.IsZero() || o.Since.Equal(event.Undoes) {
					o.Since = time.Time{}
				}
			case o.Since.IsZero() && (o.Delivery != Read || event.Allow.Admits(o.From)):
				o.Since = event.At
			}
		}
	}
	events, err := m.Box.Record().From(m.read.Edition, outcomes[0].Offset)
	for _, event := range slices.Concat(m.found.events, events) {
		apply(event)
	}
	for i, o := range outcomes {
		if why := refusals[i]; why != nil {
			outcomes[i].Delivery, outcomes[i].Why = Skipped, why
		} else if closing := closings[i]; closing != nil && o.Delivery != Blocked {
			outcomes[i].Delivery, outcomes[i].Since = Delivery(closing.Outcome), closing.At
		} else if far := m.across(o.Delivery, o.Offset, o.From); far != o.Delivery {
			outcomes[i] = o.in(far)
			outcomes[i].Since = time.Time{} // which only that machine's record has
		}
	}
	return err
}
