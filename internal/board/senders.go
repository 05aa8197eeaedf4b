package board

import (
	"maps"
	"slices"
	"sync"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

const (
	// recentLines is how far back in each inbox the first look goes.
	recentLines = 1000
	// maxSenders bounds the names that a script can make up. Later ones are left out.
	maxSenders = 500
)

// senders are the lanes whose mail has been admitted. That is the only trace of a lane that only sends.
type senders struct {
	mu    sync.Mutex
	names map[inbox.Name]bool
	seen  map[inbox.Name]progress // by inbox
}

type progress struct {
	stat store.Stat
	end  store.Position
}

// in catches up with a folder, and returns the senders, sorted.
func (s *senders) in(folder inbox.Folder) []inbox.Name {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names, s.seen = map[inbox.Name]bool{}, map[inbox.Name]progress{}
	}
	for name, files := range store.RecentList(folder) {
		if stat := files.Box.Stat(); stat != s.seen[name].stat {
			s.seen[name] = progress{stat, s.lookAt(files.Box, s.seen[name].end)}
		}
	}
	return slices.Sorted(maps.Keys(s.names))
}

// lookAt goes back through an inbox to where the last look ended, and returns its end now.
func (s *senders) lookAt(box store.Box, last store.Position) store.Position {
	m, err := mailbox.Open(box)
	if err != nil {
		return last // the lane's own row tells of it
	}
	defer m.Close()
	if !m.Fits(last) {
		last = store.Position{}
	}
	lines := 0
	end, _ := m.Backward(func(_ *mailbox.Mailbox, line inbox.Line) bool {
		if lines++; lines > recentLines || line.Offset < last.Offset {
			return false
		}
		if e := m.Entry(line); e.Delivery != mailbox.Blocked && inbox.IsName(e.From) && len(s.names) < maxSenders {
			s.names[inbox.Name(e.From)] = true
		}
		return true
	})
	return store.Position{Edition: m.Edition(), Cursor: end}
}
