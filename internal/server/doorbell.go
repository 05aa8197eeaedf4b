package server

import (
	"sidedoor/internal/jsonrpc"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// ring pushes doorbells until the host stops asking or listening.
func (s *server) ring() {
	if err := s.session.Ring(s.open, s.push); err != nil {
		s.stop(err)
	}
}

func (s *server) push(bells []sanitize.Doorbell) error {
	if s.orphaned() {
		return errOrphaned
	}
	if len(bells) == 0 {
		s.parentCheck.Reset(parentCheckEvery) // while the polls come, no other timer need wake an idle lane
		return nil
	}
	err := jsonrpc.Notify(s.out, "notifications/claude/channel", bells)
	if err == nil && s.Waker != nil {
		s.Waker.Rang(lane.IsReminder(bells[0]))
	}
	return err
}
