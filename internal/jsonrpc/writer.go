package jsonrpc

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// A Writer writes messages whole, one caller at a time. It has no queue: a call
// returns once its bytes are written, so a peer that stops reading stops the caller.
type Writer struct {
	mu     sync.Mutex
	out    io.Writer
	buf    bytes.Buffer
	writes atomic.Uint64 // counts starts and ends, so it is odd during a write
	// pending gives the batch of each answer that is to come: several, as errors share the empty id.
	pending map[ID][]*batch
}

type batch struct {
	answers [][]byte
	left    int
}

// NewWriter writes to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out, pending: map[ID][]*batch{}} }

// Gather makes one array of the answers to some requests. The call that gives or
// skips the last answer writes it; those before it return with nothing written.
func (w *Writer) Gather(ids []ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := &batch{left: len(ids)}
	for _, id := range ids {
		w.pending[id] = append(w.pending[id], b)
	}
}

// Reply answers a request.
func (w *Writer) Reply(id ID, result any) error { return w.answer(id, "result", result) }

// Fail answers a request with an error. With no id it leaves the id out, as MCP
// has it, where plain JSON-RPC would say null.
func (w *Writer) Fail(id ID, err *Error) error { return w.answer(id, "error", err) }

// Skip says that a request gets no answer, so that its batch does not wait for one.
func (w *Writer) Skip(id ID) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buf.Reset()
	return w.settle(id)
}

func (w *Writer) answer(id ID, key string, body any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buf.Reset()
	w.buf.WriteString(`{"jsonrpc":"2.0",`)
	if id != "" {
		w.buf.WriteString(`"id":` + string(id) + `,`)
	}
	w.buf.WriteString(`"` + key + `":`)
	if err := json.MarshalWrite(&w.buf, body, lenient); err != nil {
		return err
	}
	w.buf.WriteByte('}')
	return w.settle(id)
}

// settle writes the answer that is in buf, if any, or adds it to its batch.
func (w *Writer) settle(id ID) error {
	if batches := w.pending[id]; batches != nil {
		w.pending[id] = batches[1:]
		if len(batches) == 1 {
			delete(w.pending, id)
		}
		b := batches[0]
		if w.buf.Len() > 0 {
			b.answers = append(b.answers, bytes.Clone(w.buf.Bytes()))
		}
		b.left--
		w.buf.Reset()
		if b.left == 0 && b.answers != nil {
			fmt.Fprintf(&w.buf, "[%s]", bytes.Join(b.answers, []byte{','}))
		}
	}
	if w.buf.Len() > 0 {
		w.buf.WriteByte('\n')
	}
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
