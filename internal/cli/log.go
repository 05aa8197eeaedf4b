package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/traffic"
	"sidedoor/lane"
)

func logCommand(g *globals) *cobra.Command {
	var q traffic.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "log [LANE...]",
		Short: "Show the traffic between lanes, and how far each message has come",
		Long: `Show the mail to all lanes, or to those named, merged by time. Each message is
waiting, rung, read or blocked; a blocked one's text is left out. Marks nothing.`,
		Example: `  sidedoor log -f
  sidedoor log dev test -n 200 --json`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if q.Last < 0 {
				return usagef("-n takes a number from 0 up")
			}
			if q.Lanes, err = parseNames(args); err != nil {
				return err
			}
			s, err := g.settings()
			if err != nil {
				return err
			}
			out := newScreen()
			var failure error
			q.Folder, q.Flush = s.Folder, out.Flush
			q.Failed = func(err error) {
				warn(err.Error())
				failure = exit(exitFailed)
			}
			q.Show = func(name inbox.Name, e lane.Entry) error { return out.entry(name, e, asJSON) }
			if q.Follow {
				return untilStopped(func(ctx context.Context) error { return traffic.Log(ctx, q) })
			}
			return cmp.Or(traffic.Log(cmd.Context(), q), failure)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&q.Follow, "follow", "f", false, "go on with new messages")
	flags.IntVarP(&q.Last, "lines", "n", 50, "show the last `N` messages")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

type entryJSON struct {
	Lane   inbox.Name    `json:"lane"`
	From   string        `json:"from"`
	State  lane.Delivery `json:"state"`
	Offset int64         `json:"offset"`
	inbox.Message
	Since time.Time `json:"state_since,omitzero"`
	Error string    `json:"error,omitzero"`
}

var deliveryStyles = map[lane.Delivery]style{lane.Waiting: yellow, lane.Rung: yellow, lane.Read: green, lane.Forwarded: cyan, lane.Blocked: red, lane.Skipped: red}

func (s *screen) entry(to inbox.Name, e lane.Entry, asJSON bool) error {
	if asJSON {
		row := entryJSON{Lane: to, From: inbox.Sender(e.From), State: e.Delivery, Offset: e.Offset, Message: e.Message, Since: e.Since}
		if e.Why != nil {
			row.Error = e.Why.Error()
		}
		return s.json(row)
	}
	s.message([]span{
		{clock(e.Message.Time()), dim},
		{fmt.Sprintf("  %-7s", e.Delivery), deliveryStyles[e.Delivery]},
		{"  " + inbox.Sender(e.From) + " → " + string(to), bold},
	}, e.Message)
	if e.Why != nil {
		s.text(inbox.Line{Offset: e.Offset, Fault: e.Why}.Skipped().Error(), dim)
	} else if e.Delivery == lane.Blocked {
		s.text(fmt.Sprintf("(text withheld; it is at byte %d of the inbox)", e.Offset), dim)
	}
	return nil // Flush has any error
}
