package lane

import (
	"context"
	"fmt"
	"time"

	"sidedoor/tailer"
)

// ReadOptions shape a Read. The zero value takes all unread mail and does not wait.
type ReadOptions struct {
	// Wait is how long to wait if there is no mail. Any allowed message ends
	// the wait, so lanes that wait on each other cannot deadlock.
	Wait time.Duration
	// HoldAfter, if set, is how far into the wait mail is still handed over.
	// Later mail is only announced, as the caller's host may have given up.
	HoldAfter time.Duration
	// Last, if set, shows that many of the latest messages, read or not,
	// instead. It neither waits nor moves the cursor.
	Last    int
	Peek    bool // move no cursor
	OnePage bool
}

// Read hands mail to deliver, a page at a time, and at least once. The read
// cursor moves only after deliver has taken every page without error. Of
// several readers at once, one gets each message. The end of ctx only cuts the
// wait short: to consume nothing, deliver returns an error.
func (l *Lane) Read(ctx context.Context, o ReadOptions, deliver func(Mail) error) (Taken, error) {
	if o.Last > 0 {
		return l.reread(o, deliver)
	}
	start := time.Now()
	waiting, cancel := context.WithTimeout(ctx, o.Wait)
	defer cancel()
	var watcher *tailer.Watcher
	for {
		hold := o.HoldAfter > 0 && time.Since(start) > o.HoldAfter
		taken, done, err := l.readOnce(ctx, o, hold, waiting.Err() != nil, deliver)
		if done || err != nil {
			return taken, err
		}
		if watcher != nil {
			_, _ = watcher.Wait(waiting) // if the wait is over, the next round says so
			continue
		}
		// Look once more after the watch is set: mail may have come just before it.
		if watcher, err = l.watchInbox(); err != nil {
			return Taken{}, err
		}
		defer watcher.Close()
	}
}

func (l *Lane) watchInbox() (*tailer.Watcher, error) {
	if err := l.Box().Create(); err != nil {
		return nil, err
	}
	watcher := l.newWatcher(l.log)
	watcher.Add(l.Box().Path)
	return watcher, nil
}

// readOnce delivers nothing if there is no mail, unless this is the last try.
func (l *Lane) readOnce(ctx context.Context, o ReadOptions, hold, lastTry bool, deliver func(Mail) error) (_ Taken, done bool, err error) {
	r, err := l.beginReading(ctx, o.Peek || hold)
	if err != nil {
		return Taken{}, false, err
	}
	defer r.end()
	// Saving first makes a waiting reader known to senders, and finds a full
	// disk before any mail is shown.
	if !r.saved && r.corrupt == nil {
		if err := r.pin(); err != nil {
			return Taken{}, false, err
		}
	}
	mail, next, err := nextPage(r.file, r.gate, r.cursor)
	if err != nil || len(mail.Messages) == 0 && !lastTry {
		return Taken{}, false, err
	}
	if hold && len(mail.Messages) > 0 {
		return Taken{}, true, deliver(Mail{Held: true})
	}
	if r.corrupt != nil {
		mail.Notes = append(mail.Notes, fmt.Sprintf("%v, so reading starts from the top of the inbox", r.corrupt))
	}

	taken := Taken{from: r.cursor}
	for {
		if err := deliver(mail); err != nil {
			return Taken{}, true, err
		}
		taken.Messages += len(mail.Messages)
		if !mail.More || o.OnePage {
			break
		}
		if mail, next, err = nextPage(r.file, r.gate, next); err != nil {
			return Taken{}, true, err
		}
	}
	if err := r.moveTo(next); err != nil {
		return taken, true, fmt.Errorf("this mail stays unread, and will be shown again: %w", err)
	}
	taken.to = r.cursor
	return taken, true, nil
}
