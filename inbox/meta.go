package inbox

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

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

// A Field is one member of a Meta. Its value is compact, valid JSON.
type Field struct {
	Key   string
	Value jsontext.Value
}

// StringField returns a field that holds text.
func StringField(key, text string) Field {
	return Field{key, appendString(make([]byte, 0, len(text)+2), text)}
}

// String returns the text under key, or "" if there is no string there.
func (m Meta) String(key string) string {
	if i := m.index(key); i >= 0 && m[i].Value.Kind() == '"' {
		return sanitize.Text(m[i].Value)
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

// All yields the fields in order.
func (m Meta) All() iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		for _, field := range m {
			if !yield(field.Key, field.Value) {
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
		dst = append(append(appendString(dst, field.Key), ':'), field.Value...)
	}
	return append(dst, '}')
}

// UnmarshalJSONFrom reads an object, or null for none.
func (m *Meta) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == 'n' {
		return dec.SkipValue()
	}
	fields := make(Meta, 0, 6)
	places := map[string]int{}
	err := eachMember(dec, func(key string) error {
		value, err := readCompact(dec)
		if i, repeated := places[key]; repeated {
			fields[i].Value = value
		} else {
			places[key] = len(fields)
			fields = append(fields, Field{key, value})
		}
		return err
	})
	*m = fields
	return err
}

// readCompact returns a copy of the next value, without spaces, needless
// escapes or broken text.
func readCompact(dec *jsontext.Decoder) (jsontext.Value, error) {
	value, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if kind := value.Kind(); kind != '{' && kind != '[' && bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return value.Clone(), nil
	}
	return jsontext.AppendFormat(nil, value, lenient)
}

var errNotObject = errors.New("not a JSON object")

// eachMember reads an object, leaving each member's value for read to consume.
func eachMember(dec *jsontext.Decoder, read func(key string) error) error {
	if dec.PeekKind() != '{' {
		return errNotObject
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := read(token.String()); err != nil {
			return err
		}
	}
}

// depth counts the levels of nesting, the object itself included.
func (m Meta) depth() int {
	deepest := 0
	for _, field := range m {
		if kind := field.Value.Kind(); kind != '{' && kind != '[' {
			continue
		}
		dec := jsontext.NewDecoder(bytes.NewBuffer(field.Value), lenient)
		for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
			deepest = max(deepest, dec.StackDepth())
		}
	}
	return 1 + deepest
}
