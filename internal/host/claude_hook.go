package host

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// claudeSession is Claude Code's part of a session.
type claudeSession struct {
	Served bool `json:"served,omitzero"` // a server has had this host's handshake
	// Posts is set while that server wakes the host, so that no hook need.
	Posts bool `json:"posts,omitzero"`
	// Watched is set while it can see a turn end for which no hook runs.
	Watched  bool `json:"watched,omitzero"`
	Prompted bool `json:"prompted,omitzero"` // a turn has begun
	// Fresh is set when a conversation has begun that knows of no earlier notice.
	Fresh bool `json:"fresh,omitzero"`
	// Post is the last one, until its receipt.
	Post *post `json:"post,omitzero"`
	// SubagentCalls are the latest calls of check_inbox that were not the lane's own.
	SubagentCalls []subagentCall `json:"subagent_calls,omitzero"`
	OwnCall       string         `json:"own_call,omitzero"` // the latest that was
}

type post struct {
	Mark string    `json:"mark"`
	At   time.Time `json:"at"`
	Mail *parcel   `json:"mail,omitzero"` // nil for a notice
}

type subagentCall struct {
	ToolUse  string `json:"tool_use"`
	Subagent string `json:"subagent"`
}

const maxSubagentCalls = 32

func claudeVisitor(l *lane.Lane) visitor {
	return visitor{lane: l, host: claudeName, instance: inheritedSocket().instance()}
}

func claudeHear(_ Host, l *lane.Lane, e Event) (notice string, err error) {
	visitErr := claudeVisitor(l).visit(func(s *session) {
		s.Deaf = ""
		s.hearWork(e, s.Post != nil && strings.Contains(e.Prompt, s.Post.Mark))
		switch {
		case e.Name == "PermissionRequest":
			s.setActivity(store.NeedsYou)
		case e.Subagent != "":
			s.hearSubagent(e)
		case e.Name == "PreToolUse":
			s.OwnCall = e.ToolUse
		case e.Name == "SessionStart":
			s.Fresh, s.Announced = s.Served, (mailbox.Arrival{})
			if e.Source == "clear" {
				l.Redeliver()
			}
			if e.Source != "compact" { // which can come in a turn
				s.endTurn(store.Idle)
			}
			if inheritedSocket().path == "" { // or else the server's post would be a second notice
				notice, err = s.announce(l, e)
			}
		case e.Name == "UserPromptSubmit", e.endsTool():
			s.beginTurn()
			receiptErr := s.takeReceipt(l, e.Prompt)
			notice, err = s.announce(l, e)
			err = cmp.Or(receiptErr, err)
		case e.Name == "Stop":
			s.Background = len(e.BackgroundTasks)+len(e.Crons) > 0
			notice, err = lastWord(l, e)
			if notice == "" {
				s.endTurn(store.Idle)
			}
		case e.Name == "StopFailure":
			s.endTurn(store.Failed)
		}
	})
	return notice, cmp.Or(err, visitErr)
}

func (s *session) beginTurn() {
	s.InTurn, s.Prompted = true, true
	s.setActivity(store.Busy)
}

func (s *session) endTurn(activity store.Activity) {
	s.InTurn = false
	s.setActivity(activity)
}

// hearSubagent notes a subagent's call. The server cannot tell it from the lane's own.
func (s *session) hearSubagent(e Event) {
	if e.Name == "PreToolUse" {
		recent := s.SubagentCalls[max(0, len(s.SubagentCalls)+1-maxSubagentCalls):]
		s.SubagentCalls = append(slices.Clone(recent), subagentCall{e.ToolUse, e.Subagent})
	} else if e.endsTool() && s.Activity == store.NeedsYou {
		s.setActivity(store.Busy)
	}
}

// takeReceipt marks posted mail read, if this prompt is that post.
func (s *session) takeReceipt(l *lane.Lane, prompt string) (err error) {
	if s.Post == nil || !strings.Contains(prompt, s.Post.Mark) {
		return nil
	}
	if mail := s.Post.Mail; mail != nil {
		_, err = l.Accept(mail.Offer)
		s.Hops.took(mail.Hops)
	}
	s.Post = nil
	return err
}

// announce returns a notice, unless the agent has one for the same mail or is about to.
func (s *session) announce(l *lane.Lane, e Event) (string, error) {
	if e.quiet() || s.Post != nil && s.Posts && s.SessionID != "" && time.Since(s.Post.At) < receiptTime {
		return "", nil
	}
	unread, err := waiting(l)
	// Only a server clears Announced for a reminder, so without one each hook announces.
	if err != nil || unread.Count == 0 || s.Served && s.SessionID != "" && s.Announced == unread.Newest {
		return "", err
	}
	s.Announced = unread.Newest
	return unread.Notice(), nil
}

func claudeWake(l *lane.Lane, e Event) (notice string, err error) {
	visitErr := claudeVisitor(l).visit(func(s *session) {
		s.Hooked, s.Deaf = true, ""
		if serverWakes := s.SessionID != "" && s.Posts && (s.Watched || !s.InTurn); !serverWakes {
			notice, err = s.announce(l, e)
		}
	})
	return notice, cmp.Or(err, visitErr)
}
