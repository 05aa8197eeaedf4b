package inbox

// A HostSession is what hooks tell a lane's server about a host that must be
// woken from outside.
type HostSession struct {
	Thread string `json:"thread"` // empty until the host has one to wake
	Busy   bool   `json:"busy"`   // in mid-turn, when hooks do the ringing
}

// HostSession returns the lane's host session, if there is one.
func (b Box) HostSession() (s HostSession, found bool, err error) {
	found, err = b.stateFile(kindSession).load(&s)
	return s, found, err
}

// SaveHostSession replaces the lane's host session.
func (b Box) SaveHostSession(s HostSession) error { return b.stateFile(kindSession).save(s, unsynced) }

// ForgetHostSession removes the lane's host session.
func (b Box) ForgetHostSession() error { return remove(b.path(kindSession)) }
