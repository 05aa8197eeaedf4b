// Package lane holds what a lane can do: send, read and ring. The MCP tools, the
// commands and the hooks all call these verbs, and so can any Go program.
//
// A message is stored, then rung, then read. These are separate facts, and each
// is written down when it happens. Hosts drop pushes and never say so; therefore
// only reading makes a message read, and only once the reader has taken it.
package lane

import (
	"errors"
	"path/filepath"
	"sync/atomic"

	"sidedoor/inbox"
	"sidedoor/tailer"
)

// Human is the person's own lane.
const Human inbox.Name = "human"

// A Lane acts under one name in one folder. It is safe for concurrent use.
type Lane struct {
	Settings
	// card is set while this process owns the lane. It holds even if a full
	// disk left the last session's card in the file.
	card   atomic.Pointer[inbox.Card]
	known  KnownLanes
	oldest oldestMail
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
	return &Lane{Settings: s, known: KnownLanes{Folder: s.Folder}}, nil
}

// Box returns the lane's own files.
func (l *Lane) Box() inbox.Box { return l.Folder.Box(l.Name) }

// Mailbox opens the lane's own mailbox.
func (l *Lane) Mailbox() (*Mailbox, error) {
	return open(&Mailbox{Box: l.Box(), ownCard: l.card.Load(), ownList: l.Allow})
}

// Unread counts the lane's unread mail.
func (l *Lane) Unread() (Unread, error) {
	m, err := l.Mailbox()
	if err != nil {
		return Unread{}, err
	}
	defer m.Close()
	return m.Unread()
}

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
