package asks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A Send ties the copies of one message to the asks around them. One goroutine owns it.
type Send struct {
	*Tracker
	Targets []inbox.Name
	Hops    int
	// Explicit is set if nothing may pass for an answer unless its kind says so.
	Explicit bool

	view   *View // nil until it is needed
	owed   []Debt
	parent *mailbox.Entry // nil until it is sought
	closes map[inbox.Name]store.Key
}

// lastSend is whom the lane owed when it last looked, and how its inbox stood then.
// While that has not changed, no ask is new, and most sends need no look.
type lastSend struct {
	askers []inbox.Name
	stat   store.Stat
	at     time.Time
}

// look finds what the lane owes, if that can matter to a message.
func (s *Send) look(to inbox.Name, m *inbox.Message) {
	if s.view != nil {
		return
	}
	stat := s.Box.Stat()
	s.mu.Lock()
	last := s.last
	s.mu.Unlock()
	signDue := len(last.askers) > 0 && time.Since(last.at) >= time.Second
	if stat == last.stat && !signDue && m.ReplyTo() == "" && !answers(m.Kind) && !slices.Contains(last.askers, to) {
		return
	}
	own, err := s.Open()
	if err != nil {
		return // doctor tells of it, and the mail can still go
	}
	s.view = s.View(own)
	s.owed = s.view.ledger.owed(s.Box.Lane)
	last = lastSend{nil, stat, time.Now()}
	for _, d := range s.owed {
		last.askers = append(last.askers, d.Asker())
	}
	s.mu.Lock()
	s.last = last
	s.mu.Unlock()
}

func answers(kind inbox.Kind) bool { return kind == inbox.Answer || kind == inbox.Decline }

// Label readies one copy, and returns a warning for its receipt. After an error, nothing is to be stored.
func (s *Send) Label(to inbox.Name, m *inbox.Message) (warning string, err error) {
	s.look(to, m)
	if answers(m.Kind) && m.ReplyTo() == "" {
		if err := s.fillIn(m); err != nil {
			return "", err
		}
	}
	switch ask := s.named(m.ReplyTo()); {
	case m.Kind == inbox.Cancel:
		warning, err = s.cancel(to, m)
	case ask != nil:
		warning, err = s.reply(to, m, ask)
	case m.ReplyTo() != "":
		warning = s.replyToOther(to, m)
	case m.Kind == inbox.Plain:
		if owes := s.stillOwes(func(d *Debt) bool { return d.Asker() == to }); owes != "" {
			warning = "This is plain mail, not an answer." + owes
		}
	}
	m.Hops = s.Hops
	if _, limit := s.Limits(); !s.Answers(to) { // a braked answer would leave its asker waiting
		warning = strings.TrimSpace(brake(m, to, limit) + " " + warning)
	}
	if m.Kind == inbox.Ask && err == nil {
		box := s.Box.Of(to)
		m.ToLive = mailbox.IsLive(box)
		if fileOf(box).Size() > 100*maxOpen && len(s.ledger().settled(to).Open) >= maxOpen {
			err = fmt.Errorf("lane %s already owes %d answers; wait for some, or withdraw them", to, maxOpen)
		}
	}
	return warning, err
}

func (s *Send) ledger() *ledger {
	if s.view == nil {
		s.view = &View{Tracker: s.Tracker, ledger: newLedger(s.Box.Folder, nil)}
		s.view.ledger.book(s.Box.Lane)
	}
	return s.view.ledger
}

// goesTo reports whether the message goes to anyone who waits for an ask.
func (s *Send) goesTo(d *Debt) bool {
	return slices.ContainsFunc(s.Targets, func(name inbox.Name) bool { return slices.Contains(d.Waiters, name) })
}

// named returns the lane's open ask with an id, or nil.
func (s *Send) named(id string) (found *Debt) {
	for i := range s.owed {
		if d := &s.owed[i]; d.ID == id && (found == nil || s.goesTo(d) && !s.goesTo(found)) {
			found = d
		}
	}
	return found
}

// open returns the asks that the lane has read, has yet to answer, and that fit.
func (s *Send) open(fits func(*Debt) bool) []Debt {
	return Survey{Debts: s.owed}.Where(func(d *Debt) bool { return d.Delivery == mailbox.Read && d.isOwed() && fits(d) })
}

// stillOwes returns a sentence, after a space, on the open asks that fit. It is empty if there are none.
func (s *Send) stillOwes(fits func(*Debt) bool) string {
	var parts []string
	for _, d := range s.open(fits) {
		parts = append(parts, fmt.Sprintf("%s reply_to=%s", d.From, inbox.ShowID(d.ID)))
	}
	if parts == nil {
		return ""
	}
	return " You still owe an answer (kind answer or decline) to " + strings.Join(parts[:min(len(parts), maxListed)], ", to ") + "."
}

func anyDebt(*Debt) bool { return true }

// fillIn gives an answer the id of the one ask that it can be for.
func (s *Send) fillIn(m *inbox.Message) error {
	switch fit := s.open(s.goesTo); len(fit) {
	case 0:
		return fmt.Errorf("nothing was stored: you have read no open ask that this target waits for. For other mail, leave kind out.%s", s.stillOwes(anyDebt))
	case 1:
		m.Meta = m.Meta.With(inbox.StringField(inbox.KeyReplyTo, fit[0].ID))
		return nil
	}
	return fmt.Errorf("nothing was stored: give reply_to, as this could answer more than one ask.%s", s.stillOwes(s.goesTo))
}

// reply takes a message that names one of the lane's open asks.
func (s *Send) reply(to inbox.Name, m *inbox.Message, d *Debt) (warning string, err error) {
	if d.Delivery != mailbox.Blocked { // or else the thread is blocked text
		m.Thread = cmp.Or(d.Labels.Thread, d.ID)
	}
	switch {
	case m.Kind == inbox.Ask:
		for _, name := range d.Waiters[:min(len(d.Waiters), 32)] {
			m.For = strings.TrimPrefix(m.For+","+string(name), ",")
		}
	case m.Kind == inbox.FYI:
	case m.Kind == inbox.Plain && s.Explicit:
		return "", fmt.Errorf("nothing was stored: %s is an ask that you owe. Send this again with kind answer if the work is done "+
			"(decline if you cannot do it), or with kind fyi if it is a note on your progress", inbox.ShowID(d.ID))
	case slices.Contains(d.Waiters, to):
		if s.closes == nil {
			s.closes = map[inbox.Name]store.Key{}
		}
		m.Kind, s.closes[to] = cmp.Or(m.Kind, inbox.Answer), d.Key
	case !s.goesTo(d):
		return fmt.Sprintf("Lane %s does not wait for this answer, so it closes nothing. You still owe it to %s: reply_to=%s.", to, d.From, inbox.ShowID(d.ID)), nil
	}
	return "", nil
}

// replyToOther takes a message whose reply_to is no open ask of the lane's.
func (s *Send) replyToOther(to inbox.Name, m *inbox.Message) (warning string) {
	id := m.ReplyTo()
	parent := s.find(id, to)
	if parent.ID != "" {
		m.Thread = cmp.Or(parent.Message.Thread, id)
	}
	switch wasOwed := parent.Message.Kind == inbox.Ask && parent.From != string(s.Box.Lane); {
	case parent.ID == "":
		warning = fmt.Sprintf("reply_to %.80q is no id that this lane has received or sent lately, so this closes no ask.", id)
	case wasOwed && m.Kind != inbox.FYI:
		warning = fmt.Sprintf("Ask %s is closed already.", inbox.ShowID(id))
	case answers(m.Kind):
		warning = fmt.Sprintf("%s is no ask that you owe, so this closes nothing.", inbox.ShowID(id))
	case m.Kind == inbox.Plain:
		return strings.TrimSpace(s.stillOwes(func(d *Debt) bool { return d.Asker() == to }))
	default:
		return ""
	}
	return warning + s.stillOwes(anyDebt)
}

// find looks for a message that the lane has lately received, and then for one that it has sent. With none, the ID is empty.
func (s *Send) find(id string, to inbox.Name) *mailbox.Entry {
	if s.parent != nil {
		return s.parent
	}
	s.parent = &mailbox.Entry{}
	in := func(name inbox.Name) bool {
		mailbox.Recent(s.Box.Of(name), id, func(e mailbox.Entry) bool {
			if e.Message.ID == id && (name == s.Box.Lane || e.From == string(s.Box.Lane)) {
				s.parent = &e
			}
			return s.parent.ID == ""
		})
		return s.parent.ID != ""
	}
	if !in(s.Box.Lane) && !in(to) {
		_ = slices.ContainsFunc(s.ledger().lanes(), func(name inbox.Name) bool { return name != s.Box.Lane && name != to && in(name) })
	}
	return s.parent
}

// cancel takes the id of any copy of a send for that of the target's copy.
func (s *Send) cancel(to inbox.Name, m *inbox.Message) (warning string, err error) {
	id := m.ReplyTo()
	if id == "" {
		return "", errors.New("a cancel needs reply_to; give the id of the ask to withdraw")
	}
	held := slices.DeleteFunc(s.ledger().owed(to), func(d Debt) bool { return !d.MayBeMovedBy(s.Box.Lane) })
	i := slices.IndexFunc(held, func(d Debt) bool { return d.ID == id })
	if i < 0 {
		if named := s.find(id, to).Message; named.Copies > 0 {
			i = slices.IndexFunc(held, func(d Debt) bool { return d.Labels.Thread == named.Thread && d.Since.Equal(named.Time()) })
		}
	}
	if i < 0 {
		m.Kind = inbox.FYI
		return fmt.Sprintf("Lane %s holds no open ask %.80q of yours, so nothing was withdrawn, and this was stored as an fyi.", to, id), nil
	}
	m.Meta, m.Thread = m.Meta.With(inbox.StringField(inbox.KeyReplyTo, held[i].ID)), cmp.Or(held[i].Labels.Thread, held[i].ID)
	return "", nil
}

// Answers reports whether the copy for a lane answers an ask that it waits for.
func (s *Send) Answers(to inbox.Name) bool { return s.closes[to] != "" }

// Stored does at once what the next look would do for a copy that is on disk.
func (s *Send) Stored(to inbox.Name, m inbox.Message) {
	switch {
	case m.Kind == inbox.Ask:
		s.noteAsk(to, s.named(m.ReplyTo()))
	case m.Kind != inbox.FYI && m.ReplyTo() != "":
		l := s.ledger()
		l.stale[to] = l.books[to] != nil
		b, key := l.book(to), KeyOf(m, store.Position{})
		// Which ask it is for is known here, whatever the clock says.
		if i := slices.IndexFunc(b.Pending, func(r reply) bool { return r.Key == key }); i >= 0 {
			b.Pending[i].Ask = s.closes[to]
		}
		b.settled = false
		l.settled(to)
	}
}

// noteAsk notes who holds a new ask. Its parent, if any, gets a new reminder once this one is answered.
func (s *Send) noteAsk(holder inbox.Name, parent *Debt) {
	_ = fileOf(s.Box).Update(func(f *file, _ error) error { // the next look at all lanes finds it too
		done := store.ErrUnchanged
		if i, has := slices.BinarySearch(f.Awaits, holder); f.Awaits != nil && !has {
			f.Awaits, done = slices.Insert(f.Awaits, i, holder), nil
		}
		if parent != nil && !f.Marks[parent.Key].Reminded.IsZero() {
			f.Marks[parent.Key], done = mark{Begun: parent.Begun}, nil
		}
		return done
	})
}

// Close ends the send.
func (s *Send) Close() {
	if s.view != nil {
		s.view.NoteSign()
		s.view.Close()
		if own := s.view.ledger.own; own != nil {
			own.Close()
		}
	}
}
