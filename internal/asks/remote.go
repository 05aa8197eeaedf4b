package asks

import (
	"reflect"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// An Account is what a holder's own machine says of its debts. Only that machine
// sees a reminder, or work that is handed on to a lane there.
type Account struct {
	Owed []Owed `json:"owed,omitzero"`
	// Partial is the time of the newest ask that was left out for want of room.
	Partial time.Time `json:"partial,omitzero"`
	Sign    time.Time `json:"sign,omitzero"`
}

// Owed is one debt in an Account.
type Owed struct {
	ID       string        `json:"id"`
	From     inbox.Name    `json:"from"`
	Since    time.Time     `json:"since"`
	Labels   inbox.Labels  `json:"labels,omitzero"`
	Delivery lane.Delivery `json:"state"`
	Reminded time.Time     `json:"reminded,omitzero"`
	Waits    bool          `json:"waits,omitzero"`
	Unheard  bool          `json:"unheard,omitzero"`
}

func (o Owed) is(ask Ask) bool { return o.ID == ask.ID && o.From == ask.From }

// AccountOf returns the account of a holder that lives here.
func (s Survey) AccountOf(name inbox.Name) Account {
	a := Account{Sign: s.holders[name].lastSign()}
	for _, d := range s.Owed(name) {
		a.Owed = append(a.Owed, Owed{d.ID, d.From, d.Since, d.Labels, d.Delivery, d.Reminded, d.HolderWaits, d.Unheard})
	}
	return a
}

// Newest returns the account with at most n debts.
func (a Account) Newest(n int) Account {
	for len(a.Owed) > n {
		a.Partial, a.Owed = latest(a.Partial, a.Owed[0].Since), a.Owed[1:]
	}
	return a
}

// Mirror takes the account of a holder that lives elsewhere. An ask is closed if the
// account leaves it out, though covers says that it was made with that ask in sight.
func Mirror(m *lane.Mailbox, a Account, covers func(Ask) bool) error {
	a.Owed = slices.DeleteFunc(slices.Clone(a.Owed), func(o Owed) bool { return len(o.ID) > maxID || !inbox.IsName(string(o.From)) })
	if len(a.Owed) == 0 {
		a.Owed = nil
	}
	edit := func(l *ledger) {
		l.Far = a
		var open []Ask
		for _, ask := range l.Open {
			closed := covers(ask) && ask.Since.After(a.Partial) && !slices.ContainsFunc(a.Owed, func(o Owed) bool { return o.is(ask) })
			if closed && (m.Remote().Answers(ask.From) || remoteOf(m.Box.Folder, ask.From) != nil) {
				continue
			}
			ask.Unheard = ask.Unheard || closed
			open = append(open, ask)
		}
		l.Open = open
	}
	was, err := ledgerOf(m, every)
	now := was
	edit(&now)
	if err != nil || reflect.DeepEqual(was.Far, now.Far) && slices.Equal(was.Open, now.Open) {
		return err
	}
	return changeLedger(m, edit)
}

// remoteOf returns nil for a lane that lives here.
func remoteOf(folder inbox.Folder, name inbox.Name) *inbox.Remote {
	if card, _ := folder.Box(name).Card(); card != nil {
		return card.Remote
	}
	return nil
}

// withFar adds to the debts of a holder that lives elsewhere what its machine has
// said of them, and its debts to other lanes that live elsewhere.
func withFar(debts []Debt, holder inbox.Box, a Account) []Debt {
	for _, o := range a.Owed {
		i := slices.IndexFunc(debts, func(d Debt) bool { return o.is(d.Ask) })
		if i < 0 {
			if remoteOf(holder.Folder, o.From) == nil {
				continue // its asker is unknown here, or has had the answer by now
			}
			i, debts = len(debts), append(debts, Debt{ID: o.ID, From: o.From, Since: o.Since, Labels: o.Labels, Holder: holder.Lane})
		}
		d := &debts[i]
		d.Delivery, d.Reminded, d.HolderWaits, d.Unheard = o.Delivery, o.Reminded, o.Waits, d.Unheard || o.Unheard
	}
	return debts
}
