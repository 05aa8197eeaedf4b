package cli

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
	"sidedoor/tailer"
)

func lanesCommand(g *globals) *cobra.Command {
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "lanes",
		Short: "Show where the work stands: who is live, and who owes whom",
		Example: `  sidedoor lanes --watch
  sidedoor lanes --json | jq -r 'select(.unread > 0).lane'`,
		RunE: func(*cobra.Command, []string) error {
			var shown []traffic.LaneJSON
			return g.overviews(watch, func(o traffic.Overview) error {
				// A watch redraws a terminal, and elsewhere prints the list again when it changes.
				out, rows := newScreen(), o.JSON()
				if watch && out.terminal && !asJSON {
					out.paint("\x1b[H\x1b[J", plain)
				} else if reflect.DeepEqual(rows, shown) {
					return nil
				}
				shown = rows
				return out.lanes(o, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "keep the list up to date")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

// overviews shows one overview or, if again is set, one at each poll until a signal comes.
func (g *globals) overviews(again bool, show func(traffic.Overview) error) error {
	s, err := g.settings()
	if err != nil {
		return err
	}
	return untilStopped(again, func() error {
		for ; ; time.Sleep(tailer.PollInterval) {
			o, err := traffic.Look(s)
			if err == nil {
				err = show(o)
			}
			if err != nil || !again {
				return err
			}
		}
	})
}

func (s *screen) lanes(o traffic.Overview, asJSON bool) error {
	switch {
	case asJSON:
		for _, row := range o.JSON() {
			_ = s.json(row) // Flush has the error
		}
	case len(o.Roster) == 0:
		s.line("", span{"No lanes in " + string(o.Folder) + " yet. Start a team with sidedoor up, or one lane with sidedoor run NAME", plain})
	default:
		s.laneTable(o)
	}
	return s.Flush()
}

// laneTable leaves out the columns that a terminal has no room for, from the right.
// Debts then go on a line of their own.
func (s *screen) laneTable(o traffic.Overview) {
	rows := [][]span{{{"LANE", dim}, {"STATE", dim}, {"UNREAD", dim}, {"OLDEST", dim}, {"OWES", dim}, {"WAITS FOR", dim}, {"ALLOWS", dim}}}
	const oldest, owes, waits = 3, 4, 5
	var debts []span
	for _, status := range o.Roster {
		rows = append(rows, laneRow(status, o.Survey))
		debts = append(debts, rows[len(rows)-1][owes])
	}
	drop := func(from, to int) {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], from, to)
		}
	}
	if len(o.Survey.Debts) == 0 {
		drop(owes, waits+1)
	}
	for _, total := columnWidths(rows); s.width > 0 && total > s.width && len(rows[0]) > oldest; _, total = columnWidths(rows) {
		drop(len(rows[0])-1, len(rows[0]))
	}
	s.table(rows, func(n int) {
		if n == 0 {
			return
		}
		if debt := debts[n-1]; len(rows[0]) <= owes && debt.text != "-" {
			s.line("    ", span{"  owes " + debt.text, debt.style})
		}
		if status := o.Roster[n-1]; status.Err != nil {
			s.line("    ", span{"  " + status.Err.Error(), red})
		} else if status.Presence.Deaf != "" {
			s.line("    ", span{"  cannot be woken: " + status.Presence.Deaf, yellow})
		}
	})
}

func laneRow(status mailbox.Status, survey asks.Survey) []span {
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
	debts := survey.Owed(status.Lane)
	owes := span{cmp.Or(asks.Summary(debts), "-"), plain}
	if slices.ContainsFunc(debts, func(d asks.Debt) bool { return d.Stalled != "" }) {
		owes.style = red
	}
	var awaited []string
	for _, d := range survey.Awaited(status.Lane) {
		awaited = append(awaited, string(d.Holder))
	}
	waits := cmp.Or(words.Brief(strings.Join(slices.Compact(awaited), ", "), 40), "-")
	return []span{{string(status.Lane), bold}, stateCell(status), unread, {oldest, plain}, owes, {waits, plain}, {allows, dim}}
}

var stateStyles = map[mailbox.State]style{mailbox.Live: green, mailbox.Offline: dim, mailbox.Unknown: yellow}

func stateCell(status mailbox.Status) span {
	cell := span{string(status.State), stateStyles[status.State]}
	if p := status.Presence; p.Activity != "" {
		cell.text += ", " + string(p.Activity) + " " + words.Age(p.Since)
		if p.Activity == store.NeedsYou || p.Activity == store.Failed {
			cell.style = red
		}
	} else if status.IsShell() {
		cell = span{"shell", plain}
	}
	return cell
}
