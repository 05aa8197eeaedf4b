package sanitize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Line returns s as one line that a terminal shows and does not obey: each
// control character is spelled out, as in `\x1b` or `\n`.
func Line(s string) string {
	return respell(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON returns one line of JSON with the same meaning as s, in which the
// control characters that JSON lets stand are escaped too.
func JSON(s string) string {
	return respell(s, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// acts reports whether r moves the cursor, starts an escape sequence or
// reorders the text around it.
func acts(r rune) bool {
	if r < 0x2000 {
		return r < ' ' || r >= 0x7f && r <= 0x9f || r == '\u061c'
	}
	return r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}

func respell(s string, spell func(rune) string) string {
	// Mending comes first: to a terminal, a lone byte 0x9b starts an escape sequence.
	s = strings.ToValidUTF8(s, "\ufffd")
	if !strings.ContainsFunc(s, acts) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if acts(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// ShellWord makes word one argument to a POSIX shell.
func ShellWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command makes words one command line for a POSIX shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
