package store

import (
	"cmp"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
)

// A Launch says how run last started a lane. Whoever can send mail can change it,
// so it is shown, and no command or role is ever taken from it.
type Launch struct {
	At   time.Time `json:"at"`
	Host string    `json:"host,omitzero"` // empty for a program that is no agent host
	// Wired is set if run has given the host a server, so that the lane is to go live.
	Wired bool   `json:"wired,omitzero"`
	Dir   string `json:"dir"`
	Role  string `json:"role,omitzero"`
	// Team is the folder of the file that the lane's entry is in, and Entry a digest of that entry.
	Team  string `json:"team,omitzero"`
	Entry string `json:"entry,omitzero"`
	// HadFlags is set if the command line had more than the host's name.
	HadFlags bool `json:"had_flags,omitzero"`
	// HadMode is set if it named a mode of permissions, which a conversation keeps.
	HadMode bool `json:"had_mode,omitzero"`
	// FolderGiven is set if the lanes' folder is not the one that would have been found.
	FolderGiven bool `json:"folder_given,omitzero"`
	// Resumed is set if the lane went back to its conversation. Note says why it could not,
	// or how else it has started otherwise than the person may expect.
	Resumed bool   `json:"resumed,omitzero"`
	Note    string `json:"note,omitzero"`
	// Conversation is the last that the lane has had, under this launch or an earlier one.
	Conversation Conversation `json:"conversation,omitzero"`
}

// A Conversation is one that a host can go back to.
type Conversation struct {
	Host string `json:"host"`
	ID   string `json:"id"`
	// Transcript is where the host keeps it, if the host has said.
	Transcript string `json:"transcript,omitzero"`
	// Dir is the folder in which it was last open.
	Dir string `json:"dir,omitzero"`
	// Role and Entry are digests of those under which it was last open.
	Role    string `json:"role"`
	Entry   string `json:"entry,omitzero"`
	HadMode bool   `json:"had_mode,omitzero"`
}

// Launch is the file that holds the lane's Launch.
func (b Box) Launch() File[Launch] { return File[Launch]{b.path(launchFile), Durable} }

// Remember records the conversation that a lane is in, if run has started it on that host.
func (b Box) Remember(c Conversation) error {
	if !exists(b.path(launchFile)) {
		return nil
	}
	return b.Launch().Update(func(l *Launch, _ error) error {
		if c.Dir, c.Role, c.Entry, c.HadMode = l.Dir, inbox.DerivedID(l.Role), l.Entry, l.HadMode; c.ID == l.Conversation.ID {
			c.Transcript = cmp.Or(c.Transcript, l.Conversation.Transcript)
		}
		if l.Host != c.Host || l.Conversation == c {
			return ErrUnchanged
		}
		l.Conversation = c
		return nil
	})
}

// BeginStart says that the lane's host is on its way, until EndStart or until the lock is
// released. It returns a nil lock if another is on its way already.
func (b Box) BeginStart() (*disk.Lock, error) {
	lock, err := b.lockAlone(startLock)
	if lock != nil {
		touch(b.path(startLock), 0)
	}
	return lock, err
}

// EndStart says that the host is ready. It may be called by any process.
func (b Box) EndStart() error { return disk.Remove(b.path(startLock)) }

// Starting reports whether the lane's host is on its way, and since when.
func (b Box) Starting() (since time.Time, is bool) {
	if path := b.path(startLock); disk.IsLocked(path, disk.Shared) {
		file := stat(path)
		return time.Unix(0, file.Modified), file != Stat{}
	}
	return since, false
}
