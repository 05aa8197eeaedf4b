package lane

import (
	"context"

	"sidedoor/internal/mailbox"
)

// MarkRead marks some lines of the lane's inbox read, and no others. It is for a
// caller that has shown them by some other way than Read.
func (l *Lane) MarkRead(ctx context.Context, lines []mailbox.Ref) error {
	return (&reader{lane: l}).withMailbox(ctx, func(m *mailbox.Mailbox) error {
		for _, line := range lines {
			if !m.DeliveryOf(line).Unread() {
				continue
			}
			if err := m.MarkReadAlone(line); err != nil {
				return err
			}
		}
		return nil
	})
}
