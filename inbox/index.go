package inbox

import "time"

// An Index lists the messages that were unread in a part of the inbox, so that
// the next count need not go through the blocked lines between them again. It
// is only a shortcut: removing it loses nothing.
type Index struct {
	Basis  Basis     `json:"basis"` // it holds only while this stays the same
	From   int64     `json:"from"`
	To     Cursor    `json:"to"`
	Unread []Indexed `json:"unread"`
	// Quiet lists the fyi messages apart, so that a flood of them hides no other.
	Quiet []Indexed `json:"quiet,omitzero"`
}

// A Basis is all that, by changing, can make a line unread that was not.
type Basis struct {
	Edition      int    `json:"edition"`
	PutBacks     int    `json:"put_backs"`
	Allow        string `json:"allow"`
	EarlierUntil int64  `json:"earlier_until"`
}

// Indexed is one message in an Index.
type Indexed struct {
	Offset int64  `json:"offset"`
	Size   int    `json:"size"`
	From   string `json:"from"`
	// Stored is the message's own time or, if Bound is set, the latest that it can have come.
	Stored time.Time `json:"stored"`
	Bound  bool      `json:"bound,omitzero"`
}

// Index returns the lane's index, and false if it has no sound one.
func (b Box) Index() (index Index, ok bool) {
	found, err := b.stateFile(kindIndex).load(&index)
	return index, found && err == nil
}

// SaveIndex replaces the lane's index.
func (b Box) SaveIndex(index Index) error { return b.stateFile(kindIndex).save(index, unsynced) }
