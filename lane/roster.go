package lane

import (
	"strconv"
	"time"

	"sidedoor/inbox"
)

// A State says whether anyone is there to read a lane's mail.
type State string

// The states of a lane.
const (
	Live    State = "live"    // a session holds its lock now
	Offline State = "offline" // a session or reader has been seen, but none holds the lock
	Unknown State = "unknown" // none ever has
)

func (v view) state() State {
	switch remote := v.remote(); {
	case remote != nil && remote.State == "":
		return Unknown
	case remote != nil && v.Live(): // the lock is the bridge's
		return State(remote.State)
	case v.Live():
		return Live
	case v.card != nil || v.Seen():
		return Offline
	}
	return Unknown
}

// Counting stops at these, so that a flooded inbox costs no more than a full one.
const (
	maxCount     = 999
	maxCountSize = 16 << 20
)

// Unread describes the allowed mail that a lane has not read.
type Unread struct {
	Count  int
	More   bool      // counting stopped early
	Oldest time.Time // zero if there is none, or it has no time stamp
}

// String gives the count, as "3" or "999+".
func (u Unread) String() string {
	if u.More {
		return strconv.Itoa(u.Count) + "+"
	}
	return strconv.Itoa(u.Count)
}

// Notice is how a hook or a reminder rings. It holds no word of a peer's, not
// even a name, since hosts show it to the model as their own.
func (u Unread) Notice() string {
	return "Sidedoor: " + u.String() + " unread; check_inbox returns them."
}

// A Status is one row of the roster.
type Status struct {
	Lane   inbox.Name
	State  State
	Unread Unread
	Card   *inbox.Card // nil if the lane has none
	Err    error       // why the lane's files could not be read
}

// Roster returns the status of every lane in the folder, by name.
func (l *Lane) Roster() ([]Status, error) {
	names, err := l.Folder.Lanes()
	roster := make([]Status, len(names))
	for i, name := range names {
		roster[i] = l.Status(name)
	}
	return roster, err
}

// Status returns the status of one lane. It takes no lock and moves no cursor.
func (l *Lane) Status(name inbox.Name) Status {
	v, file, err := l.open(name)
	s := Status{Lane: name, State: v.state(), Card: v.card, Err: err}
	if err == nil {
		defer file.Close()
		s.Unread, s.Err = v.unread(file)
	}
	if remote := v.remote(); remote != nil && remote.Unread > 0 {
		// What the bridge has carried over is older than what still waits here.
		s.Unread = Unread{s.Unread.Count + remote.Unread, s.Unread.More || remote.More, remote.Oldest}
	}
	return s
}

// Unread counts this lane's own unread mail.
func (l *Lane) Unread() (Unread, error) {
	s := l.Status(l.Name)
	return s.Unread, s.Err
}

func (v view) unread(file *inbox.File) (u Unread, err error) {
	place, err := v.readPlace()
	if err != nil {
		return u, err
	}
	size := 0
	_, err = file.Scan(place.cursor, func(line inbox.Line) bool {
		if !admits(v.gate, line) {
			return true
		}
		if u.Count == 0 {
			u.Oldest = inbox.Parse(line.Text).Time()
		}
		if u.More = u.Count == maxCount || size > maxCountSize; !u.More {
			u.Count, size = u.Count+1, size+len(line.Text)
		}
		return !u.More
	})
	return u, err
}
