package cli

import (
	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/launch"
	"sidedoor/lane"
)

func runCommand(g *globals) *cobra.Command {
	var allow allowFlag
	var hostName string
	cmd := &cobra.Command{
		Use:   "run LANE [-- HOST ARGS...]",
		Short: "Start an agent host, or any program, as a lane",
		Long: `Start a host as a lane: claude unless another is named. Claude Code, Codex, pi,
OpenCode, Kilo, Qwen Code and Copilot CLI get the server, a way to be woken, and
leave to use the tools, all by flags and variables. They are found behind env, npx
and the like; for a script of your own, give --host.
Any other program gets the lane's environment. No file of yours is edited.
Without --allow, the lane keeps its last list.`,
		Example: `  sidedoor run arch
  sidedoor run arch -- --model opus
  sidedoor run dev --allow arch,test,human -- codex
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
			if _, err := launch.HostNamed(hostName); err != nil && hostName != "" {
				return usageError{err}
			}
			s, err := lane.LoadSettings(name, g.dir)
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
			command, err := launch.Prepare(l, hostName, args[1:])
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
	cmd.Flags().StringVar(&hostName, "host", "", "the `host` that the command starts, if its name does not say")
	_ = cmd.RegisterFlagCompletionFunc("host", cobra.FixedCompletions(launch.HostNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
