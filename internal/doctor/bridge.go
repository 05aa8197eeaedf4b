package doctor

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
)

// examineRemote looks at a lane that lives on another machine.
func (c *checkup) examineRemote(status mailbox.Status) {
	remote, unread := status.Card.Far(), status.Unread
	if len(remote.Refused) > 0 {
		c.add(problem.New("permit it, restart the bridge and send it again", "NATS does not let this machine send as %s, so that mail was not carried over", strings.Join(remote.Refused, ", ")))
	}
	switch {
	case remote.Trouble != "" && c.box.Live():
		c.add(problem.New(remote.Fix, "mail to this lane is held up: %s", remote.Trouble))
	case status.Presence.Deaf != "":
		c.add(problem.New("run `sidedoor doctor` there", "the lane is live on another machine, but cannot be woken"))
	case unread.Count == 0:
	case !c.box.Live():
		c.add(problem.New("start `sidedoor bridge` with the lane in --remote", "%s unread for a lane on another machine, and no bridge runs here", unread))
	case status.State != mailbox.Live && !status.IsShell():
		c.add(problem.New("check that NATS is up, and run `sidedoor doctor` and a bridge with the lane in --lanes there", "%s unread for a lane on another machine, which is %s", unread, status.State))
	case isStale(unread):
		c.add(problem.New("run `sidedoor doctor` there", "%s unread for a lane on another machine, the oldest for %s", unread, unread.Age()))
	}
}

// whyNoneArrives returns what a bridge has lately failed at, for a lane that lives here.
func (c *checkup) whyNoneArrives() error {
	intake, _ := store.Arrivals[store.Intake](c.box).Load()
	if time.Since(intake.At) > 90*time.Second {
		return nil
	}
	return problem.New("mend that, and the bridge goes on by itself", "the bridge cannot take mail in: %s", intake.Trouble)
}

// stranded looks among a lane's unread replies for one to mail that it sent from
// another machine.
func (c *checkup) stranded(replies map[inbox.Name]string) error {
	for _, from := range slices.Sorted(maps.Keys(replies)) {
		if inbox.IsName(string(from)) && mailbox.CrossedBridge(c.box.Of(from), c.box.Lane, replies[from]) {
			return problem.New("add the lane to --remote of the bridge here, and to --lanes of the one there",
				"%s has answered mail that this lane sent from another machine, and no bridge carries the answer there", from)
		}
	}
	return nil
}
