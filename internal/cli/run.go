package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/launch"
	"sidedoor/internal/team"
	"sidedoor/lane"
)

func runCommand(g *globals) *cobra.Command {
	var allow allowFlag
	var r launch.Request
	var yes bool
	cmd := &cobra.Command{
		Use:   "run LANE [-- HOST ARGS...]",
		Short: "Start an agent host, or any program, as a lane",
		Long: `Start a host as a lane: the one that is named, or else the lane's entry in
sidedoor.toml, or else claude. Flags beat the file. Claude Code, Codex, pi,
OpenCode, Kilo, Qwen Code and Copilot CLI get the server, a way to be woken, and
leave to use the tools, all by flags and variables. They are found behind env, npx
and the like; for a script of your own, give --host.
Any other program gets the lane's environment. No file of yours is edited.
With no entry and no --allow, the lane keeps its last list.`,
		Example: `  sidedoor run arch
  sidedoor run arch -- --model opus
  sidedoor run dev --resume --role "You build what arch asks for." -- codex
  sidedoor run dev --host claude -- ./my-claude.sh
  sidedoor run ci -- ./watch-builds.sh`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeFirstLane,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
				return usagef("name the lane, as in: sidedoor run dev")
			}
			if cmd.ArgsLenAtDash() > 1 {
				return usagef(`%q stands before "--"; write --allow as a,b with no spaces, and the host's command after "--"`, args[1])
			}
			name, err := inbox.ParseName(args[0])
			if err != nil {
				return usageError{err}
			}
			if _, err := launch.HostNamed(r.Host); err != nil && r.Host != "" {
				return usageError{err}
			}
			if err := launch.CheckRole(r.Role); err != nil {
				return usageError{err}
			}
			r.Command = args[1:]
			listed, err := g.useEntry(name, &r, cmd.Flags().Changed("role"), yes)
			if err != nil {
				return err
			}
			s, err := lane.LoadSettings(name, g.dir)
			if listed.Given() {
				s.Allow = listed
			}
			if err == nil {
				err = allow.apply(&s)
			}
			if err != nil {
				return err
			}
			l, err := lane.New(s)
			if err != nil {
				return err
			}
			command, err := launch.Prepare(l, r)
			if err != nil {
				return err
			}
			code, err := launch.Run(command, warn)
			if err != nil {
				return err
			}
			return exit(code)
		},
	}
	adviseOnFlags(cmd, `put "--" before the host's own flags`)
	allow.register(g, cmd)
	cmd.Flags().StringVar(&r.Host, "host", "", "the `host` that the command starts, if its name does not say")
	cmd.Flags().StringVar(&r.Role, "role", "", "the lane's part in the team, as `text` for its model")
	cmd.Flags().BoolVar(&r.Resume, "resume", false, "go back to this lane's last conversation")
	registerYes(cmd, &yes)
	_ = cmd.RegisterFlagCompletionFunc("host", cobra.FixedCompletions(launch.HostNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// useEntry fills in a request that names no program from the lane's entry, if it has one, and returns whom that admits.
func (g *globals) useEntry(name inbox.Name, r *launch.Request, hasRole, yes bool) (allowlist.List, error) {
	if launch.NamesProgram(r.Command) {
		return nil, nil
	}
	file, err := team.Find()
	e, ok := file.Entry(name)
	if !ok {
		return nil, err
	}
	if !hasRole {
		r.Role = e.Role
	}
	r.Command, r.Host, r.Dir = slices.Concat(e.Command, r.Command), cmp.Or(r.Host, e.Host), e.Dir
	r.Team, r.Entry = file.Dir(), e.Digest()
	_, _, err = g.readyTeam(file, []inbox.Name{name}, yes)
	return e.Allow, err
}
