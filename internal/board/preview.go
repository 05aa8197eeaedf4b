package board

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"sidedoor/inbox"
	"sidedoor/internal/words"
	"sidedoor/sanitize"
)

const withheld = "The allowlist blocks this, so its text is withheld."

// preview is the first paragraph, unless that says too little.
func preview(text string) string {
	if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n"); len(first) >= 20 {
		text = first
	}
	return oneLine(text)
}

func oneLine(text string) string { return sanitize.Line(words.Brief(text, 160)) }

// excerpt returns a line of a message that shows what a search has found in it, or "".
func excerpt(m inbox.Message, sought string) string {
	if sought == "" {
		return ""
	}
	if line := around(m.Content.String(), sought); line != "" {
		return line
	}
	if strings.EqualFold(m.ID, sought) {
		return oneLine(m.ID + ": " + preview(m.Content.String()))
	}
	for key, text := range m.Meta.Given() {
		if line := around(text, sought); line != "" {
			return oneLine(key + " " + line + ": " + preview(m.Content.String()))
		}
	}
	return ""
}

// around returns a text from shortly before what is sought, or "" if that is not in it.
func around(text, sought string) string {
	const lead = 16 // letters, so few that a phone still shows the match
	text = norm.NFC.String(text)
	before, _, has := strings.Cut(strings.ToLower(text), strings.ToLower(norm.NFC.String(sought)))
	if !has {
		return ""
	}
	// Lower case can change the number of bytes, but not of letters.
	if skip := utf8.RuneCountInString(before) - lead; skip > 0 {
		text = "…" + string([]rune(text)[skip:])
	}
	return oneLine(text)
}
