package asks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A Debt is an open ask, and how it stands.
type Debt struct {
	Ask
	Holder   inbox.Name
	Delivery mailbox.Delivery
	// Waiters are its asker, and then the askers further up.
	Waiters []inbox.Name
	// Cause is what holds it up now, if anything does. Stalled is set once that has lasted too long.
	Cause, Stalled Cause
	// HolderWaits is set if the holder waits for an ask of its own.
	HolderWaits bool
	// Answered is when the holder sent an answer that has yet to reach AnswerTo. Unheard is set if it cannot.
	Answered time.Time
	AnswerTo inbox.Name
	Unheard  bool

	mark
	rung      bool
	waitsAfar bool // HolderWaits, as the holder's own machine says
	told      int  // how many of the waiters are to hear of its stall by now
}

// ShownID is the id, unless it may be text that the allowlist blocks.
func (d *Debt) ShownID() string {
	if d.Delivery == mailbox.Blocked && !inbox.IsName(d.ID) {
		return "(withheld)"
	}
	return d.ID
}

// MayBeMovedBy reports whether a lane may withdraw the ask, or give it to another.
func (d *Debt) MayBeMovedBy(name inbox.Name) bool { return mayWithdraw(name, d.Waiters) }

// isOwed reports whether the holder can see the ask, and has yet to do its part.
func (d *Debt) isOwed() bool { return d.Delivery != mailbox.Blocked && d.AnswerTo == "" && !d.Unheard }

// A Survey is some open asks, by holder and then by age.
type Survey struct {
	Debts []Debt
	books map[inbox.Name]*book
}

// Look surveys a folder. With no time for a stall, none is reported. A lane that
// cannot be read is left out.
func Look(folder inbox.Folder, stallAfter time.Duration) Survey {
	l := newLedger(folder, nil)
	defer l.close()
	s := l.survey(l.lanes(), func(inbox.Name, *Ask) bool { return true }, stallAfter)
	for _, name := range l.lanes() {
		if b := l.books[name]; b.stored.Awaits != nil {
			l.noteHolders(b, s)
		}
	}
	return s
}

// around surveys what a lane owes, what it waits for, and what those wait for in turn.
func (l *ledger) around(root inbox.Name, stallAfter time.Duration) Survey {
	askers := []inbox.Name{root}
	for i := 0; i < len(askers); i++ {
		for _, name := range l.holders(l.settled(askers[i])) {
			if !slices.Contains(askers, name) && l.book(name).holdsAskOf(askers[i]) {
				askers = append(askers, name)
			}
		}
	}
	s := l.survey(askers, func(holder inbox.Name, ask *Ask) bool { return holder == root || slices.Contains(askers, ask.Asker()) }, stallAfter)
	for _, name := range askers {
		l.noteHolders(l.books[name], s)
	}
	return s
}

func (b *book) holdsAskOf(asker inbox.Name) bool {
	return slices.ContainsFunc(b.Open, func(a Ask) bool { return a.Asker() == asker }) ||
		b.mailbox.Card.Far() != nil && slices.ContainsFunc(b.stored.Far.Owed, func(o Owed) bool { return o.From == asker })
}

// noteHolders keeps the list of those who hold a lane's asks, which spares its next look all other lanes.
func (l *ledger) noteHolders(asker *book, s Survey) {
	holders := []inbox.Name{}
	for i := range s.Debts {
		if d := &s.Debts[i]; d.Asker() == asker.name() && !slices.Contains(holders, d.Holder) {
			holders = append(holders, d.Holder)
		}
	}
	if slices.Sort(holders); asker.err != nil || asker.stored.Awaits != nil && slices.Equal(holders, asker.stored.Awaits) {
		return
	}
	_ = fileOf(asker.mailbox.Box).Update(func(f *file, _ error) error { // unsaved, the next look is only slower
		if f.Awaits == nil {
			l.all = nil
			f.Awaits = l.lanes()
		}
		for _, name := range f.Awaits { // any of which may have been asked just now
			l.stale[name] = l.book(name).At.Offset != store.BoxOf(l.folder, name).Stat().Size
			if b := l.book(name); !slices.Contains(holders, name) && (b.holdsAskOf(asker.name()) || b.err != nil) {
				holders = append(holders, name)
			}
		}
		slices.Sort(holders)
		f.Awaits = holders
		asker.stored.Awaits = f.Awaits
		return nil
	})
}

// owed returns a holder's debts, with no word on what holds them up.
func (l *ledger) owed(name inbox.Name) []Debt {
	return l.debts([]inbox.Name{name}, func(inbox.Name, *Ask) bool { return true })
}

// debts returns those of some holders that matter.
func (l *ledger) debts(holders []inbox.Name, matters func(holder inbox.Name, ask *Ask) bool) (debts []Debt) {
	// First their answers, which may lie with any waiter.
	for _, name := range holders {
		l.settled(name)
	}
	var waiting []inbox.Name
	for _, name := range holders {
		for _, d := range l.debtsOf(l.book(name), matters) {
			waiting = append(waiting, d.Waiters...)
		}
	}
	answers := map[store.Key][]Debt{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(waiting))) {
		for _, r := range l.settled(name).Pending {
			answers[r.Ask] = append(answers[r.Ask], Debt{Holder: inbox.Name(r.From), Answered: r.By, AnswerTo: name, Unheard: r.Stuck})
		}
	}
	for _, name := range holders {
		b := l.book(name)
		own := l.debtsOf(b, matters)
		for i := range own {
			for _, a := range answers[own[i].Key] {
				// If an asker further up cannot be reached, the holder can still answer its own.
				if a.Holder == name && (!a.Unheard || a.AnswerTo == own[i].Asker()) {
					own[i].Answered, own[i].AnswerTo, own[i].Unheard = a.Answered, a.AnswerTo, a.Unheard
				}
			}
		}
		if b.mailbox.Card.Far() != nil {
			own = l.withFar(own, b, matters)
		}
		debts = append(debts, own...)
	}
	return debts
}

func (l *ledger) debtsOf(b *book, matters func(inbox.Name, *Ask) bool) (debts []Debt) {
	for i := range b.Open {
		if ask := &b.Open[i]; matters(b.name(), ask) {
			d := Debt{Ask: *ask, Holder: b.name(), Delivery: mailbox.Read, Waiters: waiters(l.chain(held{b, ask})), mark: b.stored.Marks[ask.Key]}
			if !ask.Gone {
				d.Delivery, d.rung = b.mailbox.DeliveryOf(ask.Ref), b.mailbox.WasRung(ask.Ref)
			}
			debts = append(debts, d)
		}
	}
	return debts
}

func (l *ledger) survey(holders []inbox.Name, matters func(inbox.Name, *Ask) bool, stallAfter time.Duration) Survey {
	s := Survey{l.debts(holders, matters), l.books}
	s.findCauses(stallAfter)
	return s
}

// Owed returns a holder's debts.
func (s Survey) Owed(holder inbox.Name) []Debt {
	return s.Where(func(d *Debt) bool { return d.Holder == holder })
}

// Awaited returns the debts to an asker.
func (s Survey) Awaited(asker inbox.Name) []Debt {
	return s.Where(func(d *Debt) bool { return d.Asker() == asker })
}

// Below returns a debt's children, then theirs, and so on.
func (s Survey) Below(top *Debt) []Debt {
	found, seen := []Debt{*top}, map[store.Key]bool{top.Key: true}
	for i := 0; i < len(found); i++ {
		for _, d := range s.Awaited(found[i].Holder) {
			if d.Parent == found[i].ID && !seen[d.Key] {
				found, seen[d.Key] = append(found, d), true
			}
		}
	}
	return found[1:]
}

// Where returns the debts that keep says to.
func (s Survey) Where(keep func(*Debt) bool) (debts []Debt) {
	for i := range s.Debts {
		if keep(&s.Debts[i]) {
			debts = append(debts, s.Debts[i])
		}
	}
	return debts
}

// A Holding is how one lane's own files stand.
type Holding struct {
	Debts []Debt
	// Unheard counts the answers in its inbox that have yet to reach it.
	Unheard int
	// End is how far the inbox was looked at.
	End store.Position
}

// HoldingOf looks at one lane.
func HoldingOf(box store.Box) (Holding, error) {
	l := newLedger(box.Folder, nil)
	defer l.close()
	debts, b := l.owed(box.Lane), l.books[box.Lane]
	return Holding{debts, len(b.Pending), b.At}, cmp.Or(b.err, l.failure())
}

// ClosingOf returns how an asker's last ask with an id has ended, by its holder's record.
func ClosingOf(holder store.Box, asker inbox.Name, id string) (store.Closing, bool) {
	return holder.Record().LastClosing(id, func(c store.Closing) bool {
		from, _, closed := partsOf(c.Ask)
		return from == string(asker) && closed == id
	})
}

// TextOf returns an open ask as it was sent, even if its holder blocks it. That is for its waiters alone.
func TextOf(folder inbox.Folder, d *Debt) (inbox.Message, error) {
	file, err := folder.Box(d.Holder).Open()
	if err != nil {
		return inbox.Message{}, err
	}
	defer file.Close()
	line, err := file.Again(d.Offset, d.Size)
	m := inbox.Parse(line.Text)
	if err == nil && KeyOf(m, d.Position) != d.Key {
		err = fmt.Errorf("the text of that ask is no longer in the inbox of %s; withdraw it, and ask anew", d.Holder)
	}
	return m, err
}
