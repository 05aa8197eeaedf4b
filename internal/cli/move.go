package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/lane"
)

func cancelCommand(g *globals) *cobra.Command {
	return moveCommand(g, &cobra.Command{
		Use:   "cancel ID [WHY...]",
		Short: "Withdraw an ask, and all work that was asked for on its behalf",
		Long: `Withdraw an open ask, and tell its holder and its asker.
Its asker may do so, any asker further up, and human.`,
		Example:           `  sidedoor cancel k3o6qgju5f73 "we no longer need it"`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}, "withdrawn from %s, id=%s", func(l *lane.Lane, id string, why []string) (lane.Receipt, error) {
		return l.Cancel(id, strings.TrimSpace(strings.Join(why, " ")))
	})
}

func reassignCommand(g *globals) *cobra.Command {
	return moveCommand(g, &cobra.Command{
		Use:   "reassign ID LANE",
		Short: "Give an ask to another lane",
		Long: `Give an open ask to another lane, with its holder's notes. Its asker gets that lane's
answer, and its old holder is told. Its asker may do so, any asker further up, and human.`,
		Example:           `  sidedoor reassign k3o6qgju5f73 w2`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: g.completeLanes,
	}, "reassigned to %s, id=%s", func(l *lane.Lane, id string, rest []string) (lane.Receipt, error) {
		to, err := inbox.ParseName(rest[0])
		if err != nil {
			return lane.Receipt{}, usageError{err}
		}
		return l.Reassign(id, to)
	})
}

// moveCommand completes a command that takes an ask from its holder. Done gets a lane and the ask's id.
func moveCommand(g *globals, cmd *cobra.Command, done string, move func(l *lane.Lane, id string, rest []string) (lane.Receipt, error)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print the receipt as a JSON object")
	adviseOnFlags(cmd, `put "--" before an id or a text that starts with a dash`)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		l, err := g.actor()
		if err != nil {
			return err
		}
		id := strings.TrimSpace(args[0])
		receipt, err := move(l, id, args[1:])
		if err != nil {
			return err
		}
		if receipt.Warning != "" {
			warn("warning: " + receipt.Warning)
		}
		out := newScreen()
		if *asJSON {
			_ = out.json(receipt) // Flush has the error
		} else {
			out.line("  ", span{fmt.Sprintf(done, receipt.To, inbox.ShowID(id)), plain})
		}
		return out.Flush()
	}
	return cmd
}
