// Package asks follows who owes what. An ask stays open until an answer has reached
// someone who waits for it, or it is withdrawn; if it stalls, its askers are told why.
//
// Each closing is written in the holder's record, and nothing opens it again. A lane's
// book sums up its own inbox and record, and can be made anew from them. Whoever looks
// at a book first does what its new answers and cancels call for, so a script's lines
// count like any others, and a kill only puts that off until the next look.
package asks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/internal/words"
)

const (
	// maxOpen is the most asks that one lane may owe.
	maxOpen = 10_000
	// worthSaving is how many bytes a book may go through again, to spare a write.
	worthSaving = 32 << 10
)

// The keys of meta that asks use.
const (
	KeyProgress  = "progress"        // the holder's notes, on an ask that comes again or has moved
	KeyMovedFrom = "reassigned_from" // on an ask: who held it
	KeyMovedTo   = "reassigned_to"   // on a cancel: who holds it now
)

// An Ask is a message that its target, the holder, must answer.
type Ask struct {
	mailbox.Ref
	Key    store.Key    `json:"key"`
	ID     string       `json:"id"`
	Parent string       `json:"parent,omitzero"` // its reply_to
	Labels inbox.Labels `json:"labels,omitzero"`
	// Since is its time or, if it has none, the latest that it can have come. Exact is false if it may have come earlier.
	Since time.Time `json:"since"`
	Exact bool      `json:"exact,omitzero"`
	// Reusable is set if other asks may have had its id.
	Reusable  bool `json:"reusable,omitzero"`
	Crossings int  `json:"crossings,omitzero"`
	// Gone is set if someone has removed its line.
	Gone bool `json:"gone,omitzero"`
}

// Asker returns who sent the ask.
func (a *Ask) Asker() inbox.Name { return inbox.Name(a.From) }

// KeyOf returns the key of a message that stands at a position.
func KeyOf(m inbox.Message, at store.Position) store.Key {
	sent := m.Time()
	stamp := sent.UTC().Format(time.RFC3339Nano)
	if sent.IsZero() {
		stamp = fmt.Sprint(at.Edition, ":", at.Offset)
	}
	return store.Key(m.From() + " " + stamp + " " + m.ID[:min(len(m.ID), mailbox.MaxID)])
}

// partsOf takes a key apart.
func partsOf(key store.Key) (from, stamp, id string) {
	from, rest, _ := strings.Cut(string(key), " ")
	stamp, id, _ = strings.Cut(rest, " ")
	return from, stamp, id
}

// untimed returns a key that is the same wherever a line with no time stands.
func untimed(key store.Key) store.Key {
	if from, stamp, id := partsOf(key); !strings.HasSuffix(stamp, "Z") {
		return store.Key(from + "  " + id)
	}
	return key
}

// Closes reports whether a line is the answer that a closing names.
func Closes(e *mailbox.Entry, c store.Closing) bool {
	by, _, _ := partsOf(c.By)
	return KeyOf(e.Message, e.Position) == c.By || c.ReplyTo != "" && c.ReplyTo == e.Message.ReplyTo() && by == e.From
}

// A reply is a line that may close an ask: an answer that has come to a lane, or a cancel.
type reply struct {
	mailbox.Ref
	Key  store.Key  `json:"key"`
	To   string     `json:"to"` // the ask's id
	Kind inbox.Kind `json:"kind,omitzero"`
	By   time.Time  `json:"by"` // the latest that it can have come
	// PassesOn is set on a line of format 3 that closed its ask wherever it went.
	PassesOn bool       `json:"passes_on,omitzero"`
	MovedTo  inbox.Name `json:"moved_to,omitzero"`
	Why      string     `json:"why,omitzero"`
	// Ask is the one that it answers, once that is known. Stuck is set if it cannot reach the lane.
	Ask   store.Key `json:"ask,omitzero"`
	Stuck bool      `json:"stuck,omitzero"`
}

// A summary is what a lane's inbox and record come to, up to a place in each.
type summary struct {
	At       store.Position `json:"at"`
	RecordAt inbox.Cursor   `json:"record_at"`
	Open     []Ask          `json:"open"`
	Pending  []reply        `json:"pending,omitempty"`
	// Closed are the last closings that another machine must be told of.
	Closed []store.Closing `json:"closed,omitempty"`
}

// A file is a lane's asks file. If it is lost, a reminder or a notice is given again, and no more.
type file struct {
	Summary summary `json:"summary"`
	// Marks are on the asks that the lane holds.
	Marks map[store.Key]mark `json:"marks,omitempty"`
	// Sign is when the lane last read or sent mail while it owed any.
	Sign time.Time `json:"sign,omitzero"`
	// Awaits are the lanes that may hold its own asks. It is nil until all lanes have been looked at.
	Awaits  []inbox.Name `json:"awaits,omitzero"`
	Notices notices      `json:"notices,omitzero"`
	// Far is what the lane's own machine last said, if that is another.
	Far Account `json:"far,omitzero"`
	format3
}

type mark struct {
	// Reminded is when a turn of the holder's first ended with the ask open.
	Reminded time.Time `json:"reminded,omitzero"`
	// Begun is set if an earlier session, or conversation, has read it.
	Begun bool `json:"begun,omitzero"`
}

func fileOf(box store.Box) store.File[file] { return store.Asks[file](box) }

// A book is one lane's asks, while they are looked at.
type book struct {
	*summary
	stored  file
	mailbox *mailbox.Mailbox
	err     error // why the lane cannot be read

	unsaved, settled bool
	passed           int64
	byID             map[string][]int // of Open; nil until it is needed
	closing          []mailbox.Closed // that the record lacks
	isClosing        map[store.Key]bool
	history          history
}

func (b *book) name() inbox.Name { return b.mailbox.Box.Lane }

// catchUp goes through what has been written since.
func (b *book) catchUp() error {
	m := b.mailbox
	if b.At.Edition < m.Settled().Edition {
		*b.summary, b.unsaved = summary{At: m.Settled(), Closed: b.Closed}, b.unsaved || b.At != store.Position{}
	} else if !m.Fits(b.At) {
		for i := range b.Open {
			b.Open[i].Gone = true // until it is found again: an editor empties a file before it writes it
		}
		b.RecordAt, b.Pending, b.unsaved = inbox.Cursor{}, nil, true
	}
	if err := b.takeLines(); err != nil || len(b.Open) == 0 {
		return err
	}
	var closed []store.Closing
	end, err := m.Box.Record().Closings(b.RecordAt, "", func(c store.Closing) { closed = append(closed, c) })
	if err == nil && closed != nil {
		err = b.takeLines() // again, so that every closing that was found has its ask
	}
	if err == nil {
		b.passed, b.RecordAt = b.passed+end.Offset-b.RecordAt.Offset, end
		b.remove(closed)
	}
	return err
}

func (b *book) takeLines() (err error) {
	var places map[store.Key]int // in Open
	b.At, err = b.mailbox.Forward(b.At, func(in *mailbox.Mailbox, line inbox.Line) bool {
		if b.passed += int64(line.Size); !line.MaySay("kind") && !line.MaySay(inbox.KeyReplyTo) {
			return true
		}
		m := inbox.Parse(line.Text)
		if r, ok := replyOf(in, line, m); ok {
			b.Pending, b.unsaved = append(b.Pending, r), true
		}
		if !mailbox.IsAsk(m) || in.Box.IsOld() { // no inbox is set aside with an ask open
			return true
		}
		if places == nil {
			places = b.places()
		}
		ask := askOf(in, line, m)
		// It can stand twice, once it has followed its holder from another machine.
		if i, found := places[ask.Key]; found {
			b.Open[i] = ask
		} else if i, found := places[untimed(ask.Key)]; found && b.Open[i].Gone {
			b.Open[i] = ask
		} else {
			places[ask.Key], b.Open = len(b.Open), append(b.Open, ask)
		}
		b.byID, b.unsaved = nil, true
		return true
	})
	return err
}

func (b *book) places() map[store.Key]int {
	places := make(map[store.Key]int, len(b.Open))
	for i, ask := range b.Open {
		if places[ask.Key] = i; ask.Gone {
			places[untimed(ask.Key)] = i
		}
	}
	return places
}

// timeOf returns a line's own time or, with false, the latest that it can have come.
func timeOf(in *mailbox.Mailbox, m inbox.Message) (_ time.Time, own bool) {
	if sent := m.Time(); !sent.IsZero() {
		return sent.UTC(), true
	}
	return in.Modified().UTC(), false
}

func askOf(in *mailbox.Mailbox, line inbox.Line, m inbox.Message) Ask {
	a := Ask{Ref: in.Ref(line, m.From()), ID: m.ID, Parent: m.ReplyTo(), Labels: m.Labels, Crossings: m.Crossings}
	a.Key, a.Reusable = KeyOf(m, a.Position), !m.IsStamped() || m.Meta.String(KeyMovedFrom) != ""
	if a.Since, a.Exact = timeOf(in, m); a.Since.After(time.Now().Add(time.Minute)) {
		a.Since, a.Exact = time.Now().UTC(), false
	} else if line.Offset+int64(line.Size) == in.Size() {
		a.Exact = true
	}
	a.Labels.For = cmp.Or(a.Labels.For, a.Labels.Origin)
	if len(a.Parent)+len(a.Labels.Thread)+len(a.Labels.For)+len(a.Labels.Origin)+len(a.Labels.Braked) > 4096 {
		a.Parent, a.Labels = "", inbox.Labels{}
	}
	return a
}

func replyOf(in *mailbox.Mailbox, line inbox.Line, m inbox.Message) (r reply, ok bool) {
	r = reply{Ref: in.Ref(line, m.From()), To: m.ReplyTo(), Kind: m.Kind, PassesOn: m.Origin != ""}
	if m.Braked == "plain" {
		r.Kind = inbox.Plain
	}
	if r.To == "" || len(r.To) > mailbox.MaxID || !inbox.IsName(r.From) || r.Kind == inbox.FYI || r.Kind == inbox.Ask && !r.PassesOn {
		return r, false
	}
	r.Key = KeyOf(m, r.Position)
	// A script's clock may count in seconds, and a file's in ticks.
	if by, own := timeOf(in, m); !own {
		r.By = by.Add(10 * time.Millisecond)
	} else if r.By = by; by.Nanosecond() == 0 {
		r.By = by.Add(time.Second)
	}
	if r.Kind == inbox.Cancel {
		if to := m.Meta.String(KeyMovedTo); inbox.IsName(to) {
			r.MovedTo = inbox.Name(to)
		}
		r.Why = words.Brief(in.Entry(line).Message.Content.String(), 1000)
	}
	return r, r.Kind != inbox.Cancel || !in.Box.IsOld()
}

// remove takes closed asks out.
func (b *book) remove(closed []store.Closing) {
	byKey := make(map[store.Key]store.Closing, len(closed))
	for _, c := range slices.Backward(closed) { // the first one counts
		byKey[c.Ask] = c
	}
	b.Open = slices.DeleteFunc(b.Open, func(a Ask) bool {
		c, found := byKey[a.Key]
		// The machine that an ask came from sees only the holder's own answer to an asker there.
		if by, _, _ := partsOf(c.By); found && a.Crossings > 0 && (a.Crossings > 1 || by != string(b.name()) || c.Lane != a.Asker()) {
			b.Closed = append(b.Closed[max(0, len(b.Closed)-maxReported+1):], c)
		}
		if found {
			b.byID, b.unsaved = nil, true
		}
		return found
	})
}

// withID returns the open asks with an id, oldest first.
func (b *book) withID(id string) (found []*Ask) {
	if b.byID == nil {
		b.byID = make(map[string][]int, len(b.Open))
		for i, ask := range b.Open {
			b.byID[ask.ID] = append(b.byID[ask.ID], i)
		}
	}
	for _, i := range b.byID[id] {
		if !b.isClosing[b.Open[i].Key] {
			found = append(found, &b.Open[i])
		}
	}
	return found
}

// saveIn puts the summary in a lane's file.
func (b *book) saveIn(f *file) {
	f.Summary, f.format3, b.unsaved, b.passed = *b.summary, format3{}, false, 0
}
