package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/project"
	"sidedoor/internal/team"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

func upCommand(g *globals) *cobra.Command {
	var detach, fresh, yes bool
	cmd := &cobra.Command{
		Use:   "up [LANE...]",
		Short: "Start the team in " + team.FileName + ", each lane where it left off",
		Long: `Start each lane of ` + team.FileName + ` that is not running, with its role and in its own
conversation, in a window of the project's tmux session. Exits 1 if one has failed.

` + team.Sample + `
A lane's keys are run (claude if left out), role, dir, allow and host.`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(_ *cobra.Command, args []string) error {
			names, err := parseNames(args)
			if err != nil {
				return err
			}
			file, err := team.Find()
			if err == nil && file == nil {
				fmt.Print(team.Sample)
				err = fmt.Errorf("there is no %s here; save one like the above at the top of the project", team.FileName)
			}
			if err != nil {
				return err
			}
			entries, s, err := g.readyTeam(file, names, yes)
			if err != nil {
				return err
			}
			if !team.HasTmux() {
				return g.printRunLines(file, entries, s, fresh)
			}
			outcomes, err := team.Up(file, entries, s, fresh)
			if err = cmp.Or(err, showOutcomes(outcomes)); outcomes == nil {
				return err
			}
			session := team.SessionOf(s.Folder)
			if err == nil && !detach && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
				first := slices.IndexFunc(outcomes, func(o team.Outcome) bool { return o.Result == team.NeedsYou })
				return session.Attach(outcomes[max(first, 0)].Lane)
			}
			if command := session.AttachCommand(); command != "" {
				warn("to see the lanes, run: " + command)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "stay in this terminal")
	cmd.Flags().BoolVar(&fresh, "fresh", false, "begin new conversations")
	registerYes(cmd, &yes)
	return cmd
}

func downCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "down [LANE...]",
		Short:             "End the lanes that up has started; mail, asks and conversations stay",
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(_ *cobra.Command, args []string) error {
			names, err := parseNames(args)
			if err != nil {
				return err
			}
			s, err := g.settings()
			if err != nil {
				return err
			}
			outcomes, err := team.Down(s.Folder, names)
			if err == nil && len(outcomes) == 0 {
				warn("up has no lane running in " + string(s.Folder))
			}
			return cmp.Or(err, showOutcomes(outcomes))
		},
	}
}

func registerYes(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "approve what "+team.FileName+" runs, without the question")
}

// readyTeam checks some lanes' entries, has the file approved, and gives the team its folder.
func (g *globals) readyTeam(file *team.File, names []inbox.Name, yes bool) (entries []team.Entry, s lane.Settings, err error) {
	if entries, err = file.Choose(names); err != nil {
		return nil, s, err
	}
	needsInit := strings.TrimSpace(g.dir+os.Getenv(lane.EnvDir)) == ""
	if needsInit && !project.Exists() {
		return nil, s, fmt.Errorf("%w; run 'git init', or give the team a folder with --dir or %s", project.ErrNoProject, lane.EnvDir)
	}
	if !file.Approved() {
		if !yes {
			err = askToApprove(file)
		}
		if err != nil {
			return nil, s, err
		}
		err = file.Approve()
	}
	if err == nil && needsInit {
		_, err = project.Init()
	}
	if err != nil {
		return nil, s, err
	}
	s, err = g.settings()
	for _, e := range entries {
		if strangers := file.Strangers(e, s.Folder); len(strangers) > 0 {
			warn(fmt.Sprintf("warning: lane %s: allow names %s, which is no lane of the team", e.Name, strings.Join(strangers, ", ")))
		}
	}
	return entries, s, err
}

func askToApprove(file *team.File) error {
	out := screenOn(os.Stderr)
	out.line("", span{file.Path + " is new or has changed. It runs:", plain})
	for _, e := range file.Entries {
		out.line("      ", span{"  " + string(e.Name) + ": ", bold}, span{sanitize.Command(e.Words()...), plain})
		out.line("      ", span{"    in " + e.Dir + ", and admits " + e.Allow.String(), dim})
		for line := range strings.Lines(e.Role) {
			out.line("      ", span{"    | " + strings.TrimSuffix(line, "\n"), plain})
		}
	}
	if !isTerminal(os.Stdin) || !out.terminal {
		return cmp.Or(out.Flush(), errors.New("nothing was started; to approve that, give --yes"))
	}
	out.paint("Run these? [y/N] ", bold)
	_ = out.Flush() // with no question there is no yes
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("nothing was started")
	}
	return nil
}

func (g *globals) printRunLines(file *team.File, entries []team.Entry, s lane.Settings, fresh bool) error {
	out := newScreen()
	for _, e := range entries {
		words := append([]string{"sidedoor"}, team.RunWords(e.Name, fresh)...)
		if g.dir != "" {
			words = append(words, "--dir", string(s.Folder))
		}
		out.line("", span{sanitize.Command(words...), plain})
	}
	return cmp.Or(out.Flush(), fmt.Errorf("tmux is not installed; install it, or run each line above in a tab of its own, in %s", file.Dir()))
}

var resultStyles = map[team.Result]style{team.Started: green, team.Resumed: green, team.NeedsYou: yellow, team.Failed: red}

func showOutcomes(outcomes []team.Outcome) (err error) {
	out := newScreen()
	for _, o := range outcomes {
		spans := []span{{string(o.Lane) + ": ", bold}, {string(o.Result), resultStyles[o.Result]}}
		if o.Note != "" {
			spans = append(spans, span{" (" + o.Note + ")", plain})
		}
		out.line("  ", spans...)
		for _, line := range o.LastWords {
			out.line("    ", span{"  | " + line, dim})
		}
		if o.Result == team.Failed {
			err = exit(exitFailed)
		}
	}
	return cmp.Or(out.Flush(), err)
}
