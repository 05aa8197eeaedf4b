// Package jsonrpc is the server's side of JSON-RPC 2.0 with one message a line.
// No input ends a Reader but the end of its stream: whatever else is wrong with
// a line comes back as an Error to answer with.
package jsonrpc

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// The error codes that the standard defines.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
)

// An Error is the failure of one request.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitzero"`
}

// An ID is a request's id as JSON, so that it goes back digit for digit. It is
// empty for a notification.
type ID string

// UnmarshalJSON keeps the value in one spelling, so that ids compare.
func (id *ID) UnmarshalJSON(data []byte) error {
	value, err := jsontext.AppendFormat(nil, data, lenient)
	*id = ID(value)
	return err
}

func (id ID) valid() bool {
	kind := jsontext.Value(id).Kind()
	return id == "" || kind == '"' || kind == '0'
}

// lenient accepts what JavaScript peers send, such as half a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
