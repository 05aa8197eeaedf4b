package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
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
			var shown []traffic.Alert
			err := g.overviews(follow, func(o traffic.Overview) error {
				out, alerts := newScreen(), o.Alerts()
				for _, alert := range alerts {
					if !slices.ContainsFunc(shown, func(a traffic.Alert) bool { return a.Key == alert.Key }) {
						out.alert(alert, asJSON)
					}
				}
				shown = alerts
				return out.Flush()
			})
			if err != nil || follow || len(shown) > 0 {
				return err
			}
			if isTerminal(os.Stdout) && !asJSON {
				warn("nothing needs you")
			}
			return exit(exitNothing)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on, and print each new one once")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (s *screen) alert(a traffic.Alert, asJSON bool) {
	if asJSON {
		_ = s.json(a) // Flush has the error
	} else {
		s.line("     ", span{words.Age(a.Since) + "  ", dim}, span{a.Cause + "  ", red}, span{a.Text, plain})
	}
}
