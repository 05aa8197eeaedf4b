package traffic

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"sidedoor/inbox"
)

// A grep finds a pattern in a message's text or meta, or as its whole id, in any letter
// case. The pattern counts both as it stands and, if it is one, as a regular expression.
type grep struct {
	literal string // in lower case
	regexp  *regexp.Regexp
	// A matching line holds one of the clues, once its ASCII is in lower case. With none, any line may match.
	clues [][]byte
	lower []byte
}

func newGrep(pattern string, literal bool) *grep {
	pattern = norm.NFC.String(pattern) // macOS spells é as e and an accent
	g := &grep{literal: strings.ToLower(pattern)}
	g.clues = cluesFor(g.literal)
	// One that matches the empty text, such as "a || b", would match every message.
	if re, err := regexp.Compile("(?im)" + pattern); err == nil && !literal && regexp.QuoteMeta(pattern) != pattern && !re.MatchString("") {
		tree, _ := syntax.Parse(re.String(), syntax.Perl)
		g.regexp, g.clues = re, eitherOf(g.clues, cluesIn(tree.Simplify()))
	}
	return g
}

func eitherOf(a, b [][]byte) [][]byte {
	if a == nil || b == nil {
		return nil
	}
	return slices.Concat(a, b)
}

// cluesIn returns clues of which each match of a regular expression holds one.
func cluesIn(re *syntax.Regexp) (clues [][]byte) {
	shortest := func(clues [][]byte) int {
		if clues == nil {
			return 0
		}
		return len(slices.MinFunc(clues, byLength))
	}
	switch re.Op {
	case syntax.OpLiteral:
		return cluesFor(strings.ToLower(string(re.Rune)))
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			if next := cluesIn(sub); shortest(next) > shortest(clues) {
				clues = next
			}
		}
	case syntax.OpAlternate:
		clues = cluesIn(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			clues = eitherOf(clues, cluesIn(sub))
		}
	}
	return clues
}

func byLength[T string | []byte](a, b T) int { return len(a) - len(b) }

// cluesFor returns the longest run of what no encoder escapes, or else each spelling of one other character.
func cluesFor(text string) (clues [][]byte) {
	runs := strings.FieldsFunc(text, mayBeEscaped)
	if len(runs) > 0 {
		return [][]byte{[]byte(slices.MaxFunc(runs, byLength))}
	}
	if at := strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
		first, _ := utf8.DecodeRuneInString(text[at:])
		for r := first; clues == nil || r != first; r = unicode.SimpleFold(r) {
			apart, _ := utf8.DecodeLastRuneInString(norm.NFD.String(string(r)))
			for _, spelled := range []rune{r, apart} {
				clues = append(clues, []byte(string(spelled)), fmt.Appendf(nil, `\u%04x`, utf16.AppendRune(nil, spelled)[0]))
			}
		}
	}
	return clues
}

func mayBeEscaped(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != ' ' && r != '-' && r != '_'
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
		text = norm.NFC.String(text)
		return strings.Contains(strings.ToLower(text), g.literal) || g.regexp != nil && g.regexp.MatchString(text)
	}
	if strings.ToLower(m.ID) == g.literal || found(m.Content.String()) {
		return true
	}
	for _, text := range m.Meta.Given() {
		if found(text) {
			return true
		}
	}
	return false
}
