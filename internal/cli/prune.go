package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/prune"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

// A keepFlag needs a unit, as "30" for days would delete all but the last half minute.
type keepFlag struct{ durationFlag }

func (k *keepFlag) Set(s string) error {
	if number, err := strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && number != 0 {
		return fmt.Errorf("give a unit, as in %vd", number)
	}
	return k.durationFlag.Set(s)
}

func pruneCommand(g *globals) *cobra.Command {
	keep := keepFlag{durationFlag{30 * 24 * time.Hour}}
	cmd := &cobra.Command{
		Use:   "prune [LANE...]",
		Short: "Set aside the inboxes that are wholly read, and delete old mail",
		Long: `Set aside each inbox that is wholly read; 'sidedoor log' still finds that mail.
Delete what was set aside, and read webhook bodies, once older than --keep.
It is safe while lanes and scripts are running.`,
		Example: `  sidedoor prune
  sidedoor prune dev test --keep 7d`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(cmd *cobra.Command, args []string) error {
			names, err := parseNames(args)
			if err != nil {
				return err
			}
			s, err := g.settings()
			if err == nil && len(names) == 0 {
				names, err = store.Lanes(s.Folder)
			} else if err == nil {
				err = prune.RequireFiles(s.Folder, names)
			}
			if err != nil {
				return err
			}
			results, err := prune.Lanes(cmd.Context(), s.Folder, names, keep.Duration)
			out, quiet := newScreen(), true
			for _, result := range results {
				if text := describePrune(result); text != "" {
					out.line("  ", span{string(result.Lane) + ": ", bold}, span{text, plain})
					quiet = false
				}
				if result.Err != nil {
					warn(string(result.Lane) + ": " + result.Err.Error())
					err = cmp.Or[error](err, exit(exitFailed))
				}
			}
			if quiet && err == nil {
				out.line("  ", span{"Nothing to prune in " + string(s.Folder), plain})
			}
			if failed := out.Flush(); failed != nil {
				return failed
			}
			return err
		},
	}
	cmd.Flags().Var(&keep, "keep", "delete what was set aside longer ago than this")
	return cmd
}

func describePrune(r prune.Result) string {
	var parts []string
	if r.SetAside > 0 {
		parts = append(parts, "set aside "+words.Plural(int(r.SetAside), "byte"))
	}
	if r.SetAside > 0 && r.Blocked != "" {
		parts = append(parts, "in it "+r.Blocked+", which no wider list now delivers")
	}
	if r.Inboxes > 0 {
		parts = append(parts, "deleted "+words.Plural(r.Inboxes, "old inbox file"))
	}
	if r.Bodies > 0 {
		parts = append(parts, "deleted "+words.Plural(r.Bodies, "body file"))
	}
	if r.Left != nil {
		parts = append(parts, fmt.Sprintf("left its inbox, as %v", r.Left))
	}
	return strings.Join(parts, "; ")
}

func forgetCommand(g *globals) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "forget LANE",
		Short: "Remove a lane's mail and files",
		Long:  `Remove all files of one lane. A lane that is live is refused, and so is one with unread, blocked or skipped mail.`,
		Example: `  sidedoor forget old-feature
  sidedoor forget reveiw --force`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: g.completeFirstLane,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := inbox.ParseName(args[0])
			if err != nil {
				return usageError{err}
			}
			s, err := g.settings()
			if err == nil {
				err = prune.Forget(cmd.Context(), store.BoxOf(s.Folder, name), force)
			}
			if err != nil {
				return err
			}
			out := newScreen()
			out.line("  ", span{"Lane " + string(name) + " is forgotten.", plain})
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "delete unread mail too")
	return cmd
}
