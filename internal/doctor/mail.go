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
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// forgetAfter is when something that the lane has been told of stops being a finding.
const forgetAfter = 24 * time.Hour

// examine looks at one lane's mail.
func (c *checkup) examine(status mailbox.Status) error {
	m, err := mailbox.Open(c.box)
	if err != nil {
		return err
	}
	defer m.Close()
	if status.Card.Far() != nil {
		c.examineRemote(status)
	} else {
		c.add(cmp.Or(c.whyDeaf(status), c.whyUnread(status)), c.whyNoneArrives())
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

// whyDeaf is for a lane whose host runs, and will not be woken.
func (c *checkup) whyDeaf(status mailbox.Status) error {
	p, name := status.Presence, string(status.Lane)
	fix := "give it a prompt; if that does not last, "
	switch _, starting := c.box.Starting(); {
	case starting && p.Activity == store.NeedsYou:
		return problem.New("look at its tab, where a dialog most likely waits", "its host was started %s ago, and is not ready", words.Age(p.Since))
	case p.Remedy == store.Prompt && status.Unread.Wakes():
		return problem.New("give it a prompt", "%s unread, and %s", status.Unread, p.Deaf)
	case p.Remedy == store.Prompt || p.Deaf == "":
		return nil
	case p.Remedy == store.Setting:
		fix = "change that, or ask your administrator to, and restart the lane"
	case p.Remedy == store.Dialog:
		fix = "answer the dialog in its tab, or give it a prompt"
	case p.Remedy == store.Relaunch: // run is refused while the lane is live
		fix += "end it, and start it with " + c.command("run", name, "--host", p.Host)
	default:
		args := []string{"config", p.Host, "--lane", name}
		if !status.Card.Allow.Open() {
			args = append(args, "--allow", status.Card.Allow.String())
		}
		fix += "wire it as " + c.command(args...) + " says, and restart it"
	}
	return problem.New(fix, "the lane is live with %s unread, but cannot be woken: %s", status.Unread, p.Deaf)
}

// whyUnread is for mail that has waited long, or that nobody will come for.
func (c *checkup) whyUnread(status mailbox.Status) error {
	name, unread, activity := string(status.Lane), status.Unread, status.Presence.Activity
	if unread.Count == 0 || status.State != mailbox.Unknown && !isStale(unread) {
		return nil
	}
	peek, forget := "see the mail with "+c.command("read", "--lane", name, "--peek"), c.command("forget", name, "--force")
	start := "start it with " + c.command("run", name) + ", or " + peek
	switch {
	case status.Lane == mailbox.Webhook:
		start = "the webhook only sends, so " + peek + ", and run " + forget
	case status.Card != nil:
		start = "start it with " + project.Restart(c.box) + ", or " + peek
	case status.State != mailbox.Unknown:
		start = "start whatever reads it, or " + peek
	}
	switch waited := fmt.Sprintf("%s unread, the oldest for %s", unread, unread.Age()); {
	case status.State == mailbox.Unknown:
		guess := lane.Nearest(c.box.Folder, status.Lane)
		if strings.EqualFold(string(guess), name) { // so it can be neither started nor read
			start = "see the mail with " + c.command("log", "--to", name) + ", send it to the lane that was meant, and run " + forget
		} else if guess != "" {
			start = fmt.Sprintf("if the sender meant %s, send the mail again and run %s, and otherwise %s", guess, forget, start)
		}
		return problem.New(start, "%s unread in an inbox that nobody reads", unread)
	case activity == store.NeedsYou || activity == store.Failed:
		return problem.New("answer or retry in its tab, or "+peek, "%s, and the lane's activity is %s", waited, activity)
	case status.State == mailbox.Live:
		return problem.New("tell its agent to call check_inbox, or "+peek, "%s, though the lane is live", waited)
	case status.Lane == lane.Human:
		return problem.New("read it with "+c.command("read", "--lane", name), "%s", waited)
	default:
		return problem.New(start, "%s, and the lane is offline", waited)
	}
}

func isStale(u mailbox.Unread) bool { return u.Wakes() && time.Since(u.Oldest) > mailbox.LongUnread }

// command returns a command that works when it is pasted where doctor ran.
func (c *checkup) command(args ...string) string {
	if usual, err := lane.LoadSettings("", ""); err != nil || usual.Folder != c.box.Folder {
		at := slices.Index(args, "--") // after which all is text
		if at < 0 {
			at = len(args)
		}
		args = slices.Insert(args, at, "--dir", string(c.box.Folder))
	}
	return "`sidedoor " + sanitize.Command(args...) + "`"
}
