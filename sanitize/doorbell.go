// Package sanitize keeps a peer's words from acting as anything but text, in a
// doorbell that a host wraps in a tag and on a terminal. Its functions are pure.
package sanitize

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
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

// A Doorbell is what a host may be shown of a message.
type Doorbell struct {
	Content string
	Meta    []Attr
}

// An Attr is one meta entry. Hosts render it as an attribute of the tag, and
// some drop the connection over a value that is not a string.
type Attr struct{ Key, Value string }

func (a Attr) size() int { return len(a.Key) + len(a.Value) + len(` =""`) }

// Message returns the doorbell for a message. The meta values are compact JSON;
// id may be empty.
func Message(content string, meta iter.Seq2[string, jsontext.Value], id string) Doorbell {
	d := Doorbell{Content: Content(content), Meta: make([]Attr, 0, 6)}
	for key, value := range meta {
		if Rings(key, value) || key == idKey && id == "" && value.Kind() != 'n' {
			d.Meta = append(d.Meta, Attr{key, Content(Text(value))})
		}
	}
	if id != "" {
		d.Meta = append(d.Meta, Attr{idKey, Content(id)})
	}
	if len(d.Content)+size(d.Meta) > MaxDoorbell {
		d.cut()
	}
	return d
}

// Rings reports whether a sender's meta entry appears in the doorbell. Hosts
// drop other keys and write "source" themselves; "doorbell" and "message_id"
// are Sidedoor's own.
func Rings(key string, value jsontext.Value) bool {
	if key == "" || key == "source" || key == "doorbell" || key == idKey || value.Kind() == 'n' {
		return false
	}
	for _, c := range []byte(key) {
		if c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
			return false
		}
	}
	return true
}

// Text returns a JSON string's text, and any other JSON value as it is written,
// so that numbers keep their digits.
func Text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	var small [128]byte
	text, _ := jsontext.AppendUnquote(small[:0], value) // invalid UTF-8 comes back as U+FFFD
	return string(text)
}

// Content returns s with "&lt;" for each "<" that would open or close a channel tag.
func Content(s string) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; at++ {
		i := strings.IndexByte(s[at:], '<')
		if i < 0 {
			break
		}
		at += i
		if namesChannel(s[at+1:]) {
			out.WriteString(s[copied:at])
			out.WriteString("&lt;")
			copied = at + 1
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// namesChannel is as lenient as a model's eye: letter case, spaces and
// invisible characters do not hide the name.
func namesChannel(s string) bool {
	const name = "channel"
	matched := 0
	for _, r := range s {
		switch {
		case unicode.ToLower(r) == rune(name[matched]):
			if matched++; matched == len(name) {
				return true
			}
		case matched == 0 && (r == '/' || r == '\\' || unicode.IsSpace(r)):
		case unicode.IsControl(r) || unicode.Is(unicode.Cf, r):
		default:
			return false
		}
	}
	return false
}

// cut fits d within MaxDoorbell. Meta gets half of the room, or more if the
// content leaves it, and loses whole entries: half a value would mislead.
func (d *Doorbell) cut() {
	const room = MaxDoorbell - len(cutNotice)
	spare := max(room/2, room-len(d.Content))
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
	end := min(len(d.Content), room-size(d.Meta))
	for end > 0 && end < len(d.Content) && !utf8.RuneStart(d.Content[end]) {
		end--
	}
	d.Content = d.Content[:end] + cutNotice
}

func (a Attr) isStamp() bool {
	return a.size() <= maxStamp && (a.Key == "from_lane" || a.Key == "to_lane" || a.Key == "reply_to" || a.Key == idKey)
}

func size(meta []Attr) (n int) {
	for _, a := range meta {
		n += a.size()
	}
	return n
}
