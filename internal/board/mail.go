package board

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

const (
	maxRows = 5000
	// maxHTML is the text that one answer may have in full. Later messages are left as one line.
	maxHTML = 8 << 20
)

// asJSON makes a handler of a function, whose error the page shows.
func asJSON[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 8*inbox.MaxLine)
		value, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, value, sanitize.Lenient) // the page has gone
	}
}

type message struct {
	At      string           `json:"at"` // its place, which is its address if it has no id
	ID      string           `json:"id,omitzero"`
	From    string           `json:"from"`
	To      inbox.Name       `json:"to"`
	Sent    time.Time        `json:"sent,omitzero"`
	State   mailbox.Delivery `json:"state"`
	Kind    inbox.Kind       `json:"kind,omitzero"`
	Open    bool             `json:"open,omitzero"`
	Braked  bool             `json:"braked,omitzero"`
	Preview string           `json:"preview"`
	HTML    string           `json:"html,omitzero"`
	Meta    [][2]string      `json:"meta,omitzero"`
}

type found struct {
	Messages []message `json:"messages"`
	Errors   []string  `json:"errors"`
}

// messages answers a search. Only for a thread, or one message, does it give the whole text.
func (b *Board) messages(r *http.Request) (result found, err error) {
	asked := r.URL.Query()
	n, _ := strconv.Atoi(asked.Get("n"))
	q := traffic.Query{
		Folder: b.human.Folder, Last: min(max(n, 1), maxRows), Grep: asked.Get("q"), Literal: true, Thread: asked.Get("thread"), Open: asked.Has("open"),
		Flush:  func() error { return nil },
		Failed: func(err error) { result.Errors = append(result.Errors, err.Error()) },
	}
	if name := asked.Get("lane"); inbox.IsName(name) {
		q.Lanes = []inbox.Name{inbox.Name(name)}
	}
	if at := asked.Get("at"); at != "" {
		q.To, q.At = []inbox.Name{""}, &store.Position{}
		if _, err := fmt.Sscanf(at, "%d/%d/%s", &q.At.Edition, &q.At.Offset, &q.To[0]); err != nil {
			return result, errors.New("that is no address of a message")
		}
	}
	room := maxHTML
	q.Show = func(row traffic.Row) error {
		m := describe(row)
		room -= row.Message.Content.Size()
		if (q.Thread != "" || q.At != nil) && room >= 0 {
			m.HTML = render(row.Message.Content.String())
			for key, value := range row.Message.Meta.All() {
				if key != inbox.KeyFrom && key != inbox.KeyTo && key != inbox.KeyReplyTo {
					m.Meta = append(m.Meta, [2]string{key, value.Text().String()})
				}
			}
		}
		result.Messages = append(result.Messages, m)
		return nil
	}
	err = traffic.Log(r.Context(), q)
	return result, err
}

func describe(r traffic.Row) message {
	m := message{
		At: fmt.Sprintf("%d/%d/%s", r.Edition, r.Offset, r.Lane), From: inbox.Sender(r.From), To: r.Lane,
		Sent: r.Message.Time(), State: r.Delivery, Kind: r.Message.Kind, Open: r.Open, Braked: r.Message.Braked != "",
		Preview: preview(r.Message.Content.String()),
	}
	if len(r.Message.ID) <= 200 {
		m.ID = r.Message.ID
	}
	if r.Delivery == mailbox.Blocked {
		m.Preview = "The allowlist blocks this, so its text is withheld."
	} else if r.Why != nil {
		m.Preview = "Skipped: " + r.Why.Error()
	}
	return m
}

// preview is the first paragraph, unless that says too little.
func preview(text string) string {
	if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n"); len(first) >= 20 {
		text = first
	}
	return sanitize.Line(words.Brief(text, 160))
}

func (b *Board) send(r *http.Request) ([]lane.Receipt, error) {
	var form struct {
		To      string        `json:"to"`
		Text    sanitize.Text `json:"text"`
		Kind    string        `json:"kind"`
		ReplyTo string        `json:"reply_to"`
	}
	if err := json.UnmarshalRead(r.Body, &form, sanitize.Lenient); err != nil {
		return nil, err
	}
	targets, targetErr := lane.ParseTargets(form.To)
	kind, kindErr := inbox.ParseKind(form.Kind)
	if err := cmp.Or(targetErr, kindErr); err != nil {
		return nil, err
	}
	return b.human.Send(lane.Draft{To: targets, Text: form.Text, Kind: kind, ReplyTo: form.ReplyTo})
}

// markRead takes as many messages as the page showed to be unread, and so none that has come since.
func (b *Board) markRead(r *http.Request) (int, error) {
	var form struct {
		Count int `json:"count"`
	}
	if err := json.UnmarshalRead(r.Body, &form); err != nil || form.Count < 1 {
		return 0, errors.New("say how many messages to mark")
	}
	taken, err := b.human.Read(r.Context(), lane.ReadOptions{Limit: form.Count}, func(lane.Page) error { return nil })
	return taken.Messages, err
}
