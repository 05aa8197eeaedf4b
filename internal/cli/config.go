package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/internal/host"
	"sidedoor/internal/launch"
	"sidedoor/lane"
)

func configCommand(g *globals) *cobra.Command {
	var allow allowFlag
	var sendOnly bool
	var image string
	cmd := &cobra.Command{
		Use:   "config HOST",
		Short: "Print a host's wiring, to keep in its own files",
		Long: `Print the wiring for one of: ` + strings.Join(launch.HostNames(), ", ") + `.
Stdout is what to paste; stderr says where. With no lane name, each session
takes its own from ` + lane.EnvName + `.`,
		Example: `  sidedoor config claude --lane dev --allow arch,test,human
  sidedoor config codex --lane omega --send-only
  sidedoor config claude --lane dev --container sidedoor:latest`,
		Args:      cobra.ArbitraryArgs,
		ValidArgs: launch.HostNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			h, err := launch.HostNamed(strings.Join(args, " "))
			if err != nil {
				return usageError{err}
			}
			s, err := g.settings()
			if sendOnly {
				s.Name = cmp.Or(s.Name, lane.DefaultName)
			}
			if err == nil {
				err = allow.apply(&s)
			}
			if err != nil {
				return err
			}
			wiring, err := host.NewWiring(s)
			if err != nil {
				return err
			}
			wiring.SendOnly, wiring.Image = sendOnly, image
			text, where, err := launch.Config(h, wiring)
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
