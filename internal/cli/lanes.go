package cli

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/words"
	"sidedoor/lane"
)

func lanesCommand(g *globals) *cobra.Command {
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "lanes",
		Short: "List the lanes, who is live, and where mail waits",
		Example: `  sidedoor lanes --watch
  sidedoor lanes --json | jq -r 'select(.unread > 0).lane'`,
		RunE: func(*cobra.Command, []string) error {
			s, err := g.settings()
			if err != nil {
				return err
			}
			if watch {
				return untilStopped(func(ctx context.Context) error { return watchLanes(ctx, s, asJSON) })
			}
			roster, err := lane.Roster(s.Folder)
			if err != nil {
				return err
			}
			return newScreen().roster(s.Folder, roster, asks.Look(s.Folder, s.StallAfter), asJSON)
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "keep the list up to date")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

// watchLanes redraws a terminal, and elsewhere prints the list again when it changes.
func watchLanes(ctx context.Context, s lane.Settings, asJSON bool) error {
	folder := s.Folder
	var shown []laneJSON
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		roster, err := lane.Roster(folder)
		if err != nil {
			return err
		}
		survey := asks.Look(folder, s.StallAfter)
		out, rows := newScreen(), rosterJSON(folder, roster, survey)
		if out.terminal && !asJSON {
			out.paint("\x1b[H\x1b[J", plain)
		} else if reflect.DeepEqual(rows, shown) {
			continue
		}
		if err := out.roster(folder, roster, survey, asJSON); err != nil {
			return err
		}
		shown = rows
	}
	return nil
}

type laneJSON struct {
	Lane   inbox.Name     `json:"lane"`
	State  lane.State     `json:"state"`
	Unread int            `json:"unread"`
	More   bool           `json:"more"`
	Oldest time.Time      `json:"oldest,omitzero"`
	Allow  allowlist.List `json:"allow"`
	PID    int            `json:"pid,omitzero"`
	Since  time.Time      `json:"since,omitzero"`
	Host   string         `json:"host,omitzero"`
	Inbox  string         `json:"inbox"`
	Error  string         `json:"error,omitzero"`

	Activity      inbox.Activity `json:"activity,omitzero"`
	ActivitySince time.Time      `json:"activity_since,omitzero"`
	Deaf          string         `json:"cannot_wake,omitzero"`
	Owes          []debtJSON     `json:"owes"`
}

type debtJSON struct {
	ID      string     `json:"id"`
	From    inbox.Name `json:"from"`
	Since   time.Time  `json:"since"`
	Stalled asks.Cause `json:"stalled,omitzero"`
}

func rosterJSON(folder inbox.Folder, roster []lane.Status, survey asks.Survey) []laneJSON {
	rows := make([]laneJSON, len(roster))
	for i, s := range roster {
		row := laneJSON{Lane: s.Lane, State: s.State, Unread: s.Unread.Count, More: s.Unread.More, Oldest: s.Unread.Oldest, Inbox: folder.Box(s.Lane).Path}
		row.Activity, row.ActivitySince, row.Deaf = s.Presence.Activity, s.Presence.Since, s.Presence.Deaf
		if s.Card != nil {
			row.Allow, row.PID, row.Since = s.Card.Allow, s.Card.PID, s.Card.Since
			if s.Card.Remote != nil {
				row.Host = s.Card.Remote.Host
			}
		}
		for _, d := range survey.Owed(s.Lane) {
			row.Owes = append(row.Owes, debtJSON{d.ShownID(), d.From, d.Since, d.Stalled})
		}
		if s.Err != nil {
			row.Error = s.Err.Error()
		}
		rows[i] = row
	}
	return rows
}

var stateStyles = map[lane.State]style{lane.Live: green, lane.Offline: dim, lane.Unknown: yellow}

func stateCell(status lane.Status) span {
	cell := span{string(status.State), stateStyles[status.State]}
	if p := status.Presence; p.Activity != "" {
		if cell.text += ", " + string(p.Activity) + " " + words.Age(p.Since); p.Activity == inbox.NeedsYou || p.Activity == inbox.Failed {
			cell.style = red
		}
	}
	return cell
}

func (s *screen) roster(folder inbox.Folder, roster []lane.Status, survey asks.Survey, asJSON bool) error {
	if asJSON {
		for _, row := range rosterJSON(folder, roster, survey) {
			if err := s.json(row); err != nil {
				return err
			}
		}
		return s.Flush()
	}
	if len(roster) == 0 {
		s.line("", span{"No lanes in " + string(folder) + " yet. Start one with: sidedoor run NAME", plain})
		return s.Flush()
	}
	rows := [][]span{{{"LANE", dim}, {"STATE", dim}, {"UNREAD", dim}, {"OLDEST", dim}, {"ALLOWS", dim}}}
	for _, status := range roster {
		unread, oldest, allows := span{status.Unread.String(), plain}, "-", "*"
		if status.Unread.Count > 0 {
			unread.style, oldest = yellow, status.Unread.Age()
		}
		if status.Card != nil {
			allows = status.Card.Allow.String()
			if remote := status.Card.Remote; remote != nil {
				allows += "  (on " + cmp.Or(remote.Host, "another machine") + ")"
			}
		}
		if status.Err != nil {
			unread, allows = span{"?", red}, "?"
		}
		rows = append(rows, []span{{string(status.Lane), bold}, stateCell(status), unread, {oldest, plain}, {allows, dim}})
		if debts := survey.Owed(status.Lane); len(survey.Debts) > 0 {
			owes := span{cmp.Or(asks.Summary(debts), "-"), plain}
			if slices.ContainsFunc(debts, func(d asks.Debt) bool { return d.Stalled != "" }) {
				owes.style = red
			}
			rows[len(rows)-1] = append(rows[len(rows)-1], owes)
		}
	}
	if len(survey.Debts) > 0 {
		rows[0] = append(rows[0], span{"OWES", dim})
	}
	s.table(rows)
	for _, status := range roster {
		if status.Err != nil {
			s.line("  ", span{string(status.Lane) + ": " + status.Err.Error(), red})
		} else if status.Presence.Deaf != "" {
			s.line("  ", span{string(status.Lane) + " cannot be woken: " + status.Presence.Deaf, yellow})
		}
	}
	return s.Flush()
}
