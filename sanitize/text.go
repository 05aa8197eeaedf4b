package sanitize

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"unicode"
)

// Lenient reads and writes JSON as JavaScript does: a key may stand twice, and
// broken text becomes U+FFFD.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Text is a string kept as JSON spells it. Mail goes from JSON to JSON, and
// decoding it on the way would cost more than all the rest. Any character may
// stand as an escape, so compare and search only what String returns.
type Text struct{ escaped string }

// NewText returns s as a Text, with U+FFFD for any invalid UTF-8.
func NewText(s string) Text {
	var small [128]byte
	quoted, _ := jsontext.AppendQuote(small[:0], s) // its error only reports the U+FFFD
	return Text{string(quoted[1 : len(quoted)-1])}
}

// A Value is any JSON value, with no spaces and no needless escapes.
type Value struct{ json string }

// A Field is one member of a JSON object.
type Field struct {
	Key   string
	Value Value
}

// JSON returns the value as JSON.
func (v Value) JSON() string { return v.json }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return strings.HasPrefix(v.json, `"`) }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.json == "null" }

// Text returns a string's text, and any other value as it is written, so that
// numbers keep their digits.
func (v Value) Text() Text {
	switch {
	case v.IsString():
		return Text{v.json[1 : len(v.json)-1]}
	case strings.Contains(v.json, `"`):
		return NewText(v.json)
	}
	return Text{v.json}
}

// StringValue returns s as a JSON string.
func StringValue(s string) Value { return Value{`"` + NewText(s).escaped + `"`} }

// String returns the text itself.
func (t Text) String() string {
	if !strings.Contains(t.escaped, `\`) {
		return t.escaped
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, t.Size()), t.AppendJSON(nil))
	return string(text)
}

// IsBlank reports whether the text holds nothing but white space.
func (t Text) IsBlank() bool {
	return strings.TrimLeftFunc(t.escaped, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`\ntru0123456789abcdefABCDEF`, r) }) == "" &&
		strings.TrimSpace(t.String()) == "" // which is only decoded if it may be
}

// Size returns the text's length as JSON, without the quotes.
func (t Text) Size() int { return len(t.escaped) }

// AppendJSON appends the text as a JSON string.
func (t Text) AppendJSON(dst []byte) []byte {
	return append(append(append(dst, '"'), t.escaped...), '"')
}

// UnmarshalJSONFrom reads a string, or null for none.
func (t *Text) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	switch dec.PeekKind() {
	case 'n':
		return dec.SkipValue()
	case '"':
		*t, err = NewReader(dec).Text()
		return err
	}
	return cmp.Or(dec.SkipValue(), errors.New("not a JSON string"))
}

// MarshalJSON writes the text as a JSON string.
func (t Text) MarshalJSON() ([]byte, error) { return t.AppendJSON(make([]byte, 0, t.Size()+2)), nil }
