package traffic

import (
	"time"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// An Overview says where the work stands.
type Overview struct {
	Folder inbox.Folder
	Roster []mailbox.Status
	Survey asks.Survey
}

// Look takes an overview of the folder that some settings name.
func Look(s lane.Settings) (Overview, error) {
	roster, err := mailbox.Roster(s.Folder)
	return Overview{s.Folder, roster, asks.Look(s.Folder, s.StallAfter)}, err
}

// A LaneJSON is one lane, as "lanes --json" and the board have it.
type LaneJSON struct {
	Lane   inbox.Name     `json:"lane"`
	State  mailbox.State  `json:"state"`
	Unread int            `json:"unread"`
	More   bool           `json:"more"`
	Oldest time.Time      `json:"oldest,omitzero"`
	Allow  allowlist.List `json:"allow"`
	PID    int            `json:"pid,omitzero"`
	Since  time.Time      `json:"since,omitzero"`
	Host   string         `json:"host,omitzero"`
	Inbox  string         `json:"inbox"`
	Error  string         `json:"error,omitzero"`

	Role   string `json:"role,omitzero"`
	Dir    string `json:"dir,omitzero"`
	Branch string `json:"branch,omitzero"`

	Activity      store.Activity `json:"activity,omitzero"`
	ActivitySince time.Time      `json:"activity_since,omitzero"`
	Deaf          string         `json:"cannot_wake,omitzero"`
	Shell         bool           `json:"shell,omitzero"`
	Owes          []DebtJSON     `json:"owes"`
}

// A DebtJSON is one open ask to a lane.
type DebtJSON struct {
	ID      string     `json:"id"`
	From    inbox.Name `json:"from"`
	Since   time.Time  `json:"since"`
	Stalled asks.Cause `json:"stalled,omitzero"`
}

// JSON returns the lanes.
func (o Overview) JSON() []LaneJSON {
	rows := make([]LaneJSON, len(o.Roster))
	for i, s := range o.Roster {
		row := LaneJSON{Lane: s.Lane, State: s.State, Unread: s.Unread.Count, More: s.Unread.More, Oldest: s.Unread.Oldest, Inbox: store.BoxOf(o.Folder, s.Lane).Path}
		row.Activity, row.ActivitySince, row.Deaf, row.Shell = s.Presence.Activity, s.Presence.Since, s.Presence.Deaf, s.IsShell()
		row.Role, row.Dir, row.Branch = s.Launch.Role, s.Launch.Dir, project.Branch(s.Launch.Dir)
		if s.Card != nil {
			row.Allow, row.PID, row.Since = s.Card.Allow, s.Card.PID, s.Card.Since
			if s.Card.Remote != nil {
				row.Host = s.Card.Remote.Host
			}
		}
		for _, d := range o.Survey.Owed(s.Lane) {
			row.Owes = append(row.Owes, DebtJSON{d.ShownID(), d.Asker(), d.Since, d.Stalled})
		}
		if s.Err != nil {
			row.Error = s.Err.Error()
		}
		rows[i] = row
	}
	return rows
}
