package board

import (
	"context"
	"encoding/json/v2"
	"net/http"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, value, sanitize.Lenient) // the page has gone
}

// view makes a handler of a function that finds messages.
func view(find func(*http.Request) list) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { reply(w, find(r)) }
}

// action makes a handler of something that the person does, whose error the page shows. One runs at a time.
func action[Form, Result any](b *Board, act func(context.Context, Form) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var form Form
		var result Result
		err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 8*inbox.MaxLine), &form, sanitize.Lenient)
		if err == nil {
			b.acting.Lock()
			defer b.acting.Unlock()
			result, err = act(r.Context(), form)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			reply(w, result)
		}
	}
}
