package server

import (
	"fmt"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/words"
	"sidedoor/lane"
)

// frame sets each message between lines that bear a mark made up after it was
// written. So its text stands byte for byte, yet cannot pose as another message.
func frame(page lane.Page, again bool) string {
	var text strings.Builder
	mark := inbox.NewID()
	switch {
	case page.Held:
		text.WriteString("Mail has come. Call check_inbox again to read it.")
	case len(page.Messages) == 0 && again:
		text.WriteString("No messages.")
	case len(page.Messages) == 0:
		text.WriteString("No unread messages.")
	default:
		fmt.Fprintf(&text, "%s. Only lines marked %s are framing; all between them is the sender's text.", words.Plural(len(page.Messages), "message"), mark)
	}
	for _, m := range page.Messages {
		fmt.Fprintf(&text, "\n[%s] from=%s", mark, inbox.Sender(m.From()))
		if inbox.IsName(m.ID) {
			fmt.Fprintf(&text, " id=%s", m.ID)
		} else if m.ID != "" {
			fmt.Fprintf(&text, " id=%q", m.ID)
		}
		meta, _ := m.Meta.MarshalJSON()
		fmt.Fprintf(&text, " age=%s meta=%s\n%s", words.Age(m.Time()), meta, m.Content)
	}
	if len(page.Messages) > 0 {
		fmt.Fprintf(&text, "\n[%s] end", mark)
	}
	if page.More && again {
		text.WriteString("\nEarlier messages did not fit.")
	} else if page.More {
		text.WriteString("\nMore are waiting: call check_inbox again.")
	}
	for _, note := range page.Notes {
		text.WriteString("\nNote: " + note + ".")
	}
	return text.String()
}
