package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// forgetAfter is when something that the lane has been told of stops being a finding.
const forgetAfter = 24 * time.Hour

// examine looks at one lane's mail.
func (c *checkup) examine(status mailbox.Status) error {
	m, err := mailbox.Open(store.BoxOf(c.folder, status.Lane))
	if err != nil {
		return err
	}
	defer m.Close()
	if m.Card.Far() != nil {
		c.examineRemote(m, status)
	} else {
		c.add(c.whyUnread(status), whyNoneArrives(m.Box))
	}
	if loss := m.Loss(); time.Since(loss) < forgetAfter {
		c.add(fmt.Errorf("%s ago it was found that %w", words.Age(loss), mailbox.ErrLoss))
	}

	var tally mailbox.Tally
	var spread, loop error
	forGood := false
	replies := map[inbox.Name]string{} // the id that each sender has last answered
	stop, err := m.Scan(inbox.Cursor{}, func(e mailbox.Entry) bool {
		if e.Message.ReplyTo() != "" && e.Delivery.Unread() && m.Card == nil {
			replies[inbox.Name(e.From)] = e.Message.ReplyTo()
		}
		if e.Message.Braked != "" && e.Delivery.Unread() {
			loop = problem.New("see what they are at with "+c.command("log")+", and give one of them a prompt; "+lane.EnvLoop+" sets the limit",
				"a loop of messages with no work between them was braked, at a message from %s", inbox.Sender(e.From))
		}
		if e.Delivery != mailbox.Blocked && e.Delivery != mailbox.Skipped && !e.Opens {
			return true
		}
		if m.Passed(e.Offset) && time.Since(cmp.Or(e.Message.Time(), m.Modified())) > forgetAfter {
			return true
		}
		tally.Add(&e)
		forGood = forGood || e.Delivery == mailbox.Blocked && m.IsDone(e.Offset, e.From)
		if e.Opens {
			spread = problem.New("write one object a line (jq -c), or use `sidedoor send`", "the JSON at byte %d is spread over several lines, and each counts as a message", e.Offset)
		}
		return true
	})
	c.add(c.stranded(replies))
	c.add(tally.Faults...)
	if blocked := tally.Blocked(); blocked != "" {
		fix := "if they should be heard, restart the lane with them in --allow or " + lane.EnvAllow + ", and it gets what they sent"
		if forGood {
			fix += "; what it has passed for good, as an early release did, comes only with " + c.command("read", "--lane", string(status.Lane), "--last", "50")
		}
		c.add(problem.New(fix, "%s", blocked))
	}
	c.add(spread, loop)
	if stop.Unfinished {
		c.add(mailbox.Unfinished(stop.Cursor))
	}
	return err
}

func (c *checkup) whyUnread(status mailbox.Status) error {
	name, unread := string(status.Lane), status.Unread
	peek := "see the mail with " + c.command("read", "--lane", name, "--peek")
	start := "start it with " + c.command("run", name) + ", or " + peek
	switch {
	case status.Lane == mailbox.Webhook:
		start = "the webhook only sends, so " + peek + ", and run " + c.command("forget", name, "--force")
	case status.Card != nil:
		start = "start it with " + store.BoxOf(c.folder, status.Lane).Restart() + ", or " + peek
	case status.State != mailbox.Unknown:
		start = "start whatever reads it, or " + peek
	}
	_, starting := store.BoxOf(c.folder, status.Lane).Starting()
	switch stale := unread.Wakes() && time.Since(unread.Oldest) > mailbox.LongUnread; {
	case starting && status.Presence.Activity == store.NeedsYou:
		return problem.New("look at its tab, where a dialog most likely waits", "its host was started %s ago, and is not ready", words.Age(status.Presence.Since))
	case status.Presence.Remedy == store.Prompt && unread.Wakes():
		return problem.New("give it a prompt", "%s unread, and %s", unread, status.Presence.Deaf)
	case status.Presence.Remedy == store.Setting:
		return problem.New("change that, or ask your administrator to, and restart the lane", "the lane is live with %s unread, but cannot be woken: %s", unread, status.Presence.Deaf)
	case status.Presence.Remedy == store.Dialog:
		return problem.New("answer the dialog in its tab, or give it a prompt", "the lane is live with %s unread, but cannot be woken: %s", unread, status.Presence.Deaf)
	case status.Presence.Deaf != "" && status.Presence.Remedy != store.Prompt:
		return problem.New("give it a prompt; if that does not last, "+c.rewire(status), "the lane is live with %s unread, but cannot be woken: %s", unread, status.Presence.Deaf)
	case unread.Count == 0:
	case status.State == mailbox.Unknown:
		guess := lane.Nearest(c.folder, status.Lane)
		if strings.EqualFold(string(guess), name) { // so it can be neither started nor read
			start = "see the mail with " + c.command("log", "--to", name) + ", send it to the lane that was meant, and run " + c.command("forget", name, "--force")
		} else if guess != "" {
			start = fmt.Sprintf("if the sender meant %s, send the mail again and run %s, and otherwise %s", guess, c.command("forget", name, "--force"), start)
		}
		return problem.New(start, "%s unread in an inbox that nobody reads", unread)
	case !stale:
	case status.Presence.Activity == store.NeedsYou || status.Presence.Activity == store.Failed:
		return problem.New("answer or retry in its tab, or "+peek, "%s unread, the oldest for %s, and the lane's activity is %s", unread, unread.Age(), status.Presence.Activity)
	case status.State == mailbox.Live:
		return problem.New("tell its agent to call check_inbox, or "+peek, "%s unread, the oldest for %s, though the lane is live", unread, unread.Age())
	case status.Lane == lane.Human:
		return problem.New("read it with "+c.command("read", "--lane", name), "%s unread, the oldest for %s", unread, unread.Age())
	default:
		return problem.New(start, "%s unread, the oldest for %s, and the lane is offline", unread, unread.Age())
	}
	return nil
}

// rewire advises run only where nothing else will do, as that is refused while the lane is live.
func (c *checkup) rewire(status mailbox.Status) string {
	if status.Presence.Remedy == store.Relaunch {
		return "end it, and start it with " + c.command("run", string(status.Lane), "--host", status.Presence.Host)
	}
	args := []string{"config", status.Presence.Host, "--lane", string(status.Lane)}
	if !status.Card.Allow.Open() {
		args = append(args, "--allow", status.Card.Allow.String())
	}
	return "wire it as " + c.command(args...) + " says, and restart it"
}

// command returns a command that works when it is pasted where doctor ran.
func (c *checkup) command(args ...string) string {
	if usual, err := lane.LoadSettings("", ""); err != nil || usual.Folder != c.folder {
		at := slices.Index(args, "--") // after which all is text
		if at < 0 {
			at = len(args)
		}
		args = slices.Insert(args, at, "--dir", string(c.folder))
	}
	return "`sidedoor " + sanitize.Command(args...) + "`"
}
