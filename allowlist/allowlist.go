// Package allowlist decides whose messages may reach a lane.
//
// A sender's name is only a claim, so a list guards against mistakes and
// strays, not against a hostile process that can write to the inbox.
package allowlist

import (
	"slices"
	"strings"
	"unicode"
)

// A List names the senders that a lane admits. The empty list admits everyone.
type List []string

// Parse splits s on commas, semicolons and white space. A "*" anywhere in it
// gives the open list.
func Parse(s string) List {
	names := strings.FieldsFunc(s, func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	})
	if len(names) == 0 || slices.Contains(names, "*") {
		return nil
	}
	return names
}

// Open reports whether the list admits everyone.
func (l List) Open() bool { return len(l) == 0 }

// Admits reports whether sender, exactly as a line spells it, may pass. A line
// that names no sender has the sender "", which only the open list admits.
func (l List) Admits(sender string) bool {
	return l.Open() || slices.Contains(l, sender)
}

// String returns the list in the form that Parse reads.
func (l List) String() string {
	if l.Open() {
		return "*"
	}
	return strings.Join(l, ",")
}

// A Gate admits a sender whom every one of its lists admits.
type Gate []List

// Open reports whether the gate admits everyone.
func (g Gate) Open() bool {
	return !slices.ContainsFunc(g, func(l List) bool { return !l.Open() })
}

// Admits reports whether sender may pass.
func (g Gate) Admits(sender string) bool {
	return !slices.ContainsFunc(g, func(l List) bool { return !l.Admits(sender) })
}
