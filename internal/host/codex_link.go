package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// Codex starts a server for each conversation, and keeps the earlier ones. So
// the owner is not the server that holds the lane, but the thread that the
// session names. A relay knows that thread; without one, hooks and calls do.

// The instances of a Codex. Nothing tells two that have no relay apart.
const relayInstance, hookedInstance = "relay", "hooked"

// codexSession is Codex's part of a session.
type codexSession struct {
	Thread     string `json:"thread,omitzero"`
	Transcript string `json:"transcript,omitzero"`
	// Doubted is set from when another conversation starts until it shows itself
	// to be a guest's. It may have taken the screen, so Thread is not woken.
	Doubted   bool      `json:"doubted,omitzero"`
	Guests    []string  `json:"guests,omitzero"` // the latest
	GuestCame time.Time `json:"guest_came,omitzero"`
}

func codexVisitor(l *lane.Lane) visitor {
	return visitor{lane: l, host: codexName, instance: hookedInstance}
}

// isPersons tells a thread that the person has opened from a side chat's or a subagent's.
func isPersons(source string) bool { return source == "user" || source == "" }

func (s *session) setThread(thread string, doubted bool) {
	s.Thread, s.Doubted, s.Deaf = thread, doubted, ""
	if thread == "" || doubted {
		s.Deaf = "Codex has had no prompt in this conversation"
	}
}

// hearGuest ends the doubt, if this guest is new and so may be what started.
func (s *session) hearGuest(thread string) {
	if !slices.Contains(s.Guests, thread) {
		s.Guests = append(slices.Clone(s.Guests[max(0, len(s.Guests)-31):]), thread)
		s.GuestCame = time.Now().UTC()
		s.setThread(s.Thread, false)
	}
}

func codexHear(_ Host, l *lane.Lane, e Event) (notice string, err error) {
	visitErr := codexVisitor(l).visit(func(s *session) {
		hasOwner := s.Thread != "" && s.SessionID != ""
		transcript, _ := decode[string](e.Transcript)
		if e.Subagent != "" || e.Session != s.Thread && (hasOwner && string(e.Transcript) == "null" || isGuestsTranscript(transcript, hasOwner)) {
			s.hearGuest(cmp.Or(e.Subagent, e.Session))
			s.noteSign()
			return
		}
		if e.Session != s.Thread && s.Thread != "" && e.Name != "SessionStart" && e.Name != "UserPromptSubmit" && !s.Doubted {
			return // a turn that goes on in a conversation which the person has left
		}
		if e.Name == "SessionStart" && (e.Source == "startup" || e.Source == "clear") && e.Session != s.Thread {
			l.Redeliver()
		}
		s.setThread(e.Session, false)
		s.hearWork(e, false)
		// The prompt's hook follows SessionStart at once, and a prompt may be our own notice.
		s.Transcript = transcript
		if e.Name == "Stop" {
			notice, err = lastWord(l, e)
		} else if e.Name != "SessionStart" && !strings.HasPrefix(e.Prompt, "Sidedoor: ") {
			notice, err = unreadNotice(l, e)
		}
		// No hook tells of an approval, so in a turn the activity is not known.
		s.InTurn = e.Name != "Stop" || notice != ""
		if s.InTurn {
			s.setActivity("")
		} else {
			s.setActivity(store.Idle)
		}
	})
	return notice, cmp.Or(err, visitErr)
}

// isGuestsTranscript goes by the first line. A "codex exec" is a guest only beside an owner.
func isGuestsTranscript(path string, hasOwner bool) bool {
	var first struct {
		Payload struct {
			Source       jsontext.Value `json:"source"`
			ThreadSource string         `json:"thread_source"`
		} `json:"payload"`
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_ = json.UnmarshalDecode(jsontext.NewDecoder(bufio.NewReader(io.LimitReader(file, maxEvent))), &first, sanitize.Lenient)
	return !isPersons(first.Payload.ThreadSource) || hasOwner && string(first.Payload.Source) == `"exec"`
}

// endsInFinishedTurn tells of Esc and of an API error, after which no Stop hook runs.
func endsInFinishedTurn(transcript string) bool {
	tail := tailOf(transcript, 16<<10)
	last := func(event string) int { return bytes.LastIndex(tail, []byte(`"payload":{"type":"`+event+`"`)) }
	return max(last("task_complete"), last("turn_aborted")) > last("task_started")
}

// A codexLink is one conversation's server. If that holds the lane, it wakes the owner.
type codexLink struct {
	plain
	*waker
	program string
	polled  bool
}

func codexConnect(ctx context.Context, _ Host, base plain, l *lane.Lane, _ Client) Link {
	c := &codexLink{plain: base, waker: newWaker(l), program: os.Getenv(envCodex)}
	first := c.session.Owns()
	c.visit(func(s *session) {
		if first {
			*s = session{SessionID: s.SessionID, Host: s.Host, Instance: s.Instance}
		}
		// A conversation that starts in a turn is a guest's. So is one whose hook has beaten its server.
		isGuests := s.InTurn && !endsInFinishedTurn(s.Transcript) || time.Since(s.GuestCame) < 2*time.Second
		s.setThread(s.Thread, s.Doubted || !isGuests)
	})
	go c.run(ctx, func(unread mailbox.Unread, reminder bool) (time.Duration, error) {
		return c.wake(ctx, unread, reminder)
	})
	return c
}

func (c *codexLink) visit(change func(*session)) {
	v := codexVisitor(c.lane)
	v.owner = c.session.Owns()
	if !v.owner && !c.sharesWithCodex() {
		return
	}
	_ = v.visit(func(s *session) { // the next hook or call tries again
		change(s)
		if c.program == "" {
			s.Deaf = "its server is not told where Codex is"
		}
	})
}

// sharesWithCodex reports whether whoever holds the lane works for a Codex too.
func (c *codexLink) sharesWithCodex() bool {
	s := loadSession(c.lane.Box())
	return s.Host == codexName && s.SessionID == holderOf(c.lane.Box())
}

func (c *codexLink) Rang(kind sanitize.Kind) { c.waker.Rang(kind) }

// Poll carries the session over when this server takes the lane from an earlier one.
func (c *codexLink) Poll() {
	if !c.polled && c.session.Owns() {
		c.visit(func(*session) {})
		c.poke()
		c.polled = true
	}
}

func (c *codexLink) Caller(_ string, meta jsontext.Value) Caller {
	call, _ := decode[struct {
		Thread string `json:"threadId"`
		Turn   struct {
			Source string `json:"thread_source"`
		} `json:"x-codex-turn-metadata"`
	}](meta)
	if call.Thread == "" {
		return Caller{Guest: !c.session.Owns() && !c.sharesWithCodex()}
	}
	owns := false
	c.visit(func(s *session) {
		if call.Thread == s.Thread || isPersons(call.Turn.Source) && (s.Thread == "" || s.Doubted) && !slices.Contains(s.Guests, call.Thread) {
			s.setThread(call.Thread, false)
		} else {
			s.hearGuest(call.Thread)
		}
		owns = s.Thread == call.Thread
	})
	if s := loadSession(c.lane.Box()); s.Instance == relayInstance {
		owns = s.Thread == call.Thread
	}
	return Caller{Guest: !owns, Name: call.Thread}
}

func (c *codexLink) Left(caller Caller) bool {
	return caller.Name != "" && loadSession(c.lane.Box()).Thread != caller.Name
}

// hopsVisitor counts under a relay too.
func (c *codexLink) hopsVisitor() visitor {
	return visitor{lane: c.lane, host: codexName, instance: loadSession(c.lane.Box()).Instance}
}

func (c *codexLink) Took(highest int) { c.tookIn(c.hopsVisitor(), highest) }

func (c *codexLink) Hops() int { return c.hopsIn(c.hopsVisitor()) }

// wake queues a notice once the owner's turn is over. In a turn, hooks announce.
func (c *codexLink) wake(ctx context.Context, unread mailbox.Unread, reminder bool) (time.Duration, error) {
	s := loadSession(c.lane.Box())
	switch {
	case c.program == "":
		return 0, nil
	case s.Thread == "" || s.Doubted, !reminder && s.InTurn && !endsInFinishedTurn(s.Transcript):
		return 2 * lookAgain, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.program, "queue", "--thread", s.Thread, "--message", unread.Notice())
	cmd.WaitDelay = time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		c.visit(func(s *session) { s.Deaf = "codex queue fails" })
		return 0, fmt.Errorf("codex queue: %w: %.500s", err, bytes.TrimSpace(output))
	}
	// Until that turn has begun, a second notice would only repeat this one.
	for before := s; ctx.Err() == nil && s.InTurn == before.InTurn && s.Since.Equal(before.Since); s = loadSession(c.lane.Box()) {
		if now, _ := waiting(c.lane); now.Count < unread.Count {
			break
		}
		time.Sleep(lookAgain)
	}
	return 0, nil
}
