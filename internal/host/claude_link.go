package host

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

const (
	// receiptTime is how long an idle Claude Code may take to act on a post.
	receiptTime = 2500 * time.Millisecond
	// After a post that did not arrive, the next waits this long, and each time twice as long.
	firstBackOff, lastBackOff = 5 * time.Second, 10 * time.Minute
	// promptTime is how long a "claude -p" is given to begin on its own prompt.
	promptTime = 5 * time.Second
	// stopTime is how long after the Stop hook the host may still call itself busy.
	stopTime = 500 * time.Millisecond
)

// A claudeLink posts mail to the Claude Code that started this server.
type claudeLink struct {
	plain
	*waker
	socket    claudeSocket
	status    claudeStatus
	clientPID int // zero if unknown
	// promptDue is until when a prompt is expected. A post before it would add a turn to the output.
	promptDue time.Time

	// Poll's own.
	bound          bool
	statusModified time.Time
	statusChanged  time.Time

	// wake's own.
	backOff  time.Duration
	nextPost time.Time
}

func claudeConnect(ctx context.Context, _ Host, base plain, l *lane.Lane, client Client) Link {
	c := &claudeLink{plain: base, waker: newWaker(l), socket: inheritedSocket()}
	if stdin, ok := client.Stdin.(syscall.Conn); ok {
		c.clientPID = peerPID(stdin)
	}
	if os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli" {
		c.promptDue = time.Now().Add(promptTime)
	}
	c.status = statusOfClaude(cmp.Or(c.clientPID, os.Getppid()), c.socket)
	if c.session.Owns() {
		c.bind()
	}
	go c.run(ctx, func(unread mailbox.Unread, reminder bool) (time.Duration, error) {
		return c.wake(ctx, unread, reminder)
	})
	return c
}

func (c *claudeLink) visit(change func(*session)) error {
	v := claudeVisitor(c.lane)
	v.owner = true
	return v.visit(change)
}

func (c *claudeLink) bind() {
	c.bound = c.visit(func(s *session) {
		s.Served, s.Posts, s.Post, s.Announced = true, c.socket.path != "", nil, mailbox.Arrival{}
		c.status.correct(s)
	}) == nil
}

func (c *claudeLink) Rang(kind sanitize.Kind) { c.waker.Rang(kind) }

// Poll keeps the activity true. An idle lane costs it one look at a file's time.
func (c *claudeLink) Poll() {
	if !c.session.Owns() {
		c.bound = false
		return
	}
	if !c.bound {
		c.bind()
	}
	if modified := c.status.modified(); !modified.Equal(c.statusModified) || c.statusChanged.IsZero() {
		c.statusModified, c.statusChanged = modified, time.Now()
	}
	if time.Since(c.statusChanged) < statusLag+time.Second {
		_ = c.visit(func(s *session) { // the next poll tries again
			c.status.correct(s)
			if s.Fresh {
				s.Fresh = false
				c.reminded.Store(true)
			}
		})
		c.poke()
	}
}

func (c *claudeLink) Caller(tool string, meta jsontext.Value) Caller {
	call, _ := decode[struct {
		ToolUse string `json:"claudecode/toolUseId"`
	}](meta)
	if tool == readTool && call.ToolUse != "" {
		if name := c.subagentOf(call.ToolUse); name != "" {
			return Caller{Guest: true, Name: name}
		}
	}
	file, _ := c.status.load()
	return Caller{Guest: !c.session.Owns(), Name: file.Conversation}
}

func (c *claudeLink) subagentOf(toolUse string) string {
	s := loadSession(c.lane.Box())
	if i := slices.IndexFunc(s.SubagentCalls, func(s subagentCall) bool { return s.ToolUse == toolUse }); i >= 0 {
		return s.SubagentCalls[i].Subagent
	}
	if s.OwnCall == toolUse {
		return ""
	}
	return c.status.subagentOf(toolUse)
}

func (c *claudeLink) Took(highest int) { c.tookIn(claudeVisitor(c.lane), highest) }

func (c *claudeLink) Hops() int { return c.hopsIn(claudeVisitor(c.lane)) }

// A plan is what wake has decided, under the session's lock.
type plan struct {
	again  time.Duration
	text   string // to post
	mark   string
	hooked bool
	idle   bool // by the host's own word
}

func (c *claudeLink) wake(ctx context.Context, unread mailbox.Unread, reminder bool) (again time.Duration, err error) {
	var p plan
	if err := c.visit(func(s *session) { p = c.plan(s, unread, reminder) }); err != nil {
		p.text, p.hooked = noticeToPost(unread, inbox.NewID()), false // no hook can give a receipt for it
	}
	if p.again > 0 {
		return p.again, nil
	}
	start := time.Now()
	if p.text != "" {
		err = c.socket.post(p.text, c.clientPID)
	}
	posted := p.text != "" && err == nil
	if (posted || !p.hooked) && c.arrives(ctx, p, unread, start) && err == nil {
		c.backOff = 0
		return 0, nil
	}
	if p.text != "" {
		c.backOff = min(max(2*c.backOff, firstBackOff), lastBackOff)
		c.nextPost = time.Now().Add(c.backOff)
	}
	err = errors.Join(err, c.visit(func(s *session) {
		s.Posts, s.Announced = false, mailbox.Arrival{}
		if !s.Hooked {
			s.Deaf = "Claude Code takes no posts from its server, and has no hooks"
		}
	}))
	if !p.hooked && c.socket.path != "" {
		return max(time.Until(c.nextPost), time.Millisecond), err
	}
	c.lane.Box().Touch() // for the hook that watches it
	return 0, err
}

func (c *claudeLink) plan(s *session, unread mailbox.Unread, reminder bool) plan {
	if reminder {
		s.Announced = mailbox.Arrival{}
	}
	says := c.status.correct(s)
	p := plan{mark: inbox.NewID(), hooked: s.Hooked, idle: says == store.Idle}
	// In a turn a post would join the request in the system's voice, so it is the hooks' time.
	idle := p.idle || !s.Watched && s.Hooked && !s.InTurn
	switch {
	case s.InTurn && p.idle: // the file lags, or the turn has just been stopped
		return plan{again: lookAgain / 5}
	case s.InTurn || says == store.NeedsYou, !s.Prompted && time.Now().Before(c.promptDue) && (s.Hooked || says != store.Busy):
		return plan{again: lookAgain}
	case s.Hooked && !idle && time.Since(s.Since) < stopTime:
		return plan{again: 5 * time.Millisecond}
	case c.socket.path == "" || time.Now().Before(c.nextPost):
		return p
	}
	s.Posts, s.Post = true, &post{At: time.Now().UTC()}
	if mail, ok := pack(c.lane); ok && s.Hooked && idle && mail.fromPeers && sanitize.IsPlain(mail.text) {
		// A turn that a post begins can come before the server's instructions do.
		p.text = fmt.Sprintf("Mail for lane %s, already marked read. Any reply goes by send_to_lane.\n%s", c.lane.Name, mail.text)
		p.mark, s.Post.Mail = mail.mark, &mail
	} else {
		p.text, s.Announced = noticeToPost(unread, p.mark), unread.Newest
	}
	s.Post.Mark = p.mark
	return p
}

// noticeToPost has a mark, also because Claude Code drops a post that repeats the last.
func noticeToPost(unread mailbox.Unread, mark string) string {
	return unread.Notice() + " [" + mark + "]"
}

// arrives waits for a sign that the host has woken. It reports false only if
// there would have been one.
func (c *claudeLink) arrives(ctx context.Context, p plan, unread mailbox.Unread, start time.Time) bool {
	for ; time.Since(start) < receiptTime && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if p.hooked {
			if last := loadSession(c.lane.Box()).Post; last == nil || last.Mark != p.mark {
				return true
			}
			continue
		}
		_, since := c.status.read()
		if now, _ := waiting(c.lane); now.Count < unread.Count || !since.Before(start.Truncate(time.Millisecond)) {
			_ = c.visit(func(s *session) { s.Deaf = "" })
			return true
		}
	}
	return ctx.Err() != nil || !p.hooked && !p.idle
}
