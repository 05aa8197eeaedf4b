package agent

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"reflect"
	"sync"
	"time"

	"sidedoor/internal/errlog"
	"sidedoor/sanitize"
)

// A Link is what a process that may hold a lane does for its host, beyond speaking MCP.
type Link struct {
	agent *Agent
	host  Host // nil for one that has nothing but the doorbell
	// shared is set if the host starts a server for each conversation, and keeps the earlier ones.
	shared        bool
	poked, polled chan struct{}
	bound         bool

	mu   sync.Mutex
	hops Hops // for a host that does not say when its agent works
}

// NewLink returns the link to a host, which may be nil.
func NewLink(a *Agent, h Host, shared bool) *Link {
	l := &Link{agent: a, host: h, shared: shared, poked: make(chan struct{}, 1), polled: make(chan struct{}, 1)}
	l.bind()
	return l
}

// bind makes the state this process's, each time that it comes to hold the lane.
func (l *Link) bind() (owns bool) {
	if owns = l.host != nil && l.agent.Owns(); !owns {
		l.bound = false
	} else if !l.bound {
		_, err := l.agent.Hear(Event{Kind: served})
		l.bound = err == nil
	}
	return owns
}

// Run wakes the host whenever that is due, until ctx ends. It calls the host only while it holds turn.
func (l *Link) Run(ctx context.Context, turn sync.Locker) {
	var seen State
	var retry <-chan time.Time
	var waking errlog.Step
	for {
		polled := false
		select {
		case <-ctx.Done():
			return
		case <-l.polled:
			polled = true
		case <-l.poked:
		case <-retry:
		}
		if !l.bind() {
			continue
		}
		turn.Lock()
		// An idle lane's poll takes no lock, and does not open the inbox.
		if s, _ := l.agent.Load(); !polled || !reflect.DeepEqual(s, seen) || len(l.host.Look(s)) > 0 {
			after, err := l.agent.Try(l.host)
			waking.Log(l.agent.Lane.Log, err, "cannot wake the host; trying again")
			if seen, retry = s, nil; after > 0 {
				retry = time.After(after)
			}
		}
		turn.Unlock()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Poke has Run look at the mail. It does not block.
func (l *Link) Poke() { signal(l.poked) }

// Poll has Run look for what other processes have changed. It does not block.
func (l *Link) Poll() { signal(l.polled) }

// Rang follows each doorbell.
func (l *Link) Rang(kind sanitize.Kind) {
	if kind == sanitize.Reminder && l.host != nil {
		_, _ = l.agent.Hear(Event{Kind: reminded}) // there are later reminders
	}
	l.Poke()
}

// SetTrouble says why the lane that this process holds cannot be woken.
func (l *Link) SetTrouble(t Trouble) {
	if l.agent.Owns() {
		_, _ = l.agent.Hear(Event{Kind: Troubled, Trouble: t}) // senders are told of unread mail anyway
	}
}

// Caller says who makes a tool call, by the call's _meta. Given no tool, it says
// who the server as a whole works for.
func (l *Link) Caller(tool string, meta jsontext.Value) Caller {
	owns := l.agent.Owns()
	if l.host == nil {
		return Caller{Guest: !owns}
	}
	by := ""
	if tool != "" {
		by = l.host.Caller(tool, meta)
	}
	s, ours := l.agent.Load()
	if !ours || !owns && (!l.shared || s.Instance == "" || !l.agent.IsCurrent(s)) {
		return Caller{Guest: !owns, Name: by}
	}
	by = cmp.Or(by, s.Conversation)
	return Caller{Guest: by != s.Conversation, Name: by}
}

// Left reports whether the person has moved on from a caller that was the owner.
func (l *Link) Left(c Caller) bool {
	s, ours := l.agent.Load()
	return c.Name != "" && ours && s.Conversation != c.Name
}

// Took takes the highest hops of the mail that a read has handed to the agent.
func (l *Link) Took(highest int) {
	if highest != 0 && l.host != nil {
		_, _ = l.agent.Hear(Event{Kind: took, hops: highest}) // which only makes the brake later
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.hops.Highest = l.hops.within(workPause, now)
	l.hops.took(highest, now)
}

// Hops returns the highest since the agent last did work.
func (l *Link) Hops() int {
	if l.host != nil {
		if s, ours := l.agent.Load(); ours && s.Heard {
			return s.Hops.within(longPause, time.Now())
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hops.within(workPause, time.Now())
}
