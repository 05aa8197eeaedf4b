package lane

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"time"

	"sidedoor/internal/disk"
	"sidedoor/internal/errlog"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A Session is a process's hold on a lane. One session owns the lane: it keeps
// the card and rings. The others are guests, and one of them takes over when
// the owner ends. It is safe for concurrent use.
type Session struct {
	lane *Lane
	// newCard makes this session's card, from the mailbox as the last owner left it.
	newCard func(*Session, *mailbox.Mailbox) (store.Card, error)
	// serves is set if an agent takes the lane's mail, and wasGuest once it has had to wait for that.
	serves, wasGuest bool

	mu      sync.Mutex
	lock    *disk.Lock      // nil for a guest
	ringer  *mailbox.Ringer // made when the lane was claimed, until Ring takes it
	written *store.Card     // the card as last saved
	renewer store.Renewer

	holding, saving errlog.Step
}

// Join starts a session. It fails if the lane's files cannot be used. When the session
// takes the lane, its open asks become unread again.
func (l *Lane) Join() (*Session, error) {
	return l.join(&Session{serves: true, newCard: func(s *Session, m *mailbox.Mailbox) (store.Card, error) { return l.cardAfter(m, s.wasGuest) }})
}

// StandIn starts a session for a lane that lives on another machine. The last
// card, with remote set from what it held, stays the lane's.
func (l *Lane) StandIn(remote func(last *store.Remote) *store.Remote) (*Session, error) {
	return l.join(&Session{newCard: func(_ *Session, m *mailbox.Mailbox) (store.Card, error) {
		card := newCard()
		card.Remote = remote(m.Card.Far())
		if m.Card != nil {
			card.Allow, card.Earlier = m.Card.Allow, m.Card.Earlier
		}
		return card, nil
	}})
}

func (l *Lane) join(s *Session) (*Session, error) {
	if err := l.checkCase(); err != nil {
		return nil, err
	}
	s.lane = l
	if err := s.hold(); err != nil {
		s.Leave()
		return nil, err
	}
	return s, nil
}

// Reserve writes the card for a session that is about to be launched, so that
// its hooks and its senders go by the new allowlist from the first instant. With
// no list in the settings, the lane keeps its last one.
func (l *Lane) Reserve(shell bool) (store.Card, error) {
	s, err := l.join(&Session{newCard: func(_ *Session, m *mailbox.Mailbox) (store.Card, error) {
		card, err := l.cardAfter(m, true)
		card.Shell = shell
		return card, err
	}})
	if err != nil {
		return store.Card{}, err
	}
	defer s.Leave()
	if s.lock == nil {
		return store.Card{}, fmt.Errorf("lane %s is already live in %s; end that session, or choose another name", l.Name, l.Folder)
	}
	return *l.card.Load(), s.saveCard()
}

func newCard() store.Card {
	return store.Card{PID: os.Getpid(), Since: time.Now().UTC().Truncate(time.Second)}
}

// cardAfter makes the card of a session with the lane's settings. With no list, and unless
// it keeps the last one, the lane is open; but what was blocked until now stays blocked.
func (l *Lane) cardAfter(m *mailbox.Mailbox, keepList bool) (card store.Card, err error) {
	switch card = newCard(); {
	case l.Allow.Given():
		card.Allow = l.Allow.Names()
	case keepList && m.Card != nil && !m.Card.Allow.Open():
		card.Allow = m.Card.Allow
	default:
		card.Earlier, err = m.Earlier()
	}
	return card, err
}

// Owns reports whether this session owns the lane. A guest whose owner has ended takes over.
func (s *Session) Owns() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		s.holding.Log(s.lane.Log, s.hold(), "cannot take the lane over")
	}
	return s.lock != nil
}

// ChangeCard changes the owner's card, and returns it with the error of saving it.
func (s *Session) ChangeCard(change func(*store.Card)) (store.Card, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renew()
	if s.lock == nil {
		return store.Card{}, fmt.Errorf("another process has taken lane %s; end one of the two", s.lane.Name)
	}
	card := *s.lane.card.Load()
	if card.Remote != nil {
		card.Remote = new(*card.Remote)
	}
	change(&card)
	s.lane.card.Store(&card)
	return card, s.saveCard()
}

// renew is the session's regular care of its files.
func (s *Session) renew() {
	s.holding.Log(s.lane.Log, s.hold(), "trying again")
	if s.lock != nil {
		s.renewer.Renew(s.lane.Box())
	}
}

// hold claims the lane if it is free, and puts back the files that have gone.
func (s *Session) hold() error {
	box := s.lane.Box()
	if s.lock != nil && !box.Holds(s.lock) {
		s.lock.Release()
		s.lock = nil
	}
	if s.lock == nil {
		if err := s.claim(); s.lock == nil {
			s.lane.card.Store(nil)
			s.wasGuest = true
			return err
		}
	}
	s.saving.Log(s.lane.Log, s.saveCard(), "other readers go by the last card") // a full disk is no reason not to ring
	return box.Create()
}

func (s *Session) claim() (err error) {
	l := s.lane
	lock, err := l.Box().Claim()
	if lock == nil {
		return err
	}
	if err := errors.Join(l.Box().Create(), s.takeOver()); err != nil {
		lock.Release()
		return err
	}
	s.lock, s.written = lock, nil
	return nil
}

// takeOver makes the card and the ringer. A session that only lost its lock
// file keeps the card that it has.
func (s *Session) takeOver() error {
	l := s.lane
	own := l.card.Load()
	isNew := own == nil
	if _, err := l.Box().Card(); isNew && errors.Is(err, store.ErrCorrupt) {
		own = &store.Card{}
	}
	m, err := mailbox.OpenOwn(l.Box(), own, l.Allow)
	if err != nil {
		return err
	}
	defer m.Close()
	if isNew {
		if m.Passed(0) { // an inherited cursor is spelled out while the last card still stands
			s.saving.Log(l.Log, m.Recover(), "what was read may show as blocked")
		}
		card, err := s.newCard(s, m)
		if err != nil {
			return err
		}
		l.card.Store(&card)
	}
	if err := m.UseCard(l.card.Load()); err != nil {
		return err
	}
	if isNew && s.serves && m.Size() > 0 {
		l.Redeliver()
	}
	s.dropRinger()
	s.ringer, err = m.NewRinger(mailbox.RingOptions{Open: l.open, Closed: l.asks.Closed, BurstLimit: l.BurstLimit, Log: l.Log})
	return err
}

func (s *Session) saveCard() error {
	card := s.lane.card.Load()
	if (card == s.written || reflect.DeepEqual(card, s.written)) && s.lane.Box().HasCard() {
		return nil
	}
	err := s.lane.Box().SaveCard(*card)
	if err == nil {
		s.written = card
	}
	return err
}

// Leave gives the lane up.
func (s *Session) Leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropRinger()
	if s.lock != nil {
		s.lane.card.Store(nil)
		s.lock.Release()
		s.lock = nil
	}
}

func (s *Session) dropRinger() {
	s.ringer.Close()
	s.ringer = nil
}
