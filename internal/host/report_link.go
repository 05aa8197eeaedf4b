package host

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"os"
	"slices"
	"time"

	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A reportedLink is the server's side of a host that reports.
type reportedLink struct {
	plain
	visitor visitor
	// conversation is the one that this server works for, if the host starts one for each.
	conversation string
	// deaf is why nothing wakes the lane, for as long as nothing has reported.
	deaf   string
	remedy store.Remedy
	bound  bool
}

const notRun = "it was not started with 'sidedoor run', or its plugins or hooks are turned off"

func (h Host) visitor(l *lane.Lane) visitor {
	return visitor{lane: l, host: h.name, instance: os.Getenv(envLaunch)}
}

func newReportedLink(h Host, base plain, l *lane.Lane) *reportedLink {
	return &reportedLink{plain: base, visitor: h.visitor(l), deaf: notRun, remedy: store.Relaunch}
}

func reportedConnect(_ context.Context, h Host, base plain, l *lane.Lane, _ Client) Link {
	return newReportedLink(h, base, l)
}

func (r *reportedLink) visit(change func(*session)) error {
	v := r.visitor
	v.owner = r.session.Owns()
	return v.visit(change)
}

// Poll makes the session this server's, once it holds the lane.
func (r *reportedLink) Poll() {
	if owns := r.session.Owns(); !owns || r.bound {
		r.bound = owns
		return
	}
	r.bound = r.visit(func(s *session) {
		s.Remedy = r.remedy
		if !s.Hooked {
			s.Deaf = r.deaf
		}
	}) == nil
}

// Rang passes on what is no change to the inbox, which is all that a plugin's command watches.
func (r *reportedLink) Rang(kind sanitize.Kind) {
	if kind == sanitize.Reminder {
		_ = r.visit(func(s *session) { s.Notified = notified{} }) // there are later reminders
	}
	if kind == sanitize.Reminder || kind == sanitize.Stall {
		r.visitor.lane.Box().Touch()
	}
}

func (r *reportedLink) Caller(tool string, meta jsontext.Value) Caller {
	s := loadSession(r.visitor.lane.Box())
	if !s.Hooked || s.Host != r.visitor.host || s.Instance != r.visitor.instance || r.conversation == "" && !r.session.Owns() {
		return r.plain.Caller(tool, meta)
	}
	named, _ := decode[struct {
		Conversation string `json:"ai.opencode/sessionID"`
	}](meta)
	by := named.Conversation
	switch {
	case tool == "":
		return Caller{}
	case by == "" && s.Background && tool == readTool:
		by = r.awaitReport()
	case by == "":
		by = cmp.Or(r.conversation, s.Screen)
	}
	return Caller{Guest: by != s.Screen, Name: by}
}

// stranger stands for a caller who is in doubt, so that the mail stays unread.
const stranger = "stranger"

// awaitReport returns who has made the call in hand.
func (r *reportedLink) awaitReport() (by string) {
	for start := time.Now(); time.Since(start) < callTime/2; time.Sleep(5 * time.Millisecond) {
		found := false
		_ = r.visit(func(s *session) {
			if calls := s.freshCalls(); len(calls) > 0 {
				if slices.ContainsFunc(calls, func(c call) bool { return c.By != calls[0].By }) { // and may come in any order
					for i := range calls {
						calls[i].By = stranger
					}
				}
				by, s.Calls, found = calls[0].By, calls[1:], true
			}
		})
		if found {
			return by
		}
	}
	return stranger
}

func (r *reportedLink) Left(c Caller) bool {
	s := loadSession(r.visitor.lane.Box())
	return c.Name != "" && s.Host == r.visitor.host && s.Screen != c.Name
}

func (r *reportedLink) Took(highest int) { r.tookIn(r.visitor, highest) }

func (r *reportedLink) Hops() int { return r.hopsIn(r.visitor) }
