package server

import (
	"sidedoor/internal/asks"
	"sidedoor/internal/jsonrpc"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// ring pushes doorbells until the host stops asking or listening.
func (s *server) ring() {
	if err := s.session.Ring(s.open, s); err != nil {
		s.stop(err)
	}
}

// Listening is asked at each poll.
func (s *server) Listening() error {
	if s.orphaned() {
		return errOrphaned
	}
	s.parentCheck.Reset(parentCheckEvery) // while the polls come, no other timer need wake an idle lane
	if s.backlog {
		s.backlog = false
		s.useThreads(1)
	}
	defer s.link.Poll()
	if !s.session.Owns() {
		s.watch = nil
		return nil
	}
	if s.watch == nil {
		s.watch = asks.NewWatch(s.Lane)
	}
	return s.watch.Poll(s.Push)
}

// Push writes doorbells to the host.
func (s *server) Push(bells []sanitize.Doorbell) error {
	if s.orphaned() {
		return errOrphaned
	}
	if len(bells) >= lane.LongBatch && !s.backlog {
		s.backlog = true
		s.useThreads(2)
	}
	err := jsonrpc.Notify(s.out, "notifications/claude/channel", bells)
	if err == nil {
		s.link.Rang(bells[0].Kind)
	}
	if s.watch != nil && bells[0].Kind != sanitize.Stall {
		s.watch.Rang()
	}
	return err
}

func (s *server) useThreads(n int) {
	if s.SetThreads != nil {
		s.SetThreads(n)
	}
}
