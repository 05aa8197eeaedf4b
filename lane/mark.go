package lane

import (
	"context"
	"slices"

	"sidedoor/internal/mailbox"
)

// MarkRead marks some lines of the lane's inbox read, and no others. It is for a
// caller that has shown them by some other way than Read.
func (l *Lane) MarkRead(ctx context.Context, lines []mailbox.Ref) error {
	return (&reader{lane: l}).withMailbox(ctx, func(m *mailbox.Mailbox) error {
		unread := slices.DeleteFunc(slices.Clone(lines), func(line mailbox.Ref) bool { return !m.DeliveryOf(line).Unread() })
		if len(unread) == 0 {
			return nil
		}
		return m.MarkReadAlone(unread...)
	})
}
