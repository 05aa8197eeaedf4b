package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/bridge"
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
		Example: `  laptop$ sidedoor bridge --nats nats://hub:4222 --lanes arch,dev,human --remote test
  box$    sidedoor bridge --nats nats://hub:4222 --lanes test --remote arch,dev,human`,
		RunE: func(*cobra.Command, []string) (err error) {
			// Not as the flags' defaults, which --help would print.
			for _, a := range access {
				*a.value = cmp.Or(*a.value, os.Getenv(a.variable))
			}
			if o.Access.URL == "" || len(local)+len(remote) == 0 {
				return usagef("give --nats, and the lanes that live here (--lanes) or elsewhere (--remote)")
			}
			if o.Local, err = parseNames(local); err != nil {
				return err
			}
			if o.Remote, err = parseNames(remote); err != nil {
				return err
			}
			if i := slices.IndexFunc(o.Local, func(name inbox.Name) bool { return slices.Contains(o.Remote, name) }); i >= 0 {
				return usagef("lane %s cannot live both here and elsewhere; take it out of --lanes or --remote", o.Local[i])
			}
			if strings.ContainsAny(o.Domain, ".*> \t\r\n") {
				return usagef("--js-domain %q is no domain; give the name in the server's jetstream { domain: NAME }, with no dot, space, * or >", o.Domain)
			}
			o.Space = bridge.Space(space)
			return g.daemon(func(d daemon) error {
				o.Folder, o.Log, o.StallAfter = d.settings.Folder, d.settings.Log, d.settings.StallAfter
				return bridge.Run(d.ctx, o)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&local, "lanes", nil, "the `lanes` that live on this machine")
	flags.StringArrayVar(&remote, "remote", nil, "the `lanes` that live on others")
	flags.Var(&space, "space", "keeps these lanes apart from others on one NATS")
	flags.StringVar(&o.Domain, "js-domain", "", "the JetStream `domain` that holds the mail, if it is across a leaf node's link")
	flags.IntVar(&o.Replicas, "replicas", 0, "copies of a new stream (default 3 if NATS allows that, else 1)")
	for _, a := range access {
		flags.StringVar(a.value, a.flag, "", a.usage+" (default $"+a.variable+")")
	}
	flags.BoolVar(&o.Access.TLSFirst, "tlsfirst", false, "begin with TLS, before the server's greeting")
	flags.StringVar(&o.Access.InboxPrefix, "inbox-prefix", "", "the `prefix` of reply subjects")
	_ = cmd.RegisterFlagCompletionFunc("lanes", g.completeLanes)
	_ = cmd.RegisterFlagCompletionFunc("remote", g.completeLanes)
	return cmd
}
