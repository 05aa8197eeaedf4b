package lane

import (
	"slices"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
)

// showLast shows the latest messages, read or not. Held to one page, it keeps the newest.
func (l *Lane) showLast(o ReadOptions, deliver func(Page) error) (taken Taken, err error) {
	m, err := l.openAsReader()
	if err != nil {
		return taken, err
	}
	defer m.Close()
	if o.OnePage {
		o.Last = min(o.Last, o.PageSize/mailbox.FrameCost+1)
	}

	var page Page
	var costs []int // of the messages on the page
	size := 0
	err = m.Last(o.Last, func(message inbox.Message, cost int) error {
		for size += cost; size > o.PageSize && len(page.Messages) > 0; {
			page.More = true
			if o.OnePage {
				size, costs, page.Messages = size-costs[0], costs[1:], slices.Delete(page.Messages, 0, 1)
				continue
			}
			if err := deliver(page); err != nil {
				return err
			}
			taken.Messages += len(page.Messages)
			page, costs, size = Page{}, nil, cost
		}
		page.Messages, costs = append(page.Messages, message), append(costs, cost)
		return nil
	})
	if err != nil {
		return taken, err
	}
	page.Last = true
	taken.Messages += len(page.Messages)
	return taken, deliver(page)
}
