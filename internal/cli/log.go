package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/lane"
)

func logCommand(g *globals) *cobra.Command {
	var view lane.LogView
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "log [LANE...]",
		Short: "Show the traffic between lanes, and how far each message has come",
		Long: `Show the mail of all lanes, or of those named, merged by time. Each message is
waiting, rung, read or blocked; a blocked one's text is left out. Marks nothing.`,
		Example: `  sidedoor log -f
  sidedoor log dev test -n 200 --json`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if view.Last < 0 {
				return usagef("-n takes a number from 0 up")
			}
			if view.Lanes, err = parseNames(args); err != nil {
				return err
			}
			l, err := g.onlooker()
			if err != nil {
				return err
			}
			out := newScreen()
			var trouble error
			view.Trouble = func(err error) {
				warn(err.Error())
				trouble = exit(exitFailed)
			}
			view.Show = func(entries []lane.Entry) error { return out.entries(entries, asJSON) }
			if view.Follow {
				return untilStopped(func(ctx context.Context) error { return l.Log(ctx, view) })
			}
			if err := l.Log(cmd.Context(), view); err != nil {
				return err
			}
			return trouble
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&view.Follow, "follow", "f", false, "go on with new messages")
	flags.IntVarP(&view.Last, "lines", "n", 50, "show the last `N` messages")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

type entryJSON struct {
	Lane   inbox.Name `json:"lane"`
	From   string     `json:"from"`
	State  lane.Fate  `json:"state"`
	Offset int64      `json:"offset"`
	inbox.Message
	Error string `json:"error,omitzero"`
}

var fateStyles = map[lane.Fate]style{lane.Waiting: yellow, lane.Rung: yellow, lane.Read: green, lane.Forwarded: cyan, lane.Blocked: red, lane.Skipped: red}

func (s *screen) entries(entries []lane.Entry, asJSON bool) error {
	for _, e := range entries {
		if !asJSON {
			s.entry(e)
			continue
		}
		row := entryJSON{Lane: e.Lane, From: e.Sender, State: e.Fate, Offset: e.Offset, Message: e.Message}
		if e.Fault != nil {
			row.Error = e.Fault.Error()
		}
		if err := s.json(row); err != nil {
			return err
		}
	}
	return s.Flush()
}

func (s *screen) entry(e lane.Entry) {
	s.message([]span{
		{clock(e.Message.Time()), dim},
		{fmt.Sprintf("  %-7s", e.Fate), fateStyles[e.Fate]},
		{"  " + e.Sender + " → " + string(e.Lane), bold},
	}, e.Message)
	if e.Fault != nil {
		s.text(inbox.Line{Offset: e.Offset, Fault: e.Fault}.Skipped(), dim)
	} else if e.Fate == lane.Blocked {
		s.text(fmt.Sprintf("(text withheld; it is at byte %d of the inbox)", e.Offset), dim)
	}
}
