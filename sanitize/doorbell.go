// Package sanitize keeps a peer's words from acting as anything but text, in a
// doorbell that a host wraps in a tag and on a terminal. Its functions are pure.
package sanitize

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxDoorbell is the most text that one doorbell carries, in bytes of content
// and meta together. A longer one is cut and ends in a pointer to check_inbox.
const MaxDoorbell = 16 << 10

const (
	cutNotice = "\n[cut short: check_inbox returns the whole message]"
	idKey     = "message_id"
	// maxStamp bounds the attributes that outlast all others in a cut doorbell.
	maxStamp = 256
)

// A Kind says what a doorbell rings for. Hosts see it as the meta key "doorbell".
type Kind string

// The kinds of doorbell. All but Mail are in Sidedoor's own words.
const (
	Mail     Kind = ""         // one message
	Summary  Kind = "summary"  // many that came at once
	Reminder Kind = "reminder" // mail that is still unread
	Stall    Kind = "notice"   // an ask that has stalled
)

// A Doorbell is what a host may be shown of a lane's mail.
type Doorbell struct {
	Kind    Kind
	Content Text
	Meta    []Attr
}

// An Attr is one meta entry. Hosts render it as an attribute of the tag, and
// some drop the connection over a value that is not a string.
type Attr struct {
	Key   string // letters, digits and underscores
	Value Text
}

func (a Attr) size() int { return len(a.Key) + a.Value.Size() + len(` =""`) }

// Message returns the doorbell for a message, whose id may be empty.
func Message(content Text, meta []Field, id string) Doorbell {
	attrs := make([]Attr, 0, len(meta)+1)
	for _, field := range meta {
		if key, value := field.Key, field.Value; Rings(key, value) || key == idKey && id == "" && !value.IsNull() {
			attrs = append(attrs, Attr{key, defuse(value.Text())})
		}
	}
	if id != "" {
		attrs = append(attrs, Attr{idKey, defuse(NewText(id))})
	}
	d := Doorbell{Mail, defuse(content), attrs}
	// Size counts escapes, so it is never less than the length.
	if room := MaxDoorbell - size(attrs); d.Content.Size() > room && len(d.Content.String()) > room {
		d.cut()
	}
	return d
}

// Notice returns a doorbell in Sidedoor's own words, about count messages.
func Notice(kind Kind, text string, count int) Doorbell {
	return Doorbell{kind, defuse(NewText(text)), []Attr{{"doorbell", NewText(string(kind))}, {"count", NewText(strconv.Itoa(count))}}}
}

// With returns the doorbell with one more meta entry.
func (d Doorbell) With(key, value string) Doorbell {
	d.Meta = append(slices.Clip(d.Meta), Attr{key, defuse(NewText(value))})
	return d
}

// AppendJSON appends the doorbell as the parameters of a channel notification.
func (d Doorbell) AppendJSON(dst []byte) []byte {
	dst = append(d.Content.AppendJSON(append(dst, `{"content":`...)), `,"meta":{`...)
	for i, a := range d.Meta {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = a.Value.AppendJSON(append(append(append(dst, '"'), a.Key...), `":`...))
	}
	return append(dst, "}}"...)
}

// Rings reports whether a sender's meta entry appears in the doorbell. Hosts
// drop other keys and write "source" themselves; "doorbell" and "message_id"
// are Sidedoor's own.
func Rings(key string, value Value) bool {
	if key == "" || key == "source" || key == "doorbell" || key == idKey || value.IsNull() {
		return false
	}
	for _, c := range []byte(key) {
		if c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
			return false
		}
	}
	return true
}

// defuse writes "&lt;" for each "<" that would open or close a channel tag.
func defuse(t Text) Text {
	if !strings.Contains(t.escaped, "<") && !strings.Contains(t.escaped, `\`) || !mayHoldTag(t.escaped) {
		return t
	}
	var out strings.Builder
	for rest, found := t.String(), true; found; {
		var before string
		before, rest, found = strings.Cut(rest, "<")
		if out.WriteString(before); found && namesChannel(rest) {
			out.WriteString("&lt;")
		} else if found {
			out.WriteByte('<')
		}
	}
	return NewText(out.String())
}

// mayHoldTag spares most text the decoding: any other letter or sign after a "<", or its escape, rules the tag out.
func mayHoldTag(escaped string) bool {
	for _, opening := range [...]string{"<", "003c", "003C"} {
		for rest := escaped; rest != ""; {
			if _, rest, _ = strings.Cut(rest, opening); rest != "" && (rest[0] <= ' ' || rest[0] > '~' || strings.IndexByte(`cC/\`, rest[0]) >= 0) {
				return true
			}
		}
	}
	return false
}

// namesChannel is as lenient as a model's eye: letter case, spaces and
// invisible characters do not hide the name.
func namesChannel(text string) bool {
	const name = "channel"
	matched := 0
	for _, r := range text {
		switch {
		case unicode.ToLower(r) == rune(name[matched]):
			if matched++; matched == len(name) {
				return true
			}
		case matched == 0 && (r == '/' || unicode.IsSpace(r)):
		case r != '\\' && !unicode.IsControl(r) && !unicode.Is(unicode.Cf, r):
			return false
		}
	}
	return false
}

// cut fits d within MaxDoorbell. Meta gets half of the room, or more if the
// content leaves it, and loses whole entries: half a value would mislead.
func (d *Doorbell) cut() {
	const room = MaxDoorbell - len(cutNotice)
	content := d.Content.String()
	spare := max(room/2, room-len(content))
	for _, a := range d.Meta {
		if a.isStamp() {
			spare -= a.size()
		}
	}
	d.Meta = slices.DeleteFunc(d.Meta, func(a Attr) bool {
		if a.isStamp() {
			return false
		}
		if a.size() > spare {
			return true
		}
		spare -= a.size()
		return false
	})
	end := min(len(content), room-size(d.Meta))
	for end > 0 && end < len(content) && !utf8.RuneStart(content[end]) {
		end--
	}
	d.Content = NewText(content[:end] + cutNotice)
}

func (a Attr) isStamp() bool {
	return a.size() <= maxStamp && (a.Key == "from_lane" || a.Key == "to_lane" || a.Key == "reply_to" || a.Key == "kind" || a.Key == "age" || a.Key == idKey)
}

func size(meta []Attr) (n int) {
	for _, a := range meta {
		n += a.size()
	}
	return n
}
