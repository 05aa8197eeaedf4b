package sanitize

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
)

// A Reader copies values out of a decoder.
type Reader struct {
	*jsontext.Decoder
	lenient bool
	// short holds the keys and short values side by side. Allocating each of
	// them alone would take a fifth of the time that a backlog needs.
	short strings.Builder
}

// NewReader returns a reader of dec.
func NewReader(dec *jsontext.Decoder) *Reader {
	lenient, _ := json.GetOption(dec.Options(), jsontext.AllowInvalidUTF8)
	return &Reader{Decoder: dec, lenient: lenient}
}

// Value reads the next value, respelling it if need be.
func (r *Reader) Value() (Value, error) {
	value, err := r.ReadValue()
	switch {
	case err != nil:
		return Value{}, err
	case value[0] == '{' || value[0] == '[' || r.lenient:
		value, err = jsontext.AppendFormat(nil, value, Lenient)
	case hasNeedlessEscape(value):
		return Value{withoutNeedlessEscapes(value)}, nil
	}
	return Value{r.Copy(value)}, err
}

// Copy returns data as a string, which outlasts the next read.
func (r *Reader) Copy(data []byte) string {
	const room = 192
	if len(data) > room-r.short.Len() {
		return string(data)
	}
	start := r.short.Len()
	r.short.Grow(room - start)
	r.short.Write(data)
	return r.short.String()[start:]
}
