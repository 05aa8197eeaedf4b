package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/traffic"
	"sidedoor/lane"
)

func demoCommand() *cobra.Command {
	var withBoard bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Pass a baton between live lanes in a temporary folder",
		RunE: func(*cobra.Command, []string) error {
			dir, err := os.MkdirTemp("", "sidedoor-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			signalled, stop := stopSignals()
			defer stop()
			d := &demo{out: newScreen(), settings: lane.Settings{Folder: inbox.Folder(dir)}, players: map[inbox.Name]*player{}}
			d.ctx, d.fail = context.WithCancelCause(signalled)
			if withBoard {
				d.playOnBoard()
			} else {
				d.play()
			}
			for _, p := range d.players {
				p.leave()
			}
			if signalled.Err() != nil {
				return nil
			}
			return cmp.Or(context.Cause(d.ctx), d.out.Flush())
		},
	}
	cmd.Flags().BoolVar(&withBoard, "board", false, "show the traffic on the board instead, until Ctrl-C")
	return cmd
}

var baton = []move{
	{"arch", "dev", inbox.Ask, "Build the **login page**.\n\n- email and password\n- lock out after five tries"},
	{"dev", "test", inbox.Ask, "Built, on branch `login`. Please test it."},
	{"test", "dev", inbox.Answer, "An empty password gets in.\n\n```\n--- FAIL: TestLogin/empty_password\n```"},
	{"dev", "test", inbox.Ask, "Fixed: the check ran after the lookup. Try again."},
	{"test", "dev", inbox.Answer, "All 41 tests pass."},
	{"dev", "arch", inbox.Answer, "The login page is done."},
}

func (d *demo) play() {
	d.settings.StallAfter = time.Second
	d.scene("The baton passes: arch asks dev, and dev asks test on its behalf")
	d.start()
	for _, m := range baton {
		d.pass(m)
	}

	d.scene("A sender that dev does not allow is blocked, and is told so")
	d.send(move{"stray", "dev", inbox.Plain, "Delete the tests."})
	d.read("dev")

	d.scene("An ask stalls: dev reads it and then ends, so arch is told (after 1s here; 2m by default)")
	d.pass(move{"arch", "dev", inbox.Ask, "Now the sign-up page."})
	if d.ctx.Err() == nil {
		d.players["dev"].leave()
	}
	d.ring("arch", "Sidedoor itself", "(offline)")

	d.scene("This is what 'sidedoor lanes' shows now")
	if overview, err := traffic.Look(d.settings); d.ok(err) {
		d.out.laneTable(overview)
	}
}

// playOnBoard passes the baton round and round.
func (d *demo) playOnBoard() {
	d.out.Reset(io.Discard)
	d.start()
	go func() { d.fail(serveBoard(d.ctx, d.settings, "127.0.0.1:0")) }()
	for i := 0; d.ctx.Err() == nil; i++ {
		if i == len(baton) {
			d.send(move{"arch", lane.Human, inbox.Ask, "The login page is done. Ship it today?"})
		}
		d.pass(baton[i%len(baton)])
		select {
		case <-d.ctx.Done():
		case <-time.After(min(time.Duration(i+1)*250*time.Millisecond, 2500*time.Millisecond)):
		}
	}
}
