package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/internal/host"
	"sidedoor/internal/host/others"
	"sidedoor/internal/launch"
	"sidedoor/lane"
)

// exitWake is how an asyncRewake hook wakes Claude Code. From other hooks the
// same code discards the user's prompt, so nothing else here may end in it.
const exitWake = 2

func hookCommand(g *globals) *cobra.Command {
	var hostName, conversation string
	var wake, afterServer, follow bool
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Tell a host that mail is unread; for hosts to call",
		Long: `Read a host's hook event on stdin and, if mail is unread, say how much.
It shows no word of the mail, and marks read only what the event shows to have arrived.
'sidedoor run' and 'sidedoor config' set it up.`,
		Example: `  echo '{"hook_event_name":"Stop"}' | sidedoor hook --lane dev`,
		RunE: func(*cobra.Command, []string) (err error) {
			defer func() {
				if cause := recover(); cause != nil { // an unhandled panic exits 2
					err = fmt.Errorf("internal error: %v", cause)
				}
			}()
			h, err := launch.HostNamed(hostName)
			if err != nil {
				return usageError{err}
			}
			s, err := g.settings()
			if err != nil {
				return err
			}
			if s.Name == "" || isTerminal(os.Stdin) {
				return usagef("a hook needs its event on stdin, and a lane from --lane or %s", lane.EnvName)
			}
			l, err := lane.New(s)
			if err != nil {
				return err
			}
			if follow {
				return others.Follow(h.Agent(l, nil), conversation, os.Stdin, os.Stdout)
			}
			event, err := host.ReadEvent(os.Stdin)
			if err != nil {
				return err
			}
			if !wake {
				return h.Ring(l, event, os.Stdout)
			}
			if afterServer {
				host.AwaitServer(l)
			}
			notice, err := h.WakeWords(l, event)
			if notice == "" {
				return err
			}
			fmt.Fprintln(os.Stderr, notice)
			return exit(exitWake)
		},
	}
	cmd.Flags().StringVar(&hostName, "host", "claude", "answer as this `host` expects: "+strings.Join(launch.HostNames(), ", "))
	cmd.Flags().BoolVar(&wake, "wake", false, "ring by stderr and exit 2, for Claude Code's asyncRewake")
	cmd.Flags().BoolVar(&afterServer, "after-server", false, "with --wake and unread mail, first let a starting server connect")
	cmd.Flags().BoolVar(&follow, "follow", false, "stay, and serve one of the plugins that run adds")
	cmd.Flags().StringVar(&conversation, "conversation", "", "with --follow, the `id` of the only one that the plugin can wake")
	return cmd
}
