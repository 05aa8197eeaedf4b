package webhook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"sidedoor/inbox"
	"sidedoor/internal/intake"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// maxInline is the largest body that is itself the message.
const maxInline = 8 << 10

// A store turns each delivery into one message.
type store struct {
	lane   *lane.Lane
	intake intake.Intake
}

func newStore(from *lane.Lane, to inbox.Name) *store {
	return &store{from, intake.Intake{Box: from.Folder.Box(to), Key: func(line []byte) []byte { return []byte(inbox.Parse(line).ID) }}}
}

type result struct {
	OK       bool       `json:"ok"`
	ID       string     `json:"id"`
	Repeated bool       `json:"repeated,omitzero"`
	State    lane.State `json:"state,omitzero"`
	Warning  string     `json:"warning,omitzero"`
}

func (s *store) put(header http.Header, body []byte) (r result, err error) {
	delivery := cmp.Or(header.Get("X-GitHub-Delivery"), header.Get("Idempotency-Key"))
	if delivery == "" {
		return s.send(lane.Draft{ID: inbox.NewID()}, header, body)
	}
	draft := lane.Draft{ID: inbox.DerivedID(delivery), Meta: inbox.Meta{inbox.StringField("delivery", brief(delivery))}}
	err = s.intake.Take(func(isNew func([]byte) bool) (err error) {
		if r = (result{OK: true, ID: draft.ID, Repeated: true}); isNew([]byte(draft.ID)) {
			r, err = s.send(draft, header, body)
		}
		return err
	})
	return r, err
}

func (s *store) send(draft lane.Draft, header http.Header, body []byte) (result, error) {
	box := s.intake.Box
	event := header.Get("X-GitHub-Event")
	if event != "" {
		draft.Meta = draft.Meta.With(inbox.StringField("event", brief(event)))
		body = githubPayload(body)
	}

	text, whole := describe(event, body)
	if !whole {
		path, err := box.Attach(draft.ID, body)
		if err != nil {
			return result{}, err
		}
		text += " (full body: " + path + ")"
		draft.Meta = draft.Meta.With(inbox.StringField("body_path", path))
	}
	draft.To, draft.Text = []inbox.Name{box.Lane}, sanitize.NewText(text)
	receipts, err := s.lane.Send(draft)
	if err != nil {
		return result{}, err
	}
	if !receipts[0].OK {
		return result{}, errors.New(receipts[0].Error)
	}
	return result{OK: true, ID: draft.ID, State: receipts[0].State, Warning: receipts[0].Warning}, nil
}

// describe returns the message for a body, and whether that is the whole of it.
func describe(event string, body []byte) (text string, whole bool) {
	if line := githubLine(event, body); line != "" {
		return line, false
	}
	switch content := bytes.TrimPrefix(body, []byte("\ufeff")); {
	case !utf8.Valid(content) || len(content) == 0:
		return fmt.Sprintf("%d bytes that are not UTF-8 text", len(body)), false
	case len(bytes.TrimSpace(content)) == 0:
		return fmt.Sprintf("%d bytes of white space", len(body)), false
	case len(content) > maxInline:
		return fmt.Sprintf("%d bytes, beginning: %s", len(body), brief(string(content[:maxInline]))), false
	default:
		return string(content), true
	}
}

// brief makes one short line of any text.
func brief(text string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
}
