package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/host"
	"sidedoor/lane"
)

func initCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Give this git project a folder of its own for its lanes",
		RunE: func(*cobra.Command, []string) error {
			folder, err := lane.InitProject()
			if err != nil {
				return err
			}
			out := newScreen()
			out.line("", span{"This project's lanes now meet in " + string(folder), bold})
			out.line("", span{"Every command and server started inside the project, or any of its worktrees, finds that folder. Git never commits it.", plain})
			out.line("", span{fmt.Sprintf("Lanes that are already running, scripts that write to inbox files and the original package stay where they were (%s by default): restart them, or point their %s here.", lane.SharedFolder(), lane.EnvDir), plain})
			out.line("", span{"Next, in a tab for each lane: sidedoor run NAME", plain})
			if s, err := g.settings(); err == nil && s.Folder != folder {
				defer warn(fmt.Sprintf("warning: --dir or %s says %s, and that comes first; unset it to use the project's folder", lane.EnvDir, s.Folder))
			}
			return out.Flush()
		},
	}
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

func runCommand(g *globals) *cobra.Command {
	var allow allowFlag
	cmd := &cobra.Command{
		Use:   "run LANE [-- HOST ARGS...]",
		Short: "Start Claude Code, Codex or any program as a lane",
		Long: `Start a host as a lane: claude unless another is named. Claude Code and Codex
get the server, hooks that wake them, and leave to use the tools, all by flags.
Any other program gets the lane's environment. No file of yours is edited.`,
		Example: `  sidedoor run arch
  sidedoor run arch -- --model opus
  sidedoor run dev --allow arch,test,human -- codex
  sidedoor run ci -- ./watch-builds.sh`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeFirstLane,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
				return usagef("name the lane, as in: sidedoor run dev")
			}
			name, err := inbox.ParseName(args[0])
			if err != nil {
				return usageError{err}
			}
			s, err := g.settings()
			if err == nil {
				s, err = allow.session(s, name)
			}
			if err != nil {
				return err
			}
			launch, err := host.Prepare(lane.New(s, zerolog.Nop()), args[1:])
			if err != nil {
				return err
			}
			if launch.Note != "" {
				warn(launch.Note)
			}
			code, err := launch.Exec()
			if err != nil {
				return err
			}
			return exit(code)
		},
	}
	allow.register(g, cmd)
	return cmd
}

func configCommand(g *globals) *cobra.Command {
	var allow allowFlag
	var sendOnly bool
	var image string
	cmd := &cobra.Command{
		Use:   "config HOST",
		Short: "Print a host's wiring, to keep in its own files",
		Long: `Print the wiring for one of: ` + strings.Join(host.Names(), ", ") + `.
Stdout is what to paste; stderr says where. With no lane name, each session
takes its own from ` + lane.EnvName + `.`,
		Example: `  sidedoor config claude --lane dev --allow arch,test,human
  sidedoor config codex --lane omega --send-only
  sidedoor config claude --lane dev --container sidedoor:latest`,
		Args:      cobra.ArbitraryArgs,
		ValidArgs: host.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			h, err := host.Named(strings.Join(args, " "))
			if err != nil {
				return usageError{err}
			}
			s, err := g.settings()
			if sendOnly {
				s.Name = cmp.Or(s.Name, lane.DefaultName)
			}
			if err == nil {
				s, err = allow.session(s, s.Name)
			}
			if err != nil {
				return err
			}
			wiring, err := host.NewWiring(s)
			if err != nil {
				return err
			}
			wiring.SendOnly, wiring.Image = sendOnly, image
			text, where, err := h.Config(wiring)
			if err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, where)
			_, err = fmt.Println(text)
			return err
		},
	}
	allow.register(g, cmd)
	cmd.Flags().BoolVar(&sendOnly, "send-only", false, "wire a relay that sends and is never woken")
	cmd.Flags().StringVar(&image, "container", "", "run the server in a container of this `image`")
	return cmd
}
