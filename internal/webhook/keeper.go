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
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// maxInline is the largest body that is itself the message.
const maxInline = 8 << 10

// The keys of meta that say where a body is, and what it was.
const keyPath, keyDigest = "body_path", "body_digest"

var errNotText = errors.New("the lane is on another machine, where only UTF-8 text can go; send a link to the body")

// A keeper turns each delivery into one message.
type keeper struct {
	lane   *lane.Lane
	box    store.Box
	intake intake
	bodies bodies
}

func newKeeper(from *lane.Lane, box store.Box) *keeper {
	return &keeper{from, box, intake{box: box}, bodies{box: box}}
}

type result struct {
	OK       bool          `json:"ok"`
	ID       string        `json:"id"`
	Repeated bool          `json:"repeated,omitzero"`
	State    mailbox.State `json:"state,omitzero"`
	Warning  string        `json:"warning,omitzero"`
}

// A delivery is a request that has proved itself.
type delivery struct {
	id    string // of its message
	key   string // by which its sender knows it, if any
	event string // if it is GitHub's
	body  []byte
}

func (s *keeper) put(header http.Header, body []byte) (r result, err error) {
	d := delivery{inbox.NewID(), cmp.Or(header.Get("X-GitHub-Delivery"), header.Get("Idempotency-Key")), header.Get("X-GitHub-Event"), body}
	if d.event != "" {
		d.body = githubPayload(body)
	}
	if d.key == "" {
		return s.send(d)
	}
	d.id = inbox.DerivedID(d.key)
	var first *inbox.Message
	var refusal error // kept from the intake, which reads the whole inbox again after an error
	err = s.intake.take(func(isNew func(string) bool) (err error) {
		if !isNew(d.id) {
			first, err = find(s.box, d.id)
		}
		if first == nil && err == nil {
			r, err = s.send(d)
		}
		if statusOf(err) != http.StatusInternalServerError {
			refusal, err = err, nil
		}
		return err
	})
	switch {
	case first == nil:
		return r, cmp.Or(refusal, err)
	case !d.repeats(*first):
		return r, errKeyUsed
	}
	return result{OK: true, ID: d.id, Repeated: true}, nil
}

func (s *keeper) send(d delivery) (result, error) {
	draft, err := s.draft(d)
	if err != nil {
		return result{}, err
	}
	receipts, err := s.lane.Send(draft)
	if err != nil {
		return result{}, err
	}
	if !receipts[0].OK {
		return result{}, errors.New(receipts[0].Error)
	}
	return result{OK: true, ID: d.id, State: receipts[0].State, Warning: receipts[0].Warning}, nil
}

// draft makes the message, and stores the body beside the inbox if that is not all of it.
func (s *keeper) draft(d delivery) (draft lane.Draft, err error) {
	draft = lane.Draft{ID: d.id, To: []inbox.Name{s.box.Lane}}
	note := func(key, value string) {
		if value != "" {
			draft.Meta = draft.Meta.With(inbox.StringField(key, value))
		}
	}
	note("delivery", brief(d.key))
	note("event", brief(d.event))

	card, _ := s.box.Card() // the send warns of a bad one
	local := card == nil || card.Remote == nil
	text, failed := githubLine(d.event, d.body)
	var path string
	switch content := d.content(); {
	case text != "":
		if !failed {
			draft.Kind = inbox.FYI
		}
		if local {
			// GitHub would not send it again, and the line links to the rest.
			if path, err = s.bodies.attach(d, ifRoom); err != nil && !errors.Is(err, errNoRoom) {
				s.lane.Log.Warn().Err(err).Msg("storing an event without its body")
			}
		}
	case isText(content) && (len(content) <= maxInline || !local): // a bridge carries no files
		draft.Text = sanitize.NewText(string(content))
		return draft, nil
	case !local:
		return draft, errNotText
	default:
		if path, err = s.bodies.attach(d, needed); err != nil {
			return draft, err
		}
		text = d.describe()
	}
	if path != "" {
		text += " (full body: " + path + ")"
	}
	note(keyPath, path)
	if d.key != "" {
		note(keyDigest, d.digest())
	}
	draft.Text = sanitize.NewText(text)
	return draft, nil
}

func (d delivery) content() []byte { return bytes.TrimPrefix(d.body, []byte("\ufeff")) }

func isText(content []byte) bool { return utf8.Valid(content) && len(bytes.TrimSpace(content)) > 0 }

// describe stands for a body that cannot be the message.
func (d delivery) describe() string {
	switch content := d.content(); {
	case isText(content):
		return fmt.Sprintf("%d bytes, beginning: %s", len(d.body), brief(string(content[:maxInline])))
	case utf8.Valid(content):
		return fmt.Sprintf("%d bytes of white space", len(d.body))
	}
	return fmt.Sprintf("%d bytes that are not UTF-8 text", len(d.body))
}

// brief makes one short line of any text.
func brief(text string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
}
