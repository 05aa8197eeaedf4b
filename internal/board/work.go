package board

import (
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
)

// maxWork bounds the pieces of work that the page lists, and the holders of each. The oldest are shown.
const maxWork = 50

// A work is an open ask, with all that were sent on its behalf.
type work struct {
	ref
	Title string    `json:"title"`
	Holds []holding `json:"holds"`

	ask *asks.Debt
}

// A holding is an ask with no open child, and so where a piece of work is now.
type holding struct {
	ref
	Path    []inbox.Name `json:"path"` // from the first asker to its holder
	Since   time.Time    `json:"since"`
	Stalled asks.Cause   `json:"stalled,omitzero"`
}

// workIn puts open asks together into pieces of work, the oldest first.
func workIn(folder inbox.Folder, debts []asks.Debt) (pieces []work) {
	debts = slices.SortedStableFunc(slices.Values(debts), func(a, b asks.Debt) int { return a.Since.Compare(b.Since) })
	parents, isParent := parentsIn(debts)
	for i := range debts {
		d := &debts[i]
		if isParent[d] {
			continue
		}
		root, path := d, []inbox.Name{d.Holder, d.Asker()}
		for parents[root] != nil {
			root = parents[root]
			path = append(path, root.Asker())
		}
		slices.Reverse(path)
		at := slices.IndexFunc(pieces, func(w work) bool { return w.ask == root })
		if at < 0 && len(pieces) < maxWork {
			at, pieces = len(pieces), append(pieces, work{ref: refToAsk(root), Title: titleOf(folder, root), ask: root})
		}
		if at >= 0 && len(pieces[at].Holds) < maxWork {
			pieces[at].Holds = append(pieces[at].Holds, holding{refToAsk(d), path, d.Since, d.Stalled})
		}
	}
	slices.SortStableFunc(pieces, func(a, b work) int { return a.ask.Since.Compare(b.ask.Since) })
	return pieces
}

// parentsIn leaves out a link that would close a ring, as scripts' ids can.
func parentsIn(debts []asks.Debt) (parents map[*asks.Debt]*asks.Debt, isParent map[*asks.Debt]bool) {
	held := map[[2]string]*asks.Debt{}
	for i := range slices.Backward(debts) { // so that the oldest with an id stays
		held[[2]string{string(debts[i].Holder), debts[i].ID}] = &debts[i]
	}
	parents, isParent = map[*asks.Debt]*asks.Debt{}, map[*asks.Debt]bool{}
	for i := range debts {
		d := &debts[i]
		parent := held[[2]string{d.From, d.Parent}]
		top := parent
		for top != nil && top != d {
			top = parents[top]
		}
		if parent != nil && top == nil {
			parents[d], isParent[parent] = parent, true
		}
	}
	return parents, isParent
}

func titleOf(folder inbox.Folder, ask *asks.Debt) string {
	if ask.Delivery == mailbox.Blocked {
		return withheld
	}
	m, err := asks.TextOf(folder, ask)
	if err != nil {
		return "Its text is no longer in the inbox."
	}
	return preview(m.Content.String())
}
