package board

import (
	"context"
	"encoding/json/v2"
	"net/http"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// asJSON makes a handler of a function, whose error the page shows.
func asJSON[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 8*inbox.MaxLine)
		value, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, value, sanitize.Lenient) // the page has gone
	}
}

// action makes a handler of something that the person does. One runs at a time.
func action[Form, Result any](b *Board, act func(context.Context, Form) (Result, error)) http.HandlerFunc {
	return asJSON(func(r *http.Request) (result Result, err error) {
		var form Form
		if err := json.UnmarshalRead(r.Body, &form, sanitize.Lenient); err != nil {
			return result, err
		}
		b.acting.Lock()
		defer b.acting.Unlock()
		return act(r.Context(), form)
	})
}
