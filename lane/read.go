package lane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sidedoor/inbox"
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
	try := attempt{ReadOptions: o, deliver: deliver}
	for {
		try.hold, try.last = o.HoldAfter > 0 && time.Since(start) > o.HoldAfter, waiting.Err() != nil
		taken, done, err := l.readOnce(ctx, &try)
		if errors.Is(err, inbox.ErrBusy) && waiting.Err() == nil {
			continue
		}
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

// An attempt is one round of a Read.
type attempt struct {
	ReadOptions
	deliver    func(Mail) error
	hold, last bool
	// No mail lies before quiet, so a wait need not go through the same blocked lines again.
	quiet inbox.Cursor
}

// readOnce delivers nothing if there is no mail, unless this is the last attempt.
func (l *Lane) readOnce(ctx context.Context, try *attempt) (taken Taken, done bool, err error) {
	r, err := l.beginReading(ctx, try.Peek || try.hold)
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
	var mail Mail
	if !try.last && try.quiet.Offset > r.cursor.Offset {
		if mail, try.quiet, err = r.page(try.quiet); err != nil || len(mail.Messages) == 0 {
			return Taken{}, false, err
		}
	}
	mail, next, err := r.page(r.cursor)
	if try.quiet = next; err != nil || len(mail.Messages) == 0 && !try.last {
		return Taken{}, false, err
	}
	if try.hold && len(mail.Messages) > 0 {
		return Taken{}, true, try.deliver(Mail{Held: true})
	}
	if r.corrupt != nil {
		mail.Notes = append(mail.Notes, fmt.Sprintf("%v, so reading starts from the top of the inbox", r.corrupt))
	}

	if taken.from, err = r.file.Fit(r.cursor); err != nil {
		return Taken{}, true, err
	}
	for {
		if err := try.deliver(mail); err != nil {
			return Taken{}, true, err
		}
		taken.Messages += len(mail.Messages)
		if !mail.More || try.OnePage {
			break
		}
		if mail, next, err = r.page(next); err != nil {
			return Taken{}, true, err
		}
	}
	if err := r.moveTo(next); err != nil {
		return taken, true, fmt.Errorf("this mail stays unread, and will be shown again: %w", err)
	}
	taken.to = r.cursor
	return taken, true, nil
}
