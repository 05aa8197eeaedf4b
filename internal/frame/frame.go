// Package frame lays mail out for a model, so that no message can pose as another.
package frame

import (
	"fmt"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/words"
	"sidedoor/lane"
)

// Page sets each message between lines that bear a mark, which must be made up
// after they were written. So their text stands byte for byte. Set again for
// messages that have been read before.
func Page(page lane.Page, mark string, again bool) string {
	var text strings.Builder

	switch {
	case page.Held:
		text.WriteString("Mail has come. Call check_inbox again to read it.")
	case len(page.Messages) == 0 && again:
		text.WriteString("No messages.")
	case len(page.Messages) == 0:
		text.WriteString("No unread messages.")
	default:
		fmt.Fprintf(&text, "%s. Only lines marked %s are framing.", words.Plural(len(page.Messages), "message"), mark)
	}
	for _, m := range page.Messages {
		fmt.Fprintf(&text, "\n[%s] from=%s", mark, inbox.Sender(m.From()))
		if m.ID != "" {
			text.WriteString(" id=" + inbox.ShowID(m.ID))
		}
		if m.Kind != inbox.Plain {
			text.WriteString(" kind=" + string(m.Kind))
		}
		text.WriteString(" age=" + words.Age(m.Time()))
		// The heading has said who it is from, and the reader knows who it is to.
		meta := slices.DeleteFunc(slices.Clone(m.Meta), func(f inbox.Field) bool { return f.Key == inbox.KeyFrom || f.Key == inbox.KeyTo })
		if object, _ := meta.MarshalJSON(); len(meta) > 0 {
			fmt.Fprintf(&text, " meta=%s", object)
		}
		text.WriteString("\n" + m.Content.String())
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
