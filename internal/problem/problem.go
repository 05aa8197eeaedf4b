// Package problem has errors that know what the user can do about them.
package problem

import "fmt"

// An Error is a cause with its fix.
type Error struct {
	Cause error
	Fix   string
}

// New returns an Error whose cause is formatted as fmt.Errorf does it.
func New(fix, format string, args ...any) error { return &Error{fmt.Errorf(format, args...), fix} }

func (e *Error) Error() string { return e.Cause.Error() + "; " + e.Fix }
func (e *Error) Unwrap() error { return e.Cause }
