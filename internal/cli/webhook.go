package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/webhook"
)

func webhookCommand(g *globals) *cobra.Command {
	var to nameFlag
	var address string
	cmd := &cobra.Command{
		Use:   "webhook --to LANE",
		Short: "Turn signed HTTP posts, such as GitHub's, into mail",
		Long: `Turn each signed POST into a message from lane "webhook". The secret comes from
` + webhook.EnvSecret + `, and a request proves it by X-Hub-Signature-256 or as
a bearer token. This speaks plain HTTP: put a TLS proxy in front of it.`,
		Example: `  export ` + webhook.EnvSecret + `=$(openssl rand -hex 32)
  sidedoor webhook --to dev`,
		RunE: func(*cobra.Command, []string) error {
			secret := strings.TrimSpace(os.Getenv(webhook.EnvSecret))
			if to == "" {
				return usagef("say which lane gets the messages, with --to")
			}
			if secret == "" || strings.Contains(secret, "${") {
				return fmt.Errorf("%s is not set, or was never expanded; set it to a long random text, such as 'openssl rand -hex 32' prints", webhook.EnvSecret)
			}
			return g.daemon(func(d daemon) error { return webhook.Serve(d.ctx, d.settings, address, inbox.Name(to), secret) })
		},
	}
	cmd.Flags().Var(&to, "to", "the lane that gets the messages")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8788", "the `address` to listen on")
	_ = cmd.RegisterFlagCompletionFunc("to", g.completeLanes)
	return cmd
}
