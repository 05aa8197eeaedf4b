package asks

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A ledger is the books that one look has needed. One goroutine owns it.
type ledger struct {
	folder inbox.Folder
	own    *mailbox.Mailbox // that the caller has open, if any
	books  map[inbox.Name]*book
	stale  map[inbox.Name]bool // may have changed since it was loaded
	all    []inbox.Name        // nil until they are needed
	// failed is set if a closing could not be written. This look goes by it, and saves nothing, so the next one tries again.
	failed bool
}

func newLedger(folder inbox.Folder, own *mailbox.Mailbox) *ledger {
	return &ledger{folder: folder, own: own, books: map[inbox.Name]*book{}, stale: map[inbox.Name]bool{}}
}

// book returns a lane's book, whose new replies may have yet to close their asks.
// That of a lane which cannot be read is empty.
func (l *ledger) book(name inbox.Name) *book {
	b, loaded := l.books[name]
	if loaded && (!l.stale[name] || b.err != nil) {
		return b
	}
	delete(l.stale, name)
	if loaded {
		b.err = b.mailbox.Reload()
	} else {
		box := store.BoxOf(l.folder, name)
		b = &book{mailbox: l.own}
		b.stored, _ = fileOf(box).Load() // before the inbox, so that it is not ahead of that
		if b.summary, l.books[name] = &b.stored.Summary, b; l.own == nil || l.own.Box.Lane != name {
			b.mailbox, b.err = mailbox.Open(box)
		}
		if b.err != nil {
			b.mailbox = &mailbox.Mailbox{Box: box}
		}
	}
	if b.err == nil {
		b.err = b.catchUp()
	}
	if b.err != nil {
		*b.summary, b.byID = summary{}, nil
	} else if b.stored.Asked != nil {
		l.takeOverFormat3(b)
	}
	l.release(b)
	return b
}

// release keeps a look at many lanes from running out of files.
func (l *ledger) release(b *book) {
	if b.mailbox != l.own {
		b.mailbox.Close()
	}
}

// expire has every book brought up to date before its next use.
func (l *ledger) expire() {
	for name := range l.books {
		l.stale[name] = true
	}
}

// close saves the books whose next look would otherwise cost more.
func (l *ledger) close() {
	for _, b := range l.books {
		if !l.failed && b.err == nil && (b.unsaved || b.passed > worthSaving) {
			_ = fileOf(b.mailbox.Box).Update(func(f *file, _ error) error { // unsaved, the next look is only slower
				b.saveIn(f)
				return nil
			})
		}
	}
}

func (l *ledger) failure() error {
	if l.failed {
		return fmt.Errorf("cannot write down that an ask has closed; see that %s has room, and can be written", l.folder)
	}
	return nil
}

// lanes returns every lane in the folder.
func (l *ledger) lanes() []inbox.Name {
	if l.all == nil {
		names, _ := store.Lanes(l.folder) // whoever goes on to use the folder gets the error
		l.all = append([]inbox.Name{}, names...)
	}
	return l.all
}

// holders returns the lanes that may hold a lane's asks.
func (l *ledger) holders(asker *book) []inbox.Name {
	if asker.stored.Awaits == nil {
		return l.lanes()
	}
	return asker.stored.Awaits
}

// A held is an open ask, with its holder's book.
type held struct {
	*book
	ask *Ask
}

// chain returns an open ask and then its parents, as far as they are open.
func (l *ledger) chain(h held) []held {
	chain := []held{h}
	for h.ask.Parent != "" {
		asker := l.book(h.ask.Asker())
		parents := asker.withID(h.ask.Parent)
		if len(parents) == 0 || slices.ContainsFunc(chain, func(below held) bool { return below.ask == parents[0] }) {
			break
		}
		h = held{asker, parents[0]}
		chain = append(chain, h)
	}
	return chain
}

// waiters returns who waits for the first ask of a chain, nearest first.
func waiters(chain []held) (names []inbox.Name) {
	for _, h := range chain {
		names = append(names, h.ask.Asker())
	}
	// Only the line can tell of parents that another machine holds, or that format 3 has closed.
	if top := chain[len(chain)-1].ask; top.Crossings > 0 || top.Labels.Origin != "" {
		names = append(names, namesIn(top.Labels.For)...)
	}
	return names
}

func namesIn(list string) (names []inbox.Name) {
	for name := range strings.SplitSeq(list, ",") {
		if inbox.IsName(name) {
			names = append(names, inbox.Name(name))
		}
	}
	return names
}

// children returns the open asks that a holder has sent on behalf of one. It looks
// at all lanes, since the holder's own list may lack what a script has asked.
func (l *ledger) children(parent held) (found []held) {
	for _, name := range l.lanes() {
		b := l.book(name)
		for i := range b.Open {
			if ask := &b.Open[i]; ask.Parent == parent.ask.ID && ask.Asker() == parent.name() && !b.isClosing[ask.Key] && ask != parent.ask {
				found = append(found, held{b, ask})
			}
		}
	}
	return found
}
