package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sidedoor/lane"
)

type readFlags struct {
	options lane.ReadOptions
	wait    durationFlag
	asJSON  bool
}

func readCommand(g *globals) *cobra.Command {
	var f readFlags
	cmd := &cobra.Command{
		Use:   "read",
		Short: "Print this lane's unread messages, and mark them read",
		Long: `Print this lane's unread messages, oldest first, and mark them read.
Nothing is marked unless all of it was taken. Exits 3 if there is none.
At a prompt, another lane that is live is only peeked at.`,
		Example: `  sidedoor read
  sidedoor read --lane omega --wait 10m --json -n 1
  sidedoor read --lane dev --last 5`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("read takes no arguments; to read as a lane, write --lane %s", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch given := cmd.Flags().Changed; {
			case given("last") && (f.options.Last < 1 || f.wait.Duration > 0 || given("limit")):
				return usagef("--last takes a number from 1 up, and goes with neither --wait nor -n")
			case given("limit") && f.options.Limit < 1:
				return usagef("-n takes a number from 1 up")
			}
			l, err := g.actor()
			if err != nil {
				return err
			}
			return f.read(cmd, l)
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.wait, "wait", "if there is no mail, wait this long for some")
	flags.IntVarP(&f.options.Limit, "limit", "n", 0, "take at most `N` messages")
	flags.BoolVar(&f.options.Peek, "peek", false, "leave the messages unread")
	flags.IntVar(&f.options.Last, "last", 0, "show the last `N` messages, read or not, and mark nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (f *readFlags) read(cmd *cobra.Command, l *lane.Lane) error {
	o, out := f.options, newScreen()
	o.Wait = f.wait.Duration
	if !o.Peek && o.Last == 0 && l.Visitor && (out.terminal || wasTyped()) && l.Box().Live() {
		warn(fmt.Sprintf("lane %s is live, so this is only a peek and its mail stays unread; to take it, set %s=%[1]s", l.Name, lane.EnvName))
		o.Peek = true
	}
	var pipe *checkedPipe
	if !o.Peek && o.Last == 0 {
		pipe = checkPipe(os.Stdout)
	}
	if pipe != nil {
		out.Reset(pipe)
	}

	taken, err := l.Read(cmd.Context(), o, func(page lane.Page) error {
		err := out.mail(f.asJSON, page.Messages...)
		for _, note := range page.Notes {
			warn(note)
		}
		if err == nil && page.Last && pipe != nil {
			err = pipe.finish()
		}
		return err
	})
	if err != nil || taken.Messages > 0 {
		return err
	}
	if doubt := l.Doubt(); doubt != "" {
		warn(doubt)
	} else if out.terminal && !f.asJSON {
		warn("nothing to read for lane " + string(l.Name))
	}
	return exit(exitNothing)
}
