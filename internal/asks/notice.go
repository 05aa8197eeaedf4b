package asks

import (
	"fmt"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// A stall is what an asker is told of once.
type stall struct {
	Asker  inbox.Name `json:"asker"`
	Holder inbox.Name `json:"holder"`
	ID     string     `json:"id"`
	Cause  Cause      `json:"cause"`
}

func (s stall) textFor(name inbox.Name) string {
	whose, id := "your", inbox.ShowID(s.ID)
	if s.Asker != name {
		whose = "as part of your work, " + string(s.Asker) + "'s"
	}
	advice := fmt.Sprintf("Wait, withdraw it (kind cancel), or run: sidedoor reassign --lane %s %s LANE", sanitize.ShellWord(string(name)), sanitize.ShellWord(s.ID))
	if s.Cause == Unheard {
		advice = "Tell the person."
	} else if s.Holder == mailbox.Human {
		advice = "Say it in your own chat too, then wait."
	}
	return fmt.Sprintf("Sidedoor: %s ask %s has stalled (%s) at %s, which %s. %s", whose, id, s.Cause, s.Holder, s.Cause.Explain(), advice)
}

type notice struct {
	stall
	Rung bool `json:"rung,omitzero"`
	Told bool `json:"told,omitzero"` // check_inbox has returned it
}

// notices are an asker's, for as long as their asks are open. They are no mail:
// no inbox holds them, so no allowlist blocks them and no sender can forge one.
type notices struct {
	List   []notice `json:"list"`
	Serial int      `json:"serial"` // counts all that there have been
}

func (n notices) where(keep func(notice) bool) (stalls []stall) {
	for _, each := range n.List {
		if keep(each) {
			stalls = append(stalls, each.stall)
		}
	}
	return stalls
}

func untold(n notice) bool { return !n.Told }

// follow brings the list in line with the asks that a lane waits for.
func (n *notices) follow(name inbox.Name, s Survey) {
	open, had := map[stall]bool{}, map[stall]bool{}
	var now []stall
	for i := range s.Debts {
		if d := &s.Debts[i]; slices.Contains(d.Waiters, name) {
			each := stall{d.Asker(), d.Holder, d.ShownID(), ""}
			if each.Asker != name && !inbox.IsName(each.ID) {
				each.ID = "(withheld)" // another lane's words
			}
			if open[each] = true; d.isNewsTo(name) {
				each.Cause = d.Stalled
				open[each], now = true, append(now, each)
			}
		}
	}
	// A holder that has come back, and then ends again, is news again. Other causes are not: each nudge could bring them back.
	n.List = slices.DeleteFunc(n.List, func(each notice) bool {
		return !open[stall{each.Asker, each.Holder, each.ID, ""}] || each.Cause == Offline && !open[each.stall]
	})
	for i, each := range n.List {
		over := !open[each.stall] // and so no longer news
		n.List[i].Told, n.List[i].Rung, had[each.stall] = each.Told || over, each.Rung || over, true
	}
	for _, each := range now {
		if !had[each] {
			n.List, n.Serial, had[each] = append(n.List, notice{stall: each}), n.Serial+1, true
		}
	}
}

func (n *notices) mark(stalls []stall, set func(*notice)) {
	marked := map[stall]bool{}
	for _, s := range stalls {
		marked[s] = true
	}
	for i := range n.List {
		if marked[n.List[i].stall] {
			set(&n.List[i])
		}
	}
}

// notices returns a copy of those that stand, given those in the file.
func (t *Tracker) notices(stored notices) notices {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unsaved != nil {
		stored = *t.unsaved
	}
	return notices{slices.Clone(stored.List), stored.Serial}
}

// changeNotices keeps in memory what it cannot save, so that a full disk neither silences a notice nor repeats it.
func (t *Tracker) changeNotices(change func(*notices)) {
	var n notices
	err := fileOf(t.Box).Update(func(f *file, _ error) error {
		n = t.notices(f.Notices)
		if change(&n); slices.Equal(n.List, f.Notices.List) {
			return store.ErrUnchanged
		}
		f.Notices = n
		return nil
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unsaved = nil; err != nil {
		t.unsaved = &n
	}
}

// Untold counts the notices that the lane's agent has yet to have. The serial changes with each new one.
func (t *Tracker) Untold() (count, serial int) {
	f, _ := store.Asks[struct {
		Notices notices `json:"notices"`
	}](t.Box).Load()
	n := t.notices(f.Notices)
	return len(n.where(untold)), n.Serial
}
