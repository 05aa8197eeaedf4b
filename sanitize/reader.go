package sanitize

import (
	"bytes"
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
	if err == nil && (value[0] == '{' || value[0] == '[' || r.lenient || bytes.IndexByte(value, '\\') >= 0) {
		value, err = jsontext.AppendFormat(nil, value, Lenient)
	}
	return Value{r.Copy(value)}, err
}

// Text reads the next value, which must be a string. Unless that may be broken, it keeps its spelling.
func (r *Reader) Text() (Text, error) {
	value, err := r.ReadValue()
	if err == nil && r.lenient {
		value, err = jsontext.AppendFormat(nil, value, Lenient)
	}
	if err != nil {
		return Text{}, err
	}
	return Text{string(value[1 : len(value)-1])}, nil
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
