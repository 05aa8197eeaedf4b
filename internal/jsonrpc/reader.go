package jsonrpc

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// The limits of one line.
const (
	MaxRequest = 8 << 20 // bytes
	MaxBatch   = 1000    // messages
)

// A Request is a call, or a notification if it has no ID. P holds the
// parameters of every method that the server knows, so that a large request is
// parsed once.
type Request[P any] struct {
	ID     ID
	Method string
	Params P
	// BadParams says why the parameters did not fit P; Params then holds those
	// that came before the misfit.
	BadParams *json.SemanticError
	// Err is set if the line was no request at all. Answer it even without an ID.
	Err *Error
	// Batch holds the requests of a line that was an array, and all else is then unset.
	Batch []Request[P]
}

// A Reader reads requests.
type Reader[P any] struct {
	in   *bufio.Reader
	long []byte // a line that did not fit in's buffer
	// tooLarge is the advice that goes with the refusal of an oversized request.
	tooLarge string
}

// NewReader reads from in. The advice is added when a request is too large.
func NewReader[P any](in io.Reader, advice string) *Reader[P] {
	return &Reader[P]{in: bufio.NewReaderSize(in, 128<<10), tooLarge: advice}
}

// Next returns the next request, passing over blank lines and responses. Its
// error is the stream's own.
func (r *Reader[P]) Next() (Request[P], error) {
	for {
		line, cut, err := r.readLine()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if cut {
			message := fmt.Sprintf("a request over %d MiB is not parsed: %s", MaxRequest>>20, r.tooLarge)
			return Request[P]{ID: salvageID(line), Err: &Error{Code: InvalidRequest, Message: message}}, nil
		}
		if len(line) > 0 {
			if request, ok := parseLine[P](line); ok {
				return request, nil
			}
		}
		if err != nil {
			return Request[P]{}, err
		}
	}
}

// edge is how much of each end of an oversized line is searched for its id.
const edge = 512

// readLine returns a line, or only its two ends if it is too long.
func (r *Reader[P]) readLine() (line []byte, cut bool, err error) {
	line, err = r.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		r.long = nil
		return line, false, err
	}
	r.long = append(r.long[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.in.ReadSlice('\n')
		r.long = append(r.long, line...)
		cut = cut || len(r.long) > MaxRequest
		if cut {
			r.long = slices.Delete(r.long, edge, len(r.long)-edge)
		}
	}
	return r.long, cut, err
}

// salvageID finds the id at either end of a line that cannot be parsed. Without
// it the caller would wait for ever for its answer.
func salvageID(line []byte) (id ID) {
	const value, others = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`, `(?:"\w+"\s*:\s*"[^"\\]*"\s*,?\s*)*`
	head, tail := line[:min(edge, len(line))], line[max(0, len(line)-edge):]
	match := regexp.MustCompile(`^\{\s*` + others + value + `,`).FindSubmatch(head)
	if match == nil {
		match = regexp.MustCompile(`,\s*` + value + `,?\s*` + others + `\}$`).FindSubmatch(tail)
	}
	if match == nil || id.UnmarshalJSON(match[1]) != nil {
		return ""
	}
	return id
}

type envelope[P any] struct {
	Version string         `json:"jsonrpc"`
	ID      ID             `json:"id"`
	Method  string         `json:"method"`
	Params  P              `json:"params"`
	Result  jsontext.Value `json:"result"`
	Error   jsontext.Value `json:"error"`
}

// parseLine reports false for a line that holds nothing but responses.
func parseLine[P any](line []byte) (request Request[P], ok bool) {
	if line[0] != '[' {
		return parse[P](line)
	}
	if syntax, broken := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(line, new(jsontext.Value), lenient)); broken {
		return Request[P]{Err: parseError(syntax)}, true
	}
	dec, count := jsontext.NewDecoder(bytes.NewBuffer(line), lenient), 0
	for _, _ = dec.ReadToken(); dec.PeekKind() != ']' && count <= MaxBatch; count++ {
		value, _ := dec.ReadValue() // the line is valid
		if member, ok := parse[P](value); ok {
			request.Batch = append(request.Batch, member)
		}
	}
	if count == 0 || count > MaxBatch {
		return Request[P]{Err: &Error{Code: InvalidRequest, Message: fmt.Sprintf("a batch must hold from 1 to %d messages; none was handled", MaxBatch)}}, true
	}
	return request, request.Batch != nil
}

// parse reports false for a response, which is owed no answer.
func parse[P any](line []byte) (request Request[P], ok bool) {
	var e envelope[P]
	// Text that a decoder has found sound can be kept as it is, so that comes first.
	err := json.Unmarshal(line, &e, jsontext.AllowDuplicateNames(true))
	if err != nil {
		e = envelope[P]{}
		err = json.Unmarshal(line, &e, lenient)
	}
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok {
		// The id and the method may stand after what did not fit.
		var outer envelope[jsontext.Value]
		err = json.Unmarshal(line, &outer, lenient)
		e.Version, e.ID, e.Method, request.BadParams = outer.Version, outer.ID, outer.Method, misfit
	}
	if e.ID.valid() {
		request.ID = e.ID
	}
	request.Method, request.Params = e.Method, e.Params

	switch syntax, broken := errors.AsType[*jsontext.SyntacticError](err); {
	case broken:
		request.ID = ""
		if bytes.HasSuffix(line, []byte{'}'}) {
			request.ID = salvageID(line)
		}
		request.Err = parseError(syntax)
	case err == nil && e.Method == "" && (e.Result != nil || e.Error != nil):
		return request, false
	case err != nil || e.Version != "2.0" || e.Method == "" || !e.ID.valid():
		request.Err = &Error{Code: InvalidRequest, Message: `send an object with "jsonrpc":"2.0", a method, and a string or number for any id`}
	}
	return request, true
}

func parseError(syntax *jsontext.SyntacticError) *Error {
	return &Error{Code: ParseError, Message: fmt.Sprintf("cannot parse the line as JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)}
}
