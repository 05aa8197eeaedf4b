package asks

import (
	"slices"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A Cause is why an ask does not get on.
type Cause string

// The causes. Each says something of the holder: see Explain.
const (
	Offline  Cause = "offline"
	Unread   Cause = "unread"
	Blocked  Cause = "blocked"
	Braked   Cause = "braked"
	NeedsYou Cause = "needs-you"
	Failed   Cause = "failed"
	Idle     Cause = "idle"
	Silent   Cause = "silent"
	Unheard  Cause = "unheard"
)

// Explain says what a cause means, in words that follow "which".
func (c Cause) Explain() string {
	return map[Cause]string{
		Offline:  "has ended since the send",
		Unread:   "has not read it",
		Blocked:  "does not admit this sender",
		Braked:   "was not woken, as the lanes were only talking",
		NeedsYou: "waits for the person to answer a dialog",
		Failed:   "was stopped by an API error",
		Idle:     "has read it and stopped, though reminded",
		Silent:   "has given no sign for a long time",
		Unheard:  "has answered, but an allowlist or a bridge keeps the answer out",
	}[c]
}

// silentFactor is how many times as long as any other stall a silence may last.
const silentFactor = 15

// A holder is what is known of a lane that owes answers.
type holder struct {
	state    mailbox.State
	presence store.Presence
	card     *store.Card
	sign     time.Time
	beat     time.Time
}

func holderOf(b *book) holder {
	m := b.mailbox
	h := holder{card: m.Card, sign: latest(b.stored.Sign, b.stored.Far.Sign), beat: m.Box.LastBeat()}
	h.state, h.presence = mailbox.StateOf(m.Box, m.Card)
	return h
}

func (h holder) started() time.Time {
	if h.card == nil {
		return time.Time{}
	}
	return h.card.Since.Add(time.Second) // which is cut to the second
}

func (h holder) lastSign() time.Time {
	return latest(h.sign, h.started(), h.presence.Since, h.presence.Sign)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// cause says what holds an ask up, and since when.
func (h holder) cause(d *Debt) (Cause, time.Time) {
	activity, since, remote := h.presence.Activity, h.presence.Since, h.card.Far()
	switch {
	case d.Delivery == mailbox.Blocked:
		return Blocked, d.Since
	case d.Unheard || d.AnswerTo != "":
		return Unheard, d.Answered
	case d.Labels.Braked != "" && d.Delivery != mailbox.Read:
		return Braked, d.Since
	case h.state != mailbox.Live && h.card != nil && (d.Labels.ToLive || d.rung || h.beat.After(d.Since)):
		return Offline, latest(h.beat.Add(beatEvery), h.started(), h.sign)
	case d.Delivery == mailbox.Forwarded || d.Delivery == mailbox.Skipped || remote != nil && remote.Trouble != "" && d.Delivery == mailbox.Waiting:
		return Unread, d.Since // it is held up on its way to the holder's machine
	case activity == store.NeedsYou:
		return NeedsYou, since
	case activity == store.Failed:
		return Failed, since
	case activity == store.Busy:
	case d.Delivery.Unread():
		return Unread, latest(since, h.started())
	case activity == store.Idle && !d.Reminded.IsZero() && !d.HolderWaits && !h.presence.Background:
		return Idle, latest(since, d.Reminded)
	}
	return "", time.Time{}
}

// A wait sums up one lane's asks to another, but for those that have stalled.
type wait struct {
	newest time.Time
	getsOn bool
}

// waits are by asker, and then by holder.
type waits map[inbox.Name]map[inbox.Name]wait

func (w waits) add(d *Debt) {
	if w[d.Asker()] == nil {
		w[d.Asker()] = map[inbox.Name]wait{}
	}
	each := w[d.Asker()][d.Holder]
	if d.Stalled == "" {
		each = wait{latest(each.newest, d.Since), each.getsOn || d.Cause == ""}
	}
	w[d.Asker()][d.Holder] = each
}

// reaches reports whether one lane waits for another, perhaps through others.
func (w waits) reaches(from, to inbox.Name) bool {
	seen := map[inbox.Name]bool{}
	for next := []inbox.Name{from}; len(next) > 0 && !seen[to]; next = next[1:] {
		for holder := range w[next[0]] {
			if !seen[holder] {
				seen[holder], next = true, append(next, holder)
			}
		}
	}
	return seen[to]
}

// excuse reports whether a holder waits for something that may help it answer. An earlier ask of its
// own is no help if that gets nowhere, or lies with a lane that is waiting for this very answer.
func (w waits) excuse(d *Debt) bool {
	for holder, each := range w[d.Holder] {
		if !each.newest.Before(d.Since) || each.getsOn && !slices.Contains(d.Waiters, holder) {
			return true
		}
	}
	return false
}

func (s Survey) findCauses(stallAfter time.Duration) {
	holders := map[inbox.Name]holder{}
	for i := range s.Debts {
		name := s.Debts[i].Holder
		if _, known := holders[name]; !known {
			holders[name] = holderOf(s.books[name])
		}
	}
	// Nobody further up hears of an ask that is no child. So once that has
	// stalled it excuses its asker no longer, whose debts may stall in turn.
	for more := true; more; {
		more = s.findStalls(holders, stallAfter)
	}
}

// findStalls reports whether it has found a new one.
func (s Survey) findStalls(holders map[inbox.Name]holder, stallAfter time.Duration) (found bool) {
	// What a holder waits for depends on how its own asks stand, so those come first.
	w, parents := waits{}, map[[2]string]bool{}
	for i := range s.Debts {
		d := &s.Debts[i]
		d.HolderWaits = d.waitsAfar
		if d.Cause, _ = holders[d.Holder].cause(d); d.Cause != Blocked && d.Cause != Braked && d.Asker() != d.Holder {
			w.add(d)
			parents[[2]string{d.From, d.Parent}] = true
		}
	}
	for i := range s.Debts {
		d := &s.Debts[i]
		h := holders[d.Holder]
		d.HolderWaits = d.HolderWaits || parents[[2]string{string(d.Holder), d.ID}] || w.excuse(d)
		cause, since := h.cause(d)
		if d.Cause = cause; stallAfter == 0 {
			continue
		}
		lasted := time.Since(latest(since, d.Since))
		if cause == "" {
			cause, lasted = Silent, time.Since(latest(h.lastSign(), d.Since))-(silentFactor-1)*stallAfter
		}
		// One who waits is not silent, unless it waits in the end for the asker.
		if lasted >= stallAfter && (cause != Silent || !d.HolderWaits || w.reaches(d.Holder, d.Asker())) {
			found = found || d.Stalled == ""
			d.Stalled, d.told = cause, int(lasted/stallAfter)
		}
	}
	return found
}

// isNewsTo reports whether a lane is to be told that the ask has stalled. Each asker further up
// hears one stall's time later. Who sent a braked ask was told at once, and waking it would go on with the loop.
func (d *Debt) isNewsTo(name inbox.Name) bool {
	place := slices.Index(d.Waiters, name)
	if d.Stalled == Braked {
		return place > 0 && place <= d.told
	}
	return place >= 0 && place < d.told
}

// Deadlocked reports whether an asker and a holder both do nothing but wait in a shell, in the end for each other.
func (s Survey) Deadlocked(asker, holder inbox.Name) bool {
	newest, w := map[inbox.Name]time.Time{}, waits{} // a shell waits only for its last send
	for i := range s.Debts {
		newest[s.Debts[i].Asker()] = latest(newest[s.Debts[i].Asker()], s.Debts[i].Since)
	}
	for i := range s.Debts {
		if d := &s.Debts[i]; d.Delivery.Unread() && d.Since.Equal(newest[d.Asker()]) && d.Asker() != d.Holder {
			m := s.books[d.Asker()].mailbox
			if remote := m.Card.Far(); m.Box.AwaitsReply() || remote != nil && remote.Awaits {
				w.add(d)
			}
		}
	}
	_, waits := w[asker][holder]
	return waits && w.reaches(holder, asker)
}
