package webhook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// maxInline is the largest body that is itself the message.
const maxInline = 8 << 10

// The keys of meta that say where a body is, and what it was.
const keyPath, keyDigest = "body_path", "body_digest"

// A delivery is a request that has proved itself.
type delivery struct {
	id    string // of its message
	key   string // by which its sender knows it, if any
	event string // if it is GitHub's
	body  []byte
}

type result struct {
	OK       bool          `json:"ok"`
	ID       string        `json:"id"`
	Repeated bool          `json:"repeated,omitzero"`
	State    mailbox.State `json:"state,omitzero"`
	Warning  string        `json:"warning,omitzero"`
}

// store turns a request into one message.
func (h *handler) store(header http.Header, body []byte) (result, error) {
	d := delivery{inbox.NewID(), cmp.Or(header.Get("X-GitHub-Delivery"), header.Get("Idempotency-Key")), header.Get("X-GitHub-Event"), body}
	if d.event != "" {
		d.body = githubPayload(body)
	}
	if d.key == "" {
		return h.send(d)
	}
	d.id = inbox.DerivedID(d.key)
	return h.sendOnce(d)
}

// send stores the message, and before it the body if the message is not all of that.
func (h *handler) send(d delivery) (_ result, err error) {
	draft := lane.Draft{ID: d.id, To: []inbox.Name{h.box.Lane}}
	card, _ := h.box.Card()    // the send warns of a bad one
	local := card.Far() == nil // a bridge carries no files
	text, failed := githubLine(d.event, d.body)
	var path, digest, warning string
	if d.key != "" {
		digest = d.digest()
	}
	switch content := d.content(); {
	case text != "":
		if !failed {
			draft.Kind = inbox.FYI
		}
		if !local {
			break
		}
		// GitHub would not send it again, and the line links to the rest.
		if path, err = h.bodies.attach(h.box, d, countRarely); err != nil {
			warning = fmt.Sprintf("The event is stored as its line alone: %v. ", err)
		}
	case isText(content) && (len(content) <= maxInline || !local):
		text, digest = string(content), ""
	case !local:
		return result{}, errNotText
	default:
		if path, err = h.bodies.attach(h.box, d, 0); err != nil {
			return result{}, err
		}
		text = d.describe()
	}
	if path != "" {
		text += " (full body: " + path + ")"
	}
	draft.Text = sanitize.NewText(text)
	note := func(key, value string) {
		if value != "" {
			draft.Meta = draft.Meta.With(inbox.StringField(key, value))
		}
	}
	note("delivery", brief(d.key))
	note("event", brief(d.event))
	note(keyPath, path)
	note(keyDigest, digest)

	receipts, err := h.lane.Send(draft)
	if err != nil {
		return result{}, err
	}
	if !receipts[0].OK {
		return result{}, errors.New(receipts[0].Error)
	}
	return result{OK: true, ID: d.id, State: receipts[0].State, Warning: strings.TrimSpace(warning + receipts[0].Warning)}, nil
}

func (d delivery) content() []byte { return bytes.TrimPrefix(d.body, []byte("\ufeff")) }

func isText(content []byte) bool { return utf8.Valid(content) && len(bytes.TrimSpace(content)) > 0 }

func (d delivery) digest() string {
	sum := sha256.Sum256(d.body)
	return hex.EncodeToString(sum[:8])
}

// repeats reports whether the message that has a delivery's key was made of the same body.
func (d delivery) repeats(first inbox.Message) bool {
	if digest := first.Meta.String(keyDigest); digest != "" {
		return digest == d.digest()
	}
	// With no digest, the message is the body, or is from a release that wrote none.
	return first.Meta.String(keyPath) != "" || first.Content.String() == string(d.content())
}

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
