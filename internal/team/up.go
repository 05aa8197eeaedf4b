package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/host"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A Result is what has become of a lane.
type Result string

// The results.
const (
	Started  Result = "started"
	Resumed  Result = "resumed"
	Running  Result = "already running"
	NeedsYou Result = "needs you"
	Failed   Result = "failed"
	Ended    Result = "ended"
	Left     Result = "left running"
	Off      Result = "not running"
)

// An Outcome is what up or down has to say of one lane.
type Outcome struct {
	Lane      inbox.Name
	Result    Result
	Note      string
	LastWords []string
}

const (
	pollEvery = 25 * time.Millisecond
	// grace is how long a program is watched that cannot say when it is ready.
	grace    = 2 * time.Second
	atDialog = "it most likely waits at a dialog in its window"
)

// RunWords are the arguments with which the binary starts a lane in the file's folder.
func RunWords(name inbox.Name, fresh bool) []string {
	if fresh {
		return []string{"run", string(name)}
	}
	return []string{"run", string(name), "--resume"}
}

// Up starts those of some entries that are not running, and waits until each is
// ready, has failed, or has had its time.
func Up(f *File, entries []Entry, settings lane.Settings, fresh bool) ([]Outcome, error) {
	if err := os.MkdirAll(string(settings.Folder), 0o700); err != nil {
		return nil, disk.Explain(err)
	}
	s := SessionOf(settings.Folder)
	outcomes, before, err := s.startAll(f, entries, settings, fresh)
	if err != nil {
		return nil, err
	}
	isOpen := func(o Outcome) bool { return o.Result == "" }
	for start := time.Now(); slices.ContainsFunc(outcomes, isOpen); {
		time.Sleep(pollEvery + time.Since(start)/20)
		panes, _ := s.panes()
		for i, o := range outcomes {
			// One that has started can still end while others are waited for.
			if isOpen(o) || (o.Result == Started || o.Result == Resumed) && !panes[o.Lane].runs() {
				outcomes[i] = settle(store.BoxOf(s.folder, o.Lane), panes[o.Lane], before[o.Lane], start)
			}
		}
	}
	return outcomes, nil
}

// startAll also returns when each lane that it starts was launched before.
func (s Session) startAll(f *File, entries []Entry, settings lane.Settings, fresh bool) (outcomes []Outcome, before map[inbox.Name]time.Time, err error) {
	wiring, err := host.NewWiring(settings)
	if err != nil {
		return nil, nil, err
	}
	unlock, err := s.lock()
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	var commands script
	panes, home := s.panes()
	target := cmp.Or(home.id, "="+s.name) + ":"
	before = map[inbox.Name]time.Time{}
	for _, e := range entries {
		box, p := store.BoxOf(s.folder, e.Name), panes[e.Name]
		last, _ := box.Launch().Load()
		if p.runs() || p.runsElsewhere(box) {
			outcomes = append(outcomes, running(box, e, last, p))
			continue
		}
		place := "" // a new window
		if commands.Len() == 0 {
			isNew := home.id == ""
			if isNew {
				s.open(&commands, countAlerts(wiring.Program, settings))
				place = target
			}
			if isNew || os.Getenv(host.EnvLaunch) == "" { // an agent's environment holds its own lane's wiring
				shareEnv(&commands, target)
			}
			commands.add("set-option", "-t", target, "@sidedoor_dir", f.Dir())
		}
		if p.atHome {
			place = target + "." + p.id
		} else if p.id != "" { // a session of the person's has another environment
			commands.add("kill-pane", "-t", p.id)
		}
		s.start(&commands, target, place, e.Name, slices.Concat([]string{wiring.Program}, RunWords(e.Name, fresh), []string{"--dir", string(s.folder)}))
		outcomes, before[e.Name] = append(outcomes, Outcome{Lane: e.Name}), last.At
	}
	for _, name := range slices.Sorted(maps.Keys(panes)) {
		if _, listed := f.Entry(name); !listed && panes[name].runs() {
			outcomes = append(outcomes, Outcome{Lane: name, Result: Left, Note: "the file has no entry for it; to end it, run: " + sanitize.Command("sidedoor", "down", string(name))})
		}
	}
	if commands.Len() > 0 {
		err = commands.run()
	}
	return outcomes, before, err
}

func countAlerts(program string, s lane.Settings) string {
	return sanitize.Command("env", lane.EnvStall+"="+s.StallAfter.String(), lane.EnvName+"=", program, "alerts", "--json", "--dir", string(s.Folder)) + " | grep -c ."
}

// lock keeps any other up or down on this folder waiting.
func (s Session) lock() (unlock func(), err error) {
	folder, err := os.Open(string(s.folder))
	if err != nil {
		return nil, disk.Explain(err)
	}
	for range 30 {
		if err = disk.Wait(context.Background(), folder, disk.Exclusive); !errors.Is(err, disk.ErrBusy) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s (%w); let any other up or down end, and try again", s.folder, err), folder.Close())
	}
	return (&disk.Lock{File: folder}).Release, nil
}

func isTaken(box store.Box) bool {
	_, starting := box.Starting()
	return starting || box.Live()
}

// runsElsewhere reports whether a lane is taken, though its pane is dead or missing.
// It allows for a server, which outlasts its host by a moment.
func (p pane) runsElsewhere(box store.Box) bool {
	if p.dead {
		p.disown(box)
	}
	return isTaken(box) && (p.id == "" || !within(3*time.Second, func() bool { return !isTaken(box) }))
}

// disown takes the start lock from any daemon that has inherited it from the pane's program.
func (p pane) disown(box store.Box) {
	if card, _ := box.Card(); card != nil && card.PID == p.pid {
		_ = box.EndStart() // or else the lane shows as taken
	}
}

func within(patience time.Duration, holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(pollEvery) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

func running(box store.Box, e Entry, last store.Launch, p pane) Outcome {
	o := Outcome{Lane: e.Name, Result: Running}
	card, _ := box.Card()
	_, starting := box.Starting()
	switch _, presence := mailbox.StateOf(box, card); {
	case presence.Activity == store.NeedsYou:
		o.Note = atDialog
	case starting && last.Wired:
		o.Note = "not ready yet"
	case !p.runs():
		o.Note = "outside this tmux session"
	}
	if changed := last.Team != "" && last.Entry != e.Digest(); changed && p.runs() {
		o.Note = "its entry has changed; to apply that, run: " + sanitize.Command("sidedoor", "down", string(e.Name)) + " && " + sanitize.Command("sidedoor", "up", string(e.Name))
	} else if changed {
		o.Note = "outside this tmux session, and its entry has changed; to apply that, end it and run up again"
	}
	return o
}

// settle returns an outcome with no result for as long as the lane is on its way.
func settle(box store.Box, p pane, before, start time.Time) Outcome {
	o := Outcome{Lane: box.Lane}
	launch, _ := box.Launch().Load()
	_, starting := box.Starting()
	launched := !launch.At.Equal(before) && (!starting || !launch.Wired)
	switch {
	case p.id == "":
		o.Result, o.Note = Failed, "its window is gone; unless you have closed it, look for exit-unattached or a hook in your tmux configuration"
	case p.dead:
		o.Result = Ended
		if code := p.exit(); code != "0" {
			o.Result, o.Note = Failed, "its program has ended, with "+code
		}
		o.LastWords = p.lastWords()
	case launched && launch.Resumed && box.Live():
		o.Result, o.Note = Resumed, launch.Note
	case launched && (box.Live() || !launch.Wired && time.Since(launch.At) > grace):
		o.Result, o.Note = Started, launch.Note
		if launch.Host == "" && launch.Role != "" {
			o.Note = "with no role, and nothing wakes it; if it starts an agent host, name that with host"
		}
		if !box.Live() {
			o.Note = strings.TrimPrefix(o.Note+"; it still runs after "+grace.String()+", but Sidedoor cannot tell whether it is ready", "; ")
		}
	case time.Since(start) > mailbox.StartTime:
		o.Result, o.Note = NeedsYou, atDialog
	}
	return o
}
