package inbox

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"iter"
	"slices"
	"unicode/utf8"

	"sidedoor/sanitize"
)

// The meta keys that Sidedoor writes.
const (
	KeyTo      = "to_lane"
	KeyFrom    = "from_lane"
	KeyReplyTo = "reply_to"
)

// Meta is a JSON object that keeps its order, nesting, nulls and digits. Each
// key stands once.
type Meta []Field

// A Field is one member of a Meta.
type Field = sanitize.Field

// StringField returns a field that holds text.
func StringField(key, text string) Field {
	return Field{Key: key, Value: sanitize.StringValue(text)}
}

// String returns the text under key, or "" if there is no string there.
func (m Meta) String(key string) string {
	if i := m.index(key); i >= 0 && m[i].Value.IsString() {
		return m[i].Value.Text().String()
	}
	return ""
}

// With returns a copy of m in which field replaces any other of its key.
func (m Meta) With(field Field) Meta {
	m = slices.Clone(m)
	if i := m.index(field.Key); i >= 0 {
		m[i] = field
		return m
	}
	return append(m, field)
}

// Given yields, in order and as text, the fields that a send does not stamp.
func (m Meta) Given() iter.Seq2[string, string] {
	return func(yield func(key, text string) bool) {
		for _, field := range m {
			if field.Key != KeyTo && field.Key != KeyFrom && !yield(field.Key, field.Value.Text().String()) {
				return
			}
		}
	}
}

func (m Meta) index(key string) int {
	return slices.IndexFunc(m, func(f Field) bool { return f.Key == key })
}

// MarshalJSON writes the object; a nil Meta is the empty one.
func (m Meta) MarshalJSON() ([]byte, error) { return m.appendJSON(nil), nil }

func (m Meta) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, field := range m {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(appendString(dst, field.Key), ':'), field.Value.JSON()...)
	}
	return append(dst, '}')
}

// UnmarshalJSONFrom reads an object, or null for none.
func (m *Meta) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == 'n' {
		return dec.SkipValue()
	}
	return m.read(sanitize.NewReader(dec))
}

func (m *Meta) read(r *sanitize.Reader) error {
	fields := make(Meta, 0, 4)
	err := eachMember(r.Decoder, func(name []byte) error {
		key := r.Copy(name)
		value, err := r.Value()
		fields = append(fields, Field{Key: key, Value: value})
		return err
	})
	*m = fields.withoutRepeats()
	return err
}

// withoutRepeats does as JavaScript does: a key keeps its first place and its last value.
func (m Meta) withoutRepeats() Meta {
	places := map[string]int{}
	kept := m[:0]
	for _, field := range m {
		if i, repeated := places[field.Key]; repeated {
			kept[i] = field
		} else {
			places[field.Key] = len(kept)
			kept = append(kept, field)
		}
	}
	return kept
}

var errNotObject = errors.New("not a JSON object")

// eachMember reads an object, leaving each member's value for read to consume.
func eachMember(dec *jsontext.Decoder, read func(name []byte) error) error {
	if dec.PeekKind() != '{' {
		return errNotObject
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' {
		var name jsontext.Value
		if name, err = dec.ReadValue(); err == nil {
			err = read(unquote(name))
		}
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

func unquote(name jsontext.Value) []byte {
	if !slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= utf8.RuneSelf }) {
		return name[1 : len(name)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, name) // its error only reports a U+FFFD
	return text
}

// depth counts the levels of nesting, the object itself included.
func (m Meta) depth() int {
	deepest := 0
	for _, field := range m {
		if kind := field.Value.JSON()[0]; kind != '{' && kind != '[' {
			continue
		}
		dec := jsontext.NewDecoder(bytes.NewBufferString(field.Value.JSON()), sanitize.Lenient)
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			deepest = max(deepest, dec.StackDepth())
		}
	}
	return 1 + deepest
}
