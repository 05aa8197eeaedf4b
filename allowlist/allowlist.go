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

// A List names the senders that a lane admits. Both the empty list and Everyone
// admit every sender, but only Everyone says so: see Given.
type List []string

// Everyone returns the list that is written "*".
func Everyone() List { return List{"*"} }

// Parse splits s on commas, semicolons and white space. A "*" anywhere in it
// gives Everyone.
func Parse(s string) List {
	names := strings.FieldsFunc(s, func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	})
	switch {
	case len(names) == 0:
		return nil
	case slices.Contains(names, "*"):
		return Everyone()
	}
	return names
}

// Given reports whether anybody chose the list, as nobody chose the empty one.
func (l List) Given() bool { return len(l) > 0 }

// Open reports whether the list admits everyone.
func (l List) Open() bool { return len(l) == 0 || l[0] == "*" }

// Names returns the senders on the list, and none if it is open.
func (l List) Names() List {
	if l.Open() {
		return nil
	}
	return l
}

// Admits reports whether sender, exactly as a line spells it, may pass. A line
// that names no sender has the sender "", which only an open list admits.
func (l List) Admits(sender string) bool {
	return l.Open() || slices.Contains(l, sender)
}

// Covers reports whether l admits every sender that other does.
func (l List) Covers(other List) bool {
	return l.Open() || !other.Open() && !slices.ContainsFunc(other, func(name string) bool { return !l.Admits(name) })
}

// Equal reports whether two lists admit the same senders.
func (l List) Equal(other List) bool { return l.Covers(other) && other.Covers(l) }

// Union returns a list that admits whom either list does.
func (l List) Union(other List) List {
	switch {
	case l.Covers(other):
		return l
	case other.Covers(l):
		return other
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l, other))))
}

// String returns whom the list admits, in the form that Parse reads.
func (l List) String() string {
	if l.Open() {
		return "*"
	}
	return strings.Join(l, ",")
}
