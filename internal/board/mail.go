package board

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/traffic"
	"sidedoor/lane"
)

const (
	maxRows = 5000
	// maxText is the text that one answer may have in full. Later messages are left as one line.
	maxText = 8 << 20
)

type message struct {
	ref
	From    string           `json:"from"`
	To      inbox.Name       `json:"to"`
	Sent    time.Time        `json:"sent,omitzero"`
	State   mailbox.Delivery `json:"state"`
	Kind    inbox.Kind       `json:"kind,omitzero"`
	Open    bool             `json:"open,omitzero"`
	Braked  bool             `json:"braked,omitzero"`
	Preview string           `json:"preview"`

	// The rest is only for a message that is shown in full.
	Text string      `json:"text,omitzero"`
	HTML string      `json:"html,omitzero"`
	Meta [][2]string `json:"meta,omitzero"`
	Cut  bool        `json:"cut,omitzero"` // there was no room for its text
	// Holders are all the lanes that have yet to answer an ask that went to several.
	Holders []inbox.Name `json:"holders,omitzero"`
}

// A list is some messages, and why others may be missing.
type list struct {
	Messages []message `json:"messages"`
	Error    string    `json:"error,omitzero"`
}

func (b *Board) list(r *http.Request, q traffic.Query, describe func(traffic.Row) message) (l list) {
	if err := b.search(r.Context(), q, func(row traffic.Row) { l.Messages = append(l.Messages, describe(row)) }); err != nil {
		l.Error = err.Error()
	}
	return l
}

// messages gives a line for each match of a search.
func (b *Board) messages(r *http.Request) list {
	asked := r.URL.Query()
	n, _ := strconv.Atoi(asked.Get("n"))
	q := traffic.Query{Last: min(max(n, 1), maxRows), Grep: asked.Get("q"), Open: asked.Has("open")}
	if name := asked.Get("lane"); inbox.IsName(name) {
		q.Lanes = []inbox.Name{inbox.Name(name)}
	}
	return b.list(r, q, func(row traffic.Row) message { return describe(row, q.Grep) })
}

// unread gives the person's unread mail in full.
func (b *Board) unread(r *http.Request) list {
	return b.list(r, unreadMail(maxRows), newReading(r).describe)
}

func unreadMail(last int) traffic.Query {
	return traffic.Query{To: []inbox.Name{lane.Human}, Unread: true, Last: last}
}

// thread gives a thread in full. The message that the request names is among them, however long the thread.
func (b *Board) thread(r *http.Request) (l list) {
	reading := newReading(r)
	if id := reading.chosen.ID; id != "" {
		l = b.list(r, traffic.Query{Thread: id, Last: maxRows}, reading.describe)
	}
	if l.index(reading.chosen) < 0 {
		if row, ok := b.find(r.Context(), reading.chosen); ok {
			l.Messages = slices.Insert(l.Messages, 0, reading.describe(row))
		}
	}
	if slices.ContainsFunc(l.Messages, func(m message) bool { return m.Open }) {
		l.addHolders(asks.Look(b.human.Folder, 0))
	}
	return l
}

func (l list) index(want ref) int {
	return slices.IndexFunc(l.Messages, func(m message) bool { return m.ref == want })
}

func (l list) addHolders(survey asks.Survey) {
	for _, d := range survey.Where(func(d *asks.Debt) bool { return d.Labels.Copies > 0 }) {
		if i := l.index(refToAsk(&d)); i >= 0 {
			for _, each := range copiesOf(d, survey) {
				l.Messages[i].Holders = append(l.Messages[i].Holders, each.Holder)
			}
		}
	}
}

// copiesOf returns the open asks that one send has made.
func copiesOf(d asks.Debt, survey asks.Survey) []asks.Debt {
	return survey.Where(func(each *asks.Debt) bool {
		return each.From == d.From && each.Labels.Thread == d.Labels.Thread && each.Since.Equal(d.Since)
	})
}

// describe gives a message as one line, which shows what was sought, if anything was.
func describe(r traffic.Row, sought string) message {
	m := message{
		ref: refToRow(r), From: inbox.Sender(r.From), To: r.Lane, Sent: r.Message.Time(), State: r.Delivery,
		Kind: r.Message.Kind, Open: r.Open, Braked: r.Message.Braked != "",
	}
	switch {
	case r.Delivery == mailbox.Blocked:
		m.Preview = withheld
	case r.Why != nil:
		m.Preview = "Skipped: " + r.Why.Error()
	default:
		m.Preview = cmp.Or(excerpt(r.Message, sought), preview(r.Message.Content.String()))
	}
	return m
}

// A reading gives messages in full, for as long as it has room.
type reading struct {
	chosen    ref // always has room
	formatted bool
	room      int
}

func newReading(r *http.Request) *reading {
	asked := r.URL.Query()
	return &reading{ref{asked.Get("at"), asked.Get("thread")}, asked.Has("formatted"), maxText}
}

func (r *reading) describe(row traffic.Row) message {
	m, text := describe(row, ""), row.Message.Content.String()
	if r.room -= len(text); r.room < 0 && m.ref != r.chosen {
		m.Cut = true
		return m
	}
	if m.Text = text; r.formatted {
		m.HTML = render(m.Text)
	}
	for key, text := range row.Message.Meta.Given() {
		m.Meta = append(m.Meta, [2]string{key, text})
	}
	return m
}
