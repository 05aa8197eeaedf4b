package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sidedoor/internal/board"
	"sidedoor/lane"
)

func boardCommand(g *globals) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "board",
		Short: "Serve a live page of the lanes and their mail",
		Long: `Serve one live web page, on this machine only, and print its address. That
holds a secret: whoever has it can read the mail, and send as human.`,
		RunE: func(*cobra.Command, []string) error {
			return g.daemon(func(d daemon) error { return serveBoard(d.ctx, d.settings, address) })
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "the loopback `address` to listen on (default: a port that stays the same for this folder)")
	return cmd
}

func serveBoard(ctx context.Context, s lane.Settings, address string) error {
	b, err := board.Listen(s, address)
	if err != nil {
		return err
	}
	if _, err := fmt.Println(b.URL()); err != nil {
		return err
	}
	return b.Serve(ctx)
}
