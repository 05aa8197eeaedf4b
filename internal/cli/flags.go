package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/lane"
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

// onlooker returns a lane for the commands that need no name.
func (g *globals) onlooker() (*lane.Lane, error) {
	s, err := g.settings()
	return lane.New(s, zerolog.Nop()), err
}

// actor returns the lane that sends or reads. Only a person may go unnamed.
func (g *globals) actor() (*lane.Lane, error) {
	l, err := g.onlooker()
	if err != nil || l.Name != "" {
		return l, err
	}
	if !atPersonsTerminal() {
		return nil, usagef("say which lane you are, with --lane NAME or %s (only on a terminal is it \"human\" by default)", lane.EnvName)
	}
	l.Name = "human"
	return l, nil
}

func atPersonsTerminal() bool {
	// These hosts give their agents' shells a terminal, and say so.
	if os.Getenv("CODEX_THREAD_ID") != "" || os.Getenv("GEMINI_CLI") != "" {
		return false
	}
	return slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, isTerminal)
}

// completeLanes offers lane names, also after the last comma of a list.
func (g *globals) completeLanes(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	s, err := g.settings()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := s.Folder.Lanes()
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

func parseNames(args []string) ([]inbox.Name, error) {
	var names []inbox.Name
	for _, arg := range args {
		for part := range strings.SplitSeq(arg, ",") {
			name, err := inbox.ParseName(part)
			if err != nil {
				return nil, usageError{err}
			}
			names = append(names, name)
		}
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

// A waitFlag is a duration, in which a bare number means seconds.
type waitFlag struct{ time.Duration }

func (w *waitFlag) Type() string { return "duration" }

func (w *waitFlag) String() string { return strings.TrimPrefix(w.Duration.String(), "0s") }

func (w *waitFlag) Set(s string) (err error) {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	if w.Duration, err = time.ParseDuration(s); err != nil || w.Duration < 0 {
		return errors.New("give a time such as 30s, 5m or 1h")
	}
	return nil
}

// An allowFlag is --allow, which may be given more than once.
type allowFlag []string

func (a *allowFlag) register(g *globals, cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(a), "allow", nil, "admit only these `senders`, as a,b (default all)")
	_ = cmd.RegisterFlagCompletionFunc("allow", g.completeLanes)
}

// session returns the settings of a new session under name.
func (a allowFlag) session(s lane.Settings, name inbox.Name) (lane.Settings, error) {
	if s = s.Running(name); a == nil {
		return s, nil
	}
	text := strings.Join(a, ",")
	s.Allow, s.AllowOf = allowlist.Parse(text), name
	if s.Allow.Open() && !strings.Contains(text, "*") {
		return s, usagef("--allow names nobody; give lanes as a,b or '*' for all")
	}
	_, err := parseNames(s.Allow)
	return s, err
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
