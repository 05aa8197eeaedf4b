package traffic

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"sidedoor/inbox"
)

// A grep finds a pattern in a message's text or meta, in any letter case. The
// pattern counts both as it stands and, if it is one, as a regular expression.
type grep struct {
	literal string // in lower case
	regexp  *regexp.Regexp
	// A matching line holds one of the clues, once its ASCII is in lower case. With none, any line may match.
	clues [][]byte
	lower []byte
}

func newGrep(pattern string) *grep {
	g := &grep{literal: strings.ToLower(pattern)}
	if regexp.QuoteMeta(pattern) != pattern {
		g.regexp, _ = regexp.Compile("(?im)" + pattern)
	}
	// Only where these are the sole operators must a match hold the words between them.
	if g.regexp != nil && strings.ContainsAny(strings.NewReplacer(".*", "", ".+", "").Replace(pattern), `\*?[]{}()`) {
		return g
	}
	for choice := range strings.SplitSeq(g.literal, "|") {
		clues := cluesFor(choice)
		if g.clues = append(g.clues, clues...); clues == nil {
			g.clues = nil
			break
		}
	}
	return g
}

// cluesFor returns the longest run of what no encoder escapes, or else each spelling of one other character.
func cluesFor(text string) (clues [][]byte) {
	runs := strings.FieldsFunc(text, func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != ' '
	})
	if len(runs) > 0 {
		return [][]byte{[]byte(slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) }))}
	}
	if at := strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
		first, _ := utf8.DecodeRuneInString(text[at:])
		for r := first; clues == nil || r != first; r = unicode.SimpleFold(r) {
			clues = append(clues, []byte(string(r)), fmt.Appendf(nil, `\u%04x`, utf16.AppendRune(nil, r)[0]))
		}
	}
	return clues
}

func (g *grep) mayMatch(text []byte) bool {
	if g.clues == nil {
		return true
	}
	g.lower = append(g.lower[:0], text...)
	for i, c := range g.lower {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		g.lower[i] = c
	}
	return slices.ContainsFunc(g.clues, func(clue []byte) bool { return bytes.Contains(g.lower, clue) })
}

func (g *grep) matches(m inbox.Message) bool {
	found := func(text string) bool {
		return strings.Contains(strings.ToLower(text), g.literal) || g.regexp != nil && g.regexp.MatchString(text)
	}
	return found(m.Content.String()) || slices.ContainsFunc(m.Meta, func(f inbox.Field) bool {
		return f.Key != inbox.KeyFrom && f.Key != inbox.KeyTo && found(f.Value.Text().String())
	})
}
