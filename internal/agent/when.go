package agent

import (
	"time"

	"sidedoor/internal/store"
)

const (
	// lookAgain is how often mail that cannot be told of yet is looked at.
	lookAgain = 250 * time.Millisecond
	// queueTime is how long a host is given to begin a turn for words that it has held back.
	queueTime = 2 * time.Second
	// After a wake-up that began no turn, the next waits this long, and each time twice as long.
	firstBackOff, lastBackOff = 5 * time.Second, 10 * time.Minute
	// The pause after an API error doubles up to lastRetry, and the tries end after retryFor.
	lastRetry, retryFor = time.Hour, 24 * time.Hour
)

func doubled(first time.Duration, times int, limit time.Duration) time.Duration {
	for ; times > 0 && first < limit; times-- {
		first *= 2
	}
	return min(first, limit)
}

func (w Waiting) loud() int { return w.Count - w.Quiet }

// isNews reports whether the agent has yet to be told of the mail. In a turn, it
// may be reading page by page, so only newer mail is news.
func (m *machine) isNews(w Waiting) bool {
	return w.Count > 0 && (w.Newest != m.Told.Newest || w.loud() != m.Told.Count && !m.InTurn())
}

// until returns how long it is until a time that was set at most lastBackOff ago.
// One that is further off means that the clock has been put back.
func (m *machine) until(t time.Time) time.Duration {
	if wait := t.Sub(m.now); wait > 0 && wait <= lastBackOff {
		return wait
	}
	return 0
}

// tell decides what a hook says in a turn.
func (m *machine) tell(r Route, w Waiting) {
	if r.Briefs && !m.Briefed {
		m.do.Brief, m.Briefed = true, true
	}
	// Only a server reminds, so without one each hook announces.
	if aboutTo := m.Live() && m.awaitsEcho() && m.until(m.Due) > 0; !aboutTo && (m.isNews(w) || w.Count > 0 && !m.Live()) {
		m.do.Say = News
	}
}

// wake decides whether to start a turn, or to join one.
func (m *machine) wake(r Route, w Waiting) {
	if r.Spare {
		m.SpareDue, m.Missed = false, Trouble{}
	} else if !m.Due.IsZero() {
		if m.do.After = m.until(m.Due); !m.awaitsEcho() && w.loud() < m.Told.Count { // it has read, or someone has
			m.woke()
			m.Failures.Tried = false
		} else if m.do.After > 0 {
			return
		} else {
			m.miss(r.Silence)
		}
	}
	var say Say
	say, m.do.After = m.due(w)
	switch {
	case r.Spare && say == Nothing:
		m.tell(r, w)
	case say == Nothing:
	case r.Spare:
		m.do.Say = say
	case r.Wait > 0:
		m.do.After = r.Wait
	case m.until(m.NotBefore) > 0:
		m.do.After = m.until(m.NotBefore)
	case m.SessionID == "", m.Own() == store.NeedsYou, m.Shown == store.NeedsYou, m.InTurn() && (!r.Joins || m.Told.Queued):
		m.do.After = lookAgain
	default:
		m.do.Say = say
	}
}

// due returns what the agent should be told or, if nothing, how long until a retry.
func (m *machine) due(w Waiting) (Say, time.Duration) {
	switch f := m.Failures; {
	case m.isNews(w):
		return News, 0
	case m.InTurn():
	case m.Finished:
		return Debts, 0
	case m.Own() == store.Failed && !f.Tried && w.RetryAfter > 0 && (w.Count > 0 || w.Owes || f.OnMail):
		at := m.Since.Add(doubled(w.RetryAfter, f.Count-1, max(lastRetry, w.RetryAfter)))
		switch {
		case at.Sub(f.First) > retryFor:
		case at.After(m.now):
			return Nothing, at.Sub(m.now)
		case w.Count > 0:
			return News, 0
		default:
			return GoOn, 0
		}
	}
	return Nothing, 0
}

// noteSaid is the one place that records what the agent has been told.
func (m *machine) noteSaid(e Event, w Waiting) {
	m.Finished = false
	if e.words.Text == "" {
		if e.chance == CanGoOn {
			m.become(m.Conversation, store.Idle, false)
			m.Finished = false
		}
		return
	}
	inTurn, wakes := m.InTurn() || e.chance == CanGoOn, e.chance == CanWake
	if m.isNews(w) || w.Count == 0 {
		m.Told = Told{Newest: w.Newest, Count: w.loud(), InTurn: inTurn, Queued: inTurn && wakes && !e.Route.Spare}
	}
	m.Told.At, m.Reminded = m.now, false
	m.Failures.Tried, m.Failures.OnMail = true, m.Failures.OnMail || w.Count > 0
	if mail := e.words.Mail; mail != nil {
		m.Post = &Post{Mail: mail}
		m.Hops.took(mail.Hops, m.now) // before the agent can answer
	}
	if e.Route.Echoes {
		m.Post = &Post{e.words.Mark, e.words.Mail}
	}
	if wakes && !inTurn && e.Route.Patience > 0 {
		m.Due = m.now.Add(e.Route.Patience)
		m.do.After = e.Route.Patience
	}
}

// woke notes that the route works.
func (m *machine) woke() {
	m.Due, m.NotBefore, m.Misses, m.Missed = time.Time{}, time.Time{}, 0, Trouble{}
	m.SpareDue = false
}

func (m *machine) arrive() {
	if m.Post != nil && m.Post.Mail != nil {
		m.do.Accept, m.Told.Queued = m.Post.Mail, false
	}
	m.Post = nil
	m.woke()
}

// miss leaves the Post, whose receipt may yet come.
func (m *machine) miss(why Trouble) {
	m.do.After = doubled(firstBackOff, m.Misses, lastBackOff)
	m.NotBefore, m.Misses, m.Missed = m.now.Add(m.do.After), m.Misses+1, why
	m.Due, m.Told, m.Failures.Tried = time.Time{}, Told{}, false
	if why == (Trouble{}) {
		if m.SpareDue {
			m.Missed.Why = "neither its server nor its hooks can begin a turn"
		}
		m.do.UseSpare, m.SpareDue = true, true
	}
}
