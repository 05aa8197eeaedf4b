package host

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// Some hosts are woken with a notice, by a plugin or an input file. They only
// report what happens, and this file decides what follows, for all of them alike.

// A report is one thing that has happened in a host's conversation.
type report struct {
	What         string `json:"what"` // one of the constants below
	Conversation string `json:"conversation"`

	New      bool           `json:"new"`      // of onScreen: it knows nothing of earlier ones
	Activity store.Activity `json:"activity"` // of doing
	Stopped  bool           `json:"stopped"`  // of doing: the person ended the turn
	Tool     string         `json:"tool"`     // of calling
	Text     string         `json:"text"`     // of prompted
}

const (
	onScreen = "screen"
	doing    = "activity"
	calling  = "tool"
	prompted = "prompt"
	broken   = "broken" // the plugin could not hand a notice over
)

// reportedSession is those hosts' part of a session.
type reportedSession struct {
	Screen string `json:"screen,omitzero"` // the conversation that the person is in
	// Working has the conversations that are not idle, subagents among them.
	Working map[string]store.Activity `json:"working,omitzero"`
	// Calls are those of check_inbox that the server has yet to get. Nothing in a call says whose it is.
	Calls []call `json:"calls,omitzero"`
	// AtWork is set from when the agent calls a tool that is not ours. A notice can then join its turn.
	AtWork bool `json:"at_work,omitzero"`
	// Finished is set when a turn has run to its end, until its open asks are looked at.
	Finished bool `json:"finished,omitzero"`
	// Notified is the last notice.
	Notified notified `json:"notified,omitzero"`
	// TurnDue is until when the host may yet begin a turn for that notice, and so gets no other.
	TurnDue time.Time `json:"turn_due,omitzero"`
}

type call struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

type notified struct {
	Newest mailbox.Arrival `json:"newest"`
	Count  int             `json:"count"`
	InTurn bool            `json:"in_turn,omitzero"` // and not yet acted on
}

const (
	// callTime is how far apart a call and its report may be.
	callTime = 2 * time.Second
	// wakeTime is how long a host is given to act on one notice before it gets another.
	wakeTime = 2 * time.Second
)

func (s *session) hearReport(l *lane.Lane, r report) {
	s.Hooked, s.Deaf = true, ""
	s.noteSign()
	own := r.Conversation == s.Screen
	switch r.What {
	case onScreen:
		if !own && s.Screen != "" { // from no conversation, it may be the notice that opens one
			s.Notified = notified{}
		}
		s.Screen, s.AtWork = r.Conversation, s.AtWork && own
		if r.New {
			l.Redeliver()
		}
	case doing:
		s.hearActivity(r)
	case calling:
		s.hearTool(r)
	case prompted:
		if own && !isOurNotice(r.Text) {
			s.Hops = hops{}
		}
	}
	s.sumUp()
}

func (s *session) hearTool(r report) {
	own := r.Conversation == s.Screen
	if !own { // it may have been taken for stopped
		s.hearActivity(report{Conversation: r.Conversation, Activity: store.Busy})
		s.sumUp()
	}
	switch {
	case !isOurTool(r.Tool):
		s.Hops, s.AtWork = hops{}, s.AtWork || own
	case strings.HasSuffix(r.Tool, readTool):
		if own {
			s.AtWork, s.Notified.InTurn = false, false
		}
		if s.Background {
			s.Calls = append(s.freshCalls(), call{r.Conversation, time.Now().UTC()})
		}
	}
}

func (s *session) hearActivity(r report) {
	own, before := r.Conversation == s.Screen, s.Working[r.Conversation]
	if r.Activity == store.Idle && (before == "" || before == store.Failed) { // a failure lasts until the next turn
		return
	}
	// Esc stops subagents too, with no word of it. One that goes on shows so at its next step.
	othersStop := own && r.Stopped && r.Activity == store.Idle
	s.Working = maps.Clone(s.Working) // so that visit sees the change
	maps.DeleteFunc(s.Working, func(conversation string, activity store.Activity) bool {
		return conversation == r.Conversation || conversation != s.Screen && (othersStop || activity == store.Failed)
	})
	if r.Activity != store.Idle {
		if s.Working == nil {
			s.Working = map[string]store.Activity{}
		}
		s.Working[r.Conversation] = r.Activity
	}
	switch {
	case !own:
	case r.Activity == store.Busy || r.Activity == store.NeedsYou:
		s.TurnDue = time.Time{}
	default:
		s.AtWork, s.Finished = false, r.Activity == store.Idle && !r.Stopped
		if s.Notified.InTurn { // the host has either kept it for the next turn, or dropped it
			s.Notified, s.TurnDue = notified{}, time.Now().Add(wakeTime).UTC()
		}
	}
}

// sumUp makes the lane's activity of its conversations'.
func (s *session) sumUp() {
	overall, own := store.Idle, s.Working[s.Screen]
	s.InTurn, s.Background = own == store.Busy || own == store.NeedsYou, false
	for conversation, activity := range s.Working {
		s.Background = s.Background || conversation != s.Screen && activity != store.Failed
		if activity == store.NeedsYou || conversation == s.Screen && overall != store.NeedsYou {
			overall = activity
		}
	}
	s.setActivity(overall)
}

func (s *session) freshCalls() []call {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(c call) bool { return time.Since(c.At) > callTime })
}

// nextNotice returns what the agent should be told now, if anything.
func (s *session) nextNotice(l *lane.Lane, unread mailbox.Unread) (notice string) {
	last := s.Notified
	switch {
	case s.SessionID == "", s.Activity == "", s.Working[s.Screen] == store.NeedsYou, s.InTurn && (!s.AtWork || last.InTurn):
		return ""
	case !s.InTurn && time.Now().Before(s.TurnDue) && time.Until(s.TurnDue) <= wakeTime:
		return ""
	}
	count := unread.Count - unread.Quiet
	switch {
	case count > 0 && (unread.Newest != last.Newest || count != last.Count && !s.InTurn):
		notice = unread.Notice()
	case s.Finished && !s.InTurn:
		notice = l.Remind()
	}
	s.Finished = false
	if notice != "" {
		s.Notified, s.TurnDue = notified{unread.Newest, count, s.InTurn}, time.Now().Add(wakeTime).UTC()
	}
	return notice
}

// A notifier finds the notices that are due, for a caller that stays running.
type notifier struct {
	visitor
	// unsaved is the last notice that the session could not keep, as on a full disk. It must not repeat at each poll.
	unsaved *notified
}

// due takes no lock for an idle lane with no mail.
func (n *notifier) due() (w wakeUp, err error) {
	unread, err := waiting(n.lane)
	if err != nil || unread.Count == 0 && !loadSession(n.lane.Box()).Finished {
		return w, err
	}
	var last notified
	err = n.visit(func(s *session) {
		if n.unsaved != nil {
			s.Notified = *n.unsaved
		}
		w = wakeUp{s.nextNotice(n.lane, unread), s.InTurn}
		last = s.Notified
	})
	n.unsaved = nil
	if err != nil {
		n.unsaved = &last
	}
	return w, err
}

// A wakeUp is a notice for a host to hand to its agent.
type wakeUp struct {
	Text   string `json:"text"`
	InTurn bool   `json:"inTurn"`
}
