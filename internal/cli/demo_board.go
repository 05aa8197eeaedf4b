package cli

import (
	"errors"
	"io"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mcpclient"
	"sidedoor/lane"
)

// A demoLine is one message of the board's demo.
type demoLine struct {
	from, to, kind string
	reply          bool // to the last ask that the sender has had
	text           string
}

var demoLines = []demoLine{
	{"arch", "dev", "ask", false, "Build the **login page**.\n\n- email and password\n- lock out after five tries\n- no new dependencies"},
	{"arch", "docs", "ask", false, "Draft the help text for signing in."},
	{"dev", "test", "ask", true, "Built, on branch `login`. Please test it."},
	{"test", "dev", "answer", true, "An empty password gets in.\n\n```\n--- FAIL: TestLogin/empty_password\n    want 401, got 200\n```"},
	{"docs", "arch", "answer", true, "The help text is in `docs/login.md`."},
	{"dev", "review", "fyi", false, "I touched the session store too."},
	{"dev", "test", "ask", true, "Fixed: the check ran after the lookup. Try again."},
	{"test", "review", "ask", true, "All 41 tests pass. Ready for review."},
	{"review", "arch", "answer", true, "Reviewed and merged.\n\n| Check | Result |\n|---|---|\n| Tests | pass |\n| Lint | clean |"},
	{"arch", "human", "ask", false, "The login page is merged. Ship it today?"},
}

// playOnBoard goes round the lines until a signal comes.
func (d *demo) playOnBoard() {
	ctx, cancel := stopSignals()
	defer cancel()
	d.stall = "0"
	d.out.Reset(io.Discard)
	for _, name := range []string{"arch", "dev", "docs", "review", "test"} {
		d.start(name, "1", "")
	}
	served := make(chan error, 1)
	go func() {
		served <- serveBoard(ctx, lane.Settings{Folder: inbox.Folder(d.dir), StallAfter: 20 * time.Second}, boardAddress)
		cancel()
	}()
	owed := map[string]string{}
	for i := 0; d.err == nil && ctx.Err() == nil; i++ {
		line := demoLines[i%len(demoLines)]
		message := mcpclient.Send{Target: line.to, Text: line.text, Kind: line.kind}
		if line.reply {
			message.ReplyTo = owed[line.from]
		}
		_, d.err = d.hosts[line.from].Call("check_inbox", nil)
		if line.to != string(lane.Human) || i < len(demoLines) { // the person is asked once
			if id := d.send(line.from, message); line.kind == string(inbox.Ask) {
				owed[line.to] = id
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Duration(i+1)*250*time.Millisecond, 2500*time.Millisecond)):
		}
	}
	if ctx.Err() != nil {
		d.err = nil // Ctrl-C has reached the servers too
	}
	cancel()
	d.err = errors.Join(d.err, <-served)
}
