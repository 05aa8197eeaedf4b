// Package lane holds what a lane can do: send, read, wait, withdraw and ring. The MCP
// tools, the commands and the hooks all call these verbs, and so can any Go program.
//
// Hosts drop pushes and never say so; therefore only reading makes a message read,
// and only once the reader has taken it.
package lane

import (
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/tailer"
)

// Human is the person's own lane.
const Human = mailbox.Human

// A Lane acts under one name in one folder. It is safe for concurrent use.
type Lane struct {
	Settings
	// card is set while this process owns the lane. It holds even if a full
	// disk left the last session's card in the file.
	card     atomic.Pointer[store.Card]
	asks     asks.Tracker
	oldest   oldestMail
	lastCard store.LastCard // of a target
}

// New returns the lane that the settings describe. It touches no file.
func New(s Settings) (*Lane, error) {
	var err error
	if s.Name, err = inbox.ParseName(string(s.Name)); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(string(s.Folder)) {
		return nil, errors.New("the lane's Folder is not a full path; give one, or use LoadSettings")
	}
	l := &Lane{Settings: s}
	l.asks.Box, l.asks.Open = store.BoxOf(s.Folder, s.Name), l.open
	l.asks.Limits = func() (time.Duration, int) { return l.StallAfter, l.LoopLimit }
	return l, nil
}

// Box returns the lane's own files.
func (l *Lane) Box() store.Box { return l.asks.Box }

func (l *Lane) open() (*mailbox.Mailbox, error) {
	return mailbox.OpenOwn(l.Box(), l.card.Load(), l.Allow)
}

// Unread counts the lane's unread mail.
func (l *Lane) Unread() (mailbox.Unread, error) {
	m, err := l.open()
	if err != nil {
		return mailbox.Unread{}, err
	}
	defer m.Close()
	return m.Unread()
}

// Untold counts the notices of stalls that the lane's agent has yet to have. The serial changes with each new one.
func (l *Lane) Untold() (count, serial int) { return l.asks.Untold() }

// Remind is for the end of a turn. It returns words for the agent if that leaves an
// ask open of which it has not been reminded. They hold no word of a peer's.
func (l *Lane) Remind() string { return l.asks.Remind() }

// Redeliver is for a conversation that knows nothing of what the lane owes. It makes
// the open asks unread again, and they then say that they were begun.
func (l *Lane) Redeliver() { l.asks.Redeliver(l.Log) }

// Watch returns a watcher on the lane's inbox, which it makes if need be.
func (l *Lane) Watch() (*tailer.Watcher, error) {
	if err := l.Box().Create(); err != nil {
		return nil, err
	}
	watcher := l.newWatcher()
	watcher.Add(l.Box().Path)
	return watcher, nil
}

func (l *Lane) newWatcher() *tailer.Watcher {
	if l.PollOnly {
		return tailer.NewPoller(l.Log)
	}
	return tailer.NewWatcher(l.Log)
}
