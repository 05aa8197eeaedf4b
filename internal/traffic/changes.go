package traffic

import (
	"context"
	"hash/maphash"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

const (
	// lookEvery is how often Changes looks. Locks give no file events, so it polls.
	lookEvery = 60 * time.Millisecond
	// againEvery allows for stalls, which come with time alone.
	againEvery = time.Second
)

// Changes calls step now, soon after anything changes in a folder, and each second,
// until ctx ends or step fails. The version changes whenever the mail may have.
func Changes(ctx context.Context, folder inbox.Folder, step func(version uint64) error) error {
	var stepped time.Time
	var last uint64
	for {
		start := time.Now()
		var mail, all uint64
		for name, files := range store.RecentList(folder) {
			ofMail, ofSession := files.Box.Stats()
			card := ofSession[0] // whose allowlist decides what is blocked
			mail += maphash.Comparable(seed, [...]any{name, ofMail, card})
			all += maphash.Comparable(seed, [...]any{name, ofMail, ofSession, files.Box.Live()})
		}
		if all != last || start.Sub(stepped) >= againEvery {
			if err := step(mail); err != nil {
				return err
			}
			last, stepped = all, start
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(lookEvery, min(2*time.Since(start), againEvery))):
		}
	}
}
