package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/tailer"
)

func alertsCommand(g *globals) *cobra.Command {
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use:   "alerts",
		Short: "Show what needs you now, and what to do",
		Long: `Show a line for each lane and cause: one that waits for your answer, needs you, has
failed or has stalled asks; a braked loop; your own unread mail. Exits 3 if there is none.`,
		Example: `  sidedoor alerts -f | while IFS= read -r line; do notify-send -- Sidedoor "$line"; done`,
		RunE: func(*cobra.Command, []string) error {
			s, err := g.settings()
			if err != nil {
				return err
			}
			if follow {
				return untilStopped(func(ctx context.Context) error { return followAlerts(ctx, s, asJSON) })
			}
			shown, err := showAlerts(s, nil, asJSON)
			if err != nil || len(shown) > 0 {
				return err
			}
			if newScreen().terminal && !asJSON {
				warn("nothing needs you")
			}
			return exit(exitNothing)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on, and print each new one once")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func followAlerts(ctx context.Context, s lane.Settings, asJSON bool) (err error) {
	for shown := map[string]bool{}; ctx.Err() == nil && err == nil; time.Sleep(tailer.PollInterval) {
		shown, err = showAlerts(s, shown, asJSON)
	}
	return err
}

// showAlerts prints those that have not been shown, and returns the keys of all.
func showAlerts(s lane.Settings, shown map[string]bool, asJSON bool) (map[string]bool, error) {
	overview, err := traffic.Look(s)
	if err != nil {
		return nil, err
	}
	out, keys := newScreen(), map[string]bool{}
	for _, alert := range overview.Alerts() {
		switch keys[alert.Key] = true; {
		case shown[alert.Key]:
		case asJSON:
			_ = out.json(alert) // Flush has the error
		default:
			out.line("     ", span{words.Age(alert.Since) + "  ", dim}, span{alert.Cause + "  ", red}, span{alert.Text, plain})
		}
	}
	return keys, out.Flush()
}
