package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/launch"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// globals are the flags that every command takes.
type globals struct {
	lane nameFlag
	dir  string
}

func (g *globals) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Var(&g.lane, "lane", "act as this lane (default $"+lane.EnvName+")")
	flags.StringVar(&g.dir, "dir", "", "the `folder` of inboxes (default $"+lane.EnvDir+")")
	_ = root.RegisterFlagCompletionFunc("lane", g.completeLanes)
	_ = root.MarkPersistentFlagDirname("dir")
}

func (g *globals) settings() (lane.Settings, error) {
	return lane.LoadSettings(inbox.Name(g.lane), g.dir)
}

// actor returns the lane that sends or reads. Only a person may go unnamed.
func (g *globals) actor() (*lane.Lane, error) {
	s, err := g.settings()
	if err != nil {
		return nil, err
	}
	if s.Name == "" {
		if !atPersonsTerminal() {
			return nil, usagef("say which lane you are, with --lane NAME or %s (only on a terminal is it \"human\" by default)", lane.EnvName)
		}
		s.Name, s.Allow = lane.Human, nil // a list in the person's shell is for the lanes that they start
	}
	return lane.New(s)
}

// command returns one that acts as a lane, in the same folder, when it is pasted where this one ran.
func (g *globals) command(l *lane.Lane, args ...string) string {
	args = append([]string{"sidedoor"}, append(args, "--lane", string(l.Name))...)
	if g.dir != "" {
		args = append(args, "--dir", string(l.Folder))
	}
	return sanitize.Command(args...)
}

func atPersonsTerminal() bool {
	return !launch.InAgentsShell() && slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, isTerminal)
}

// completeLanes offers lane names, also after the last comma of a list.
func (g *globals) completeLanes(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	s, err := g.settings()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := store.Lanes(s.Folder)
	before := typed[:strings.LastIndex(typed, ",")+1]
	var offers []string
	for _, name := range names {
		if offer := before + string(name); strings.HasPrefix(offer, typed) {
			offers = append(offers, offer)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeFirstLane offers lane names for the first argument alone.
func (g *globals) completeFirstLane(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return g.completeLanes(cmd, args, typed)
}

// parseNames reads lists of lanes, in which "*" has no meaning.
func parseNames(args []string) ([]inbox.Name, error) {
	if len(args) == 0 {
		return nil, nil
	}
	names, err := lane.ParseTargets(strings.Join(args, ","))
	if err == nil && slices.Contains(names, lane.Everyone) {
		_, err = inbox.ParseName(string(lane.Everyone))
	}
	if err != nil {
		return nil, usageError{cmp.Or(errors.Unwrap(err), err)}
	}
	return names, nil
}

type nameFlag inbox.Name

func (n *nameFlag) Type() string   { return "name" }
func (n *nameFlag) String() string { return string(*n) }

func (n *nameFlag) Set(s string) error {
	name, err := inbox.ParseName(s)
	*n = nameFlag(name)
	return err
}

// A durationFlag is a time such as 5m or 7d, in which a bare number means seconds.
type durationFlag struct{ time.Duration }

const day = 24 * time.Hour

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if d.Duration > 0 && d.Duration%day == 0 {
		return fmt.Sprintf("%dd", d.Duration/day)
	}
	return strings.TrimPrefix(d.Duration.String(), "0s")
}

func (d *durationFlag) Set(s string) (err error) {
	d.Duration, err = words.ParseDuration(s)
	return err
}

// An allowFlag is --allow, which may be given more than once.
type allowFlag []string

func (a *allowFlag) register(g *globals, cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(a), "allow", nil, "admit only these `senders`, as a,b or '*' for all")
	_ = cmd.RegisterFlagCompletionFunc("allow", g.completeLanes)
}

// apply puts the flag's list, if it was given, in place of the variable's.
func (a allowFlag) apply(s *lane.Settings) error {
	if a == nil {
		return nil
	}
	s.Allow = allowlist.Parse(strings.Join(a, ","))
	if !s.Allow.Given() {
		return usagef("--allow names nobody; give lanes as a,b or '*' for all")
	}
	_, err := parseNames(s.Allow.Names())
	return err
}

// adviseOnFlags adds advice to the error for an unknown flag, in a command whose
// other arguments are easily taken for flags.
func adviseOnFlags(cmd *cobra.Command, advice string) {
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.HasPrefix(err.Error(), "unknown") {
			return fmt.Errorf("%w; %s", err, advice)
		}
		return err
	})
}
