package team

import (
	"maps"
	"slices"
	"syscall"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// Down ends some of the lanes that Up has started, or all, and returns once they can start again.
func Down(folder inbox.Folder, names []inbox.Name) (outcomes []Outcome, err error) {
	s := SessionOf(folder)
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	panes, _ := s.panes()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(panes))
	}
	// tmux closes a pane without waiting for its program, so that is ended first.
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		now, _ := s.panes()
		for _, name := range names {
			if p := now[name]; p.pid > 1 && !p.dead {
				p.signal(signal)
			}
		}
		within(3*time.Second, func() bool {
			now, _ = s.panes()
			return !slices.ContainsFunc(names, func(name inbox.Name) bool { return now[name].id != "" && !now[name].dead })
		})
	}
	var commands script
	for _, name := range names {
		o, box := Outcome{Lane: name, Result: Ended}, store.BoxOf(s.folder, name)
		switch p, ours := panes[name]; {
		case ours:
			if commands.add("kill-pane", "-t", p.id); !awaitFree(box) {
				o.Result, o.Note = Failed, "another process still holds the lane; 'sidedoor lanes --json' has its pid"
			}
		case isTaken(box):
			o.Result, o.Note = Left, "up has not started it; end it where it runs"
		default:
			o.Result = Off
		}
		outcomes = append(outcomes, o)
	}
	if commands.Len() > 0 {
		err = commands.run()
	}
	return outcomes, err
}
