package tailer

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/rs/zerolog"

	"sidedoor/internal/problem"
)

// PollInterval is the longest that a change goes unnoticed without file events.
const PollInterval = 500 * time.Millisecond

// Done is what a step returns to end Follow with success.
var Done = errors.New("done") //nolint:revive,staticcheck // Like fs.SkipAll, it is no failure.

// A Watcher says when inboxes are worth another look. It watches the files, not
// their folder: on macOS that would open every file in /tmp.
type Watcher struct {
	poll   *time.Ticker
	notify *fsnotify.Watcher // nil when polling alone
	paths  []string
	log    zerolog.Logger
	err    error
}

// NewPoller returns a watcher that uses no file events.
func NewPoller(log zerolog.Logger) *Watcher {
	return &Watcher{poll: time.NewTicker(PollInterval), log: log}
}

// NewWatcher returns a watcher that polls, and uses file events if it can.
func NewWatcher(log zerolog.Logger) *Watcher {
	w := NewPoller(log)
	var err error
	if w.notify, err = fsnotify.NewWatcher(); err != nil {
		w.report(err)
		return w
	}
	// fsnotify holds its lock while it reports an error, so whoever calls Add
	// cannot be the one to take them. They tell of events that were lost or of
	// a watch that had already gone, and the next poll mends both.
	go func() {
		for range w.notify.Errors {
		}
	}()
	return w
}

// Add watches one more file, which need not exist yet.
func (w *Watcher) Add(path string) {
	if !slices.Contains(w.paths, path) {
		w.paths = append(w.paths, path)
	}
	w.arm(path)
}

// Follow runs step now, and again after each change and each poll, which step
// can tell apart. It ends with ctx's error or step's.
func (w *Watcher) Follow(ctx context.Context, step func(polled bool) error) error {
	for polled := false; ; {
		err := step(polled)
		if err == nil {
			polled, err = w.wait(ctx)
		}
		if errors.Is(err, Done) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (w *Watcher) wait(ctx context.Context) (polled bool, err error) {
	var events <-chan fsnotify.Event
	if w.notify != nil {
		events = w.notify.Events
	}
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case <-w.poll.C:
		for _, path := range w.paths {
			w.arm(path)
		}
		return true, nil
	case event := <-events:
		if !event.Has(fsnotify.Write) {
			w.arm(event.Name)
		}
	}
	return false, nil
}

// Err returns why file events first failed, if they have.
func (w *Watcher) Err() error { return w.err }

// Close stops the watcher. Linux takes some milliseconds to close an inotify
// instance, which nobody need wait for.
func (w *Watcher) Close() {
	w.poll.Stop()
	if w.notify != nil {
		go w.notify.Close()
	}
}

// arm watches whichever file now has that name: a watch stays with its inode.
func (w *Watcher) arm(path string) {
	if w.notify == nil {
		return
	}
	if err := w.notify.Add(path); !errors.Is(err, fs.ErrNotExist) {
		w.report(err)
	}
}

func (w *Watcher) report(err error) {
	if err == nil || w.err != nil {
		return
	}
	w.err = problem.New("on Linux, raise fs.inotify.max_user_instances and max_user_watches", "no file events (%w), so mail can take %v longer", err, PollInterval)
	w.log.Warn().Err(w.err).Msg("polling alone")
}
