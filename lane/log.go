package lane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/tailer"
)

// A LogView says which traffic to show, and takes it.
type LogView struct {
	Lanes  []inbox.Name // none means all
	Last   int          // how many past entries
	Follow bool         // go on with new ones until the context ends
	Show   func([]Entry) error
	// Trouble takes the error of a lane that cannot be shown. The others go on.
	Trouble func(error)
}

// Log shows the lanes' traffic, merged by time. It moves no cursor.
func (l *Lane) Log(ctx context.Context, lv LogView) error {
	names, err := l.lanesOrAll(lv.Lanes)
	if err != nil {
		return err
	}
	ends := map[inbox.Name]inbox.Cursor{}
	var past []mark
	for _, name := range names {
		marks, end, err := l.recent(name, lv.Last)
		if box := l.Folder.Box(name); err == nil && len(lv.Lanes) > 0 && !lv.Follow && end.Offset == 0 && !box.Seen() {
			err = fmt.Errorf("lane %s has no mail and has never run in %s; 'sidedoor lanes' lists those that have", name, l.Folder)
		}
		if err != nil {
			lv.Trouble(err)
		}
		ends[name], past = end, append(past, marks...)
	}
	slices.SortStableFunc(past, func(a, b mark) int { return a.order.Compare(b.order) })
	if err := l.showMarks(past[max(0, len(past)-lv.Last):], lv); err != nil || !lv.Follow {
		return err
	}
	return l.follow(ctx, ends, lv)
}

func (l *Lane) lanesOrAll(names []inbox.Name) ([]inbox.Name, error) {
	if len(names) > 0 {
		return appendNew(nil, names...), nil
	}
	return l.Folder.Lanes()
}

// A mark stands for an entry while entries are sorted, so that their text need
// not all be in memory.
type mark struct {
	lane   inbox.Name
	offset int64
	order  time.Time
}

// recent marks a lane's last n lines, and returns the cursor after them.
func (l *Lane) recent(name inbox.Name, n int) (marks []mark, end inbox.Cursor, err error) {
	_, file, err := l.open(name)
	if err != nil {
		return nil, end, err
	}
	defer file.Close()
	from, err := file.Rewind(n, func(inbox.Line) bool { return true })
	if err != nil {
		return nil, end, err
	}
	stop, err := file.Scan(from, func(line inbox.Line) bool {
		marks = append(marks, mark{name, line.Offset, inbox.Parse(line.Text).Time()})
		return true
	})
	// A line came no later than the one after it. That keeps the file's order,
	// and places the lines that have no time of their own.
	next := file.Modified()
	for i := len(marks) - 1; i >= 0; i-- {
		if t := marks[i].order; !t.IsZero() && (t.Before(next) || i == len(marks)-1) {
			next = t
		}
		marks[i].order = next
	}
	return marks, stop.Cursor, err
}

// showMarks reads the marked entries again, a batch of each lane at a time.
func (l *Lane) showMarks(marks []mark, lv LogView) error {
	queues := map[inbox.Name][]Entry{}
	for _, m := range marks {
		queue := queues[m.lane]
		if len(queue) == 0 || queue[0].Offset != m.offset {
			var err error
			if queue, err = l.entriesAt(m); err != nil {
				return err
			}
		}
		if len(queue) == 0 || queue[0].Offset != m.offset {
			continue // the inbox was rewritten meanwhile
		}
		if err := lv.Show(queue[:1]); err != nil {
			return err
		}
		queues[m.lane] = queue[1:]
	}
	return nil
}

func (l *Lane) entriesAt(m mark) ([]Entry, error) {
	file, err := l.Folder.Box(m.lane).Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	batch, err := file.Read(inbox.Cursor{Offset: m.offset})
	if err != nil {
		return nil, err
	}
	return l.entriesOf(m.lane, batch.Lines)
}

// follow shows new lines as they come, those of new lanes too.
func (l *Lane) follow(ctx context.Context, ends map[inbox.Name]inbox.Cursor, lv LogView) error {
	watcher := l.newWatcher(l.log)
	defer watcher.Close()
	tails := map[inbox.Name]*tailer.Tailer{}
	troubled := map[inbox.Name]bool{}
	var names []inbox.Name
	for polled := true; ; {
		var err, showErr error
		if polled {
			if names, err = l.lanesOrAll(lv.Lanes); err != nil {
				return err
			}
		}
		for _, name := range names {
			if tails[name] == nil {
				tails[name] = tailer.From(l.Folder.Box(name), ends[name])
				defer tails[name].Close()
				watcher.Add(l.Folder.Box(name).Path)
			}
			err := tails[name].Drain(ctx, func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
				entries, err := l.entriesOf(name, batch.Lines)
				if err == nil {
					showErr = lv.Show(entries)
				}
				return batch.End, cmp.Or(err, showErr)
			})
			if showErr != nil || ctx.Err() != nil {
				return showErr
			}
			if err != nil && !troubled[name] {
				lv.Trouble(err)
			}
			troubled[name] = err != nil
		}
		if polled, err = watcher.Wait(ctx); err != nil {
			return nil // the end of ctx is the normal way out
		}
	}
}
