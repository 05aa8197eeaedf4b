package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/bridge"
	"sidedoor/internal/webhook"
	"sidedoor/lane"
)

func bridgeCommand(g *globals) *cobra.Command {
	var o bridge.Options
	var local, remote []string
	space := nameFlag("default")
	access := []struct {
		value                 *string
		flag, variable, usage string
	}{
		{&o.Access.URL, "nats", "NATS_URL", "the server's `URL`, or several with commas"},
		{&o.Access.User, "user", "NATS_USER", "the user's `name`"},
		{&o.Access.Password, "password", "NATS_PASSWORD", "the user's `password`"},
		{&o.Access.Token, "token", "NATS_TOKEN", "a `token`"},
		{&o.Access.Creds, "creds", "NATS_CREDS", "a credentials `file`"},
		{&o.Access.NKey, "nkey", "NATS_NKEY", "an NKey seed `file`"},
		{&o.Access.Cert, "tlscert", "NATS_CERT", "the client's certificate `file`"},
		{&o.Access.Key, "tlskey", "NATS_KEY", "the client's key `file`"},
		{&o.Access.CA, "tlsca", "NATS_CA", "the certificate authority's `file`"},
	}
	cmd := &cobra.Command{
		Use:   "bridge --nats URL --lanes a,b --remote x,y",
		Short: "Carry mail to and from other machines, over NATS JetStream",
		Long: `Carry mail between this machine and others. Run one bridge on each.
Only the inboxes of the --remote lanes ever leave this machine.`,
		Example: `  laptop$ sidedoor bridge --nats nats://hub:4222 --lanes arch,dev --remote test
  box$    sidedoor bridge --nats nats://hub:4222 --lanes test --remote arch,dev`,
		RunE: func(*cobra.Command, []string) (err error) {
			// Not as the flags' defaults, which --help would print.
			for _, a := range access {
				*a.value = cmp.Or(*a.value, os.Getenv(a.variable))
			}
			if o.Access.URL == "" || len(local)+len(remote) == 0 {
				return usagef("give --nats, and the lanes that live here (--lanes) or elsewhere (--remote)")
			}
			if o.Local, err = distinctNames(local); err != nil {
				return err
			}
			if o.Remote, err = distinctNames(remote); err != nil {
				return err
			}
			o.Space = bridge.Space(space)
			return g.daemon(func(d daemon) error {
				o.Lane, o.Log = lane.New(d.settings, d.log), d.log
				return bridge.Run(d.ctx, o)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&local, "lanes", nil, "the `lanes` that live on this machine")
	flags.StringArrayVar(&remote, "remote", nil, "the `lanes` that live on others")
	flags.Var(&space, "space", "keeps these lanes apart from others on one NATS")
	flags.IntVar(&o.Replicas, "replicas", 0, "copies of a new stream (default 3 in a cluster, else 1)")
	for _, a := range access {
		flags.StringVar(a.value, a.flag, "", a.usage+" (default $"+a.variable+")")
	}
	flags.BoolVar(&o.Access.TLSFirst, "tlsfirst", false, "begin with TLS, before the server's greeting")
	flags.StringVar(&o.Access.InboxPrefix, "inbox-prefix", "", "the `prefix` of reply subjects")
	_ = cmd.RegisterFlagCompletionFunc("lanes", g.completeLanes)
	_ = cmd.RegisterFlagCompletionFunc("remote", g.completeLanes)
	return cmd
}

func distinctNames(lists []string) ([]inbox.Name, error) {
	names, err := parseNames(lists)
	slices.Sort(names)
	return slices.Compact(names), err
}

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
			return g.daemon(func(d daemon) error {
				if err := d.settings.Folder.Box(inbox.Name(to)).Create(); err != nil {
					return err
				}
				listener, err := net.Listen("tcp", address)
				if err != nil {
					return fmt.Errorf("%w; choose another address with --listen", err)
				}
				d.settings.Name = webhook.Sender
				return webhook.Serve(d.ctx, listener, webhook.Options{Lane: lane.New(d.settings, d.log), To: inbox.Name(to), Secret: secret, Log: d.log})
			})
		},
	}
	cmd.Flags().Var(&to, "to", "the lane that gets the messages")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8788", "the `address` to listen on")
	_ = cmd.RegisterFlagCompletionFunc("to", g.completeLanes)
	return cmd
}
