package inbox

import "time"

// An Activity is what a live lane's agent is doing. It is empty if its host does not say.
type Activity string

// The activities.
const (
	Idle     Activity = "idle"
	Busy     Activity = "busy"
	NeedsYou Activity = "needs-you" // a permission dialog or a question is open
	Failed   Activity = "failed"    // an API error ended its turn
)

// Presence is the part of a lane's session file that anyone may read. The rest
// is for the host's own adapter.
type Presence struct {
	// Holder is that of the card under which this was written. Under any other, none of it holds.
	Holder   string    `json:"holder"`
	Host     string    `json:"host,omitzero"`
	Activity Activity  `json:"activity,omitzero"`
	Since    time.Time `json:"since,omitzero"` // of the activity
	// Deaf says why nothing can wake the lane, if that is known.
	Deaf string `json:"deaf,omitzero"`
}

// LoadSession reads the session file into a struct. It reports false if there is no sound one.
func (b Box) LoadSession(into any) bool {
	found, err := b.stateFile(kindSession).load(into)
	return found && err == nil
}

// SaveSession replaces the session file. Hold LockSession from loading it until then.
func (b Box) SaveSession(session any) error { return b.stateFile(kindSession).save(session, unsynced) }
