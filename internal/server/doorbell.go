package server

import (
	"sidedoor/internal/jsonrpc"
	"sidedoor/internal/mailbox"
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
	s.link.Poll()
	return nil
}

// Push writes doorbells to the host.
func (s *server) Push(bells []sanitize.Doorbell) error {
	if s.orphaned() {
		return errOrphaned
	}
	if len(bells) >= mailbox.LongBatch && !s.backlog {
		s.backlog = true
		s.useThreads(2)
	}
	err := jsonrpc.Notify(s.out, "notifications/claude/channel", bells)
	if err == nil {
		s.link.Rang(bells[0].Kind)
	}
	return err
}

func (s *server) useThreads(n int) {
	if s.SetThreads != nil {
		s.SetThreads(n)
	}
}
