package traffic

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// Log shows the traffic that a query matches, merged by time.
func Log(ctx context.Context, q Query) error {
	listing, err := store.List(q.Folder)
	if err != nil {
		return err
	}
	f := newFilter(ctx, q, listing)
	searches := map[inbox.Name]*search{}
	var past []mark
	for _, name := range f.lanes(listing) {
		searches[name] = newSearch(f, name)
		marks, err := searches[name].last(ctx, listing[name].Inboxes())
		if err != nil {
			q.Failed(err)
		}
		if past = append(past, marks...); len(past)/2 > q.Last {
			past = latest(past, q.Last)
		}
	}
	if err := showMarks(latest(past, q.Last)); err != nil {
		return err
	}
	if q.Follow {
		return follow(ctx, f, searches)
	}
	q.checkNames(listing)
	return q.Flush()
}

// checkNames reports a name that can only be a slip, whatever the other filters say.
func (q Query) checkNames(listing store.Listing) {
	for _, name := range slices.Concat(q.Lanes, q.To, q.From) {
		if _, has := listing[name]; !has && name != lane.Human && !HasSent(listing, name) {
			q.Failed(fmt.Errorf("lane %s has no mail and has never run in %s; 'sidedoor lanes' lists those that have", name, q.Folder))
		}
	}
}

// HasSent reports whether any inbox has mail from a lane. That is the only trace of one that only sends.
func HasSent(listing store.Listing, name inbox.Name) bool {
	for m, line := range allLines(listing) {
		if line.MaySay(string(name)) && m.Entry(line).From == string(name) {
			return true
		}
	}
	return false
}

// allLines leaves out an inbox that cannot be read, which a search reports.
func allLines(listing store.Listing) iter.Seq2[*mailbox.Mailbox, inbox.Line] {
	return func(yield func(*mailbox.Mailbox, inbox.Line) bool) {
		goOn := true
		for _, files := range listing {
			for _, box := range files.Inboxes() {
				if m, err := mailbox.Open(box); err == nil {
					_, _ = m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
						goOn = yield(m, line)
						return goOn
					})
					m.Close()
				}
				if !goOn {
					return
				}
			}
		}
	}
}
