package board

import (
	"cmp"
	"maps"
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// maxSenders bounds the names that a script can make up. Later ones are left out.
const maxSenders = 500

// senders are the lanes whose recent mail has been admitted. That is the only trace of a lane that only sends.
type senders struct {
	names  map[inbox.Name]bool
	newest map[inbox.Name]mailbox.Ref // the last line that was seen in each inbox
}

func newSenders() senders { return senders{map[inbox.Name]bool{}, map[inbox.Name]mailbox.Ref{}} }

// in catches up with a folder, and returns the senders, sorted.
func (s senders) in(folder inbox.Folder) []inbox.Name {
	for name, files := range store.RecentList(folder) {
		var newest mailbox.Ref
		mailbox.Recent(files.Box, "", func(e mailbox.Entry) bool {
			if e.Delivery != mailbox.Blocked && inbox.IsName(e.From) && len(s.names) < maxSenders {
				s.names[inbox.Name(e.From)] = true
			}
			newest = cmp.Or(newest, e.Ref)
			return e.Ref != s.newest[name]
		})
		s.newest[name] = newest
	}
	return slices.Sorted(maps.Keys(s.names))
}
