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
	now := panes
	lingers := func(name inbox.Name) bool {
		return panes[name].runs() && (now[name].runs() || isTaken(store.BoxOf(folder, name)))
	}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		for _, name := range names {
			if !lingers(name) {
				continue
			}
			if panes[name].signal(signal); signal == syscall.SIGKILL {
				panes[name].disown(store.BoxOf(folder, name))
			}
		}
		within(3*time.Second, func() bool {
			now, _ = s.panes()
			return !slices.ContainsFunc(names, lingers)
		})
	}
	var commands script
	for _, name := range names {
		o, box := Outcome{Lane: name, Result: Ended}, store.BoxOf(folder, name)
		if id := now[name].id; id != "" {
			commands.add("kill-pane", "-t", id)
		}
		switch p := panes[name]; {
		case lingers(name):
			o.Result, o.Note = Failed, "another process still holds the lane; 'sidedoor lanes --json' has its pid"
		case p.runsElsewhere(box):
			o.Result, o.Note = Left, "up has not started it; end it where it runs"
		case p.id == "":
			if o.Result = Off; !box.Known() {
				o.Note = "no lane of that name has run here"
			}
		}
		outcomes = append(outcomes, o)
	}
	if commands.Len() > 0 {
		err = commands.run()
		// A server with no session left exits, and would drop the next up's commands as it does.
		within(time.Second, func() bool {
			sessions, gone := tmux("", "list-sessions")
			return sessions != "" || gone != nil
		})
	}
	return outcomes, err
}
