// Package lane holds what a lane can do: send, read, ring and look at the
// others. The MCP tools, the commands and the hooks all call these verbs.
//
// A message is stored, then rung, then read, and these are three separate
// facts. Hosts drop pushes and never say so; therefore only reading moves the
// read cursor, and only once the reader has taken the mail.
package lane

import (
	"sync/atomic"

	"github.com/rs/zerolog"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/tailer"
)

// A Lane acts under one name in one folder. It is safe for concurrent use.
type Lane struct {
	Settings
	log        zerolog.Logger
	newWatcher func(zerolog.Logger) *tailer.Watcher
	claimed    atomic.Bool // this process is the lane's live session
	known      knownNames
}

// New returns the lane that the settings describe. It touches no file.
func New(s Settings, log zerolog.Logger) *Lane {
	return &Lane{Settings: s, log: log, newWatcher: tailer.NewWatcher}
}

// Box returns the lane's own files.
func (l *Lane) Box() inbox.Box { return l.Folder.Box(l.Name) }

// A view is a lane as this process sees it.
type view struct {
	inbox.Box
	card *inbox.Card    // nil if it has none
	gate allowlist.Gate // this process's own list for the lane, then any card's
}

// look finds out whom a lane admits. Its card binds every reader; the variable
// can only narrow that, and only for the lane that it speaks for.
func (l *Lane) look(name inbox.Name) (view, error) {
	v := view{Box: l.Folder.Box(name), gate: allowlist.Gate{l.AllowlistFor(name)}}
	var err error
	v.card, err = v.Card()
	if name == l.Name && l.claimed.Load() {
		return v, nil // even if a full disk left the last session's card in place
	}
	if v.card != nil {
		v.gate = append(v.gate, v.card.Allow)
	}
	return v, err
}

// remote returns nil for a lane that lives on this machine.
func (v view) remote() *inbox.Remote {
	if v.card == nil {
		return nil
	}
	return v.card.Remote
}

// open looks at a lane and opens its inbox.
func (l *Lane) open(name inbox.Name) (view, *inbox.File, error) {
	v, err := l.look(name)
	if err != nil {
		return v, nil, err
	}
	file, err := v.Open()
	return v, file, err
}

// admits reports whether a line may reach the lane, parsing it only if it must.
func admits(gate allowlist.Gate, line inbox.Line) bool {
	return line.Fault == nil && (gate.Open() || gate.Admits(inbox.Parse(line.Text).From()))
}
