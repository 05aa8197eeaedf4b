package cli

import (
	"github.com/spf13/cobra"

	"sidedoor/lane"
)

func readCommand(g *globals) *cobra.Command {
	var options lane.ReadOptions
	var wait waitFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "read",
		Short: "Print this lane's unread messages, and mark them read",
		Long: `Print this lane's unread messages, oldest first, and mark them read.
Nothing is marked unless all of it was written. Exits 3 if there is none.`,
		Example: `  sidedoor read
  sidedoor read --lane omega --wait 10m --json
  sidedoor read --lane dev --last 5`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("read takes no arguments; to read as a lane, write --lane %s", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("last") && (options.Last < 1 || wait.Duration > 0) {
				return usagef("--last takes a number from 1 up, and does not go with --wait")
			}
			l, err := g.actor()
			if err != nil {
				return err
			}
			options.Wait = wait.Duration
			out := newScreen()
			taken, err := l.Read(cmd.Context(), options, func(mail lane.Mail) error {
				err := out.mail(asJSON, mail.Messages...)
				for _, note := range mail.Notes {
					warn(note)
				}
				return err
			})
			if err != nil || taken.Messages > 0 {
				return err
			}
			if out.terminal && !asJSON {
				warn("nothing to read for lane " + string(l.Name))
			}
			return exit(exitNothing)
		},
	}
	flags := cmd.Flags()
	flags.Var(&wait, "wait", "if there is no mail, wait this long for some")
	flags.BoolVar(&options.Peek, "peek", false, "leave the messages unread")
	flags.IntVar(&options.Last, "last", 0, "show the last `N` messages, read or not, and mark nothing")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}
