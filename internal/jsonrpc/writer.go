package jsonrpc

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
)

// A Writer writes messages whole, one caller at a time. It has no queue: a call
// returns once its bytes are written, so a peer that stops reading stops the caller.
type Writer struct {
	mu     sync.Mutex
	out    io.Writer
	buf    bytes.Buffer
	writes atomic.Uint64 // counts starts and ends, so it is odd during a write
}

// NewWriter writes to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Reply answers a request.
func (w *Writer) Reply(id ID, result any) error { return w.answer(id, "result", result) }

// Fail answers a request, or a line with no id, with an error.
func (w *Writer) Fail(id ID, err *Error) error { return w.answer(cmp.Or(id, "null"), "error", err) }

func (w *Writer) answer(id ID, key string, body any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buf.Reset()
	w.buf.WriteString(`{"jsonrpc":"2.0","id":` + string(id) + `,"` + key + `":`)
	if err := json.MarshalWrite(&w.buf, body, lenient); err != nil {
		return err
	}
	w.buf.WriteString("}\n")
	return w.flush()
}

// Params append themselves as compact JSON.
type Params interface{ AppendJSON(dst []byte) []byte }

// Notify sends one notification for each of params, with nothing between them. The
// method must need no escaping.
func Notify[P Params](w *Writer, method string, params []P) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buf.Reset()
	head := `{"jsonrpc":"2.0","method":"` + method + `","params":`
	for _, p := range params {
		w.buf.WriteString(head)
		w.buf.Write(p.AppendJSON(w.buf.AvailableBuffer()))
		w.buf.WriteString("}\n")
	}
	return w.flush()
}

// flush writes in pieces, so that Writing can tell a slow peer from a stuck one.
func (w *Writer) flush() (err error) {
	for w.buf.Len() > 0 && err == nil {
		w.writes.Add(1)
		_, err = w.out.Write(w.buf.Next(32 << 10))
		w.writes.Add(1)
	}
	return err
}

// Writing returns a number for the write under way, or zero if there is none.
// The same number twice means that the peer has not taken it in between.
func (w *Writer) Writing() uint64 {
	n := w.writes.Load()
	return n * (n % 2)
}
