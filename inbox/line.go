package inbox

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"iter"
	"strings"

	"sidedoor/internal/problem"
	"sidedoor/sanitize"
)

// Why a line is skipped.
var (
	errOversized = problem.New("send a file's path instead", "it is over the limit of 1,000,000 bytes")
	errNotText   = problem.New("write it again as UTF-8", "it is not UTF-8 text (UTF-16, or what a crash left)")
)

// A Line is one line of an inbox that is not blank.
type Line struct {
	Offset int64  // of its first byte
	Size   int    // as it stands in the file; zero with a Fault
	Text   []byte // trimmed; good until the file is read again, and nil with a Fault
	Fault  error  // why the line must be skipped, if it must
}

// Split yields the lines in data, which stands at offset, as every reader sees them.
func Split(offset int64, data []byte) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for raw := range bytes.Lines(data) {
			if line, ok := newLine(offset, raw); ok && !yield(line) {
				return
			}
			offset += int64(len(raw))
		}
	}
}

// newLine reports false for a blank line.
func newLine(offset int64, raw []byte) (Line, bool) {
	text := trim(raw)
	switch {
	case len(text) == 0, len(text) == 1 && text[0] == 0: // the other half of a UTF-16 newline
		return Line{}, false
	case isOversized(text):
		return Line{Offset: offset, Fault: errOversized}, true
	case bytes.Count(text[:min(len(text), 8)], []byte{0}) > 1:
		return Line{Offset: offset, Fault: errNotText}, true
	}
	return Line{Offset: offset, Size: len(raw), Text: text}, true
}

// isOversized leaves room for a bridge's stamp.
func isOversized(text []byte) bool {
	return len(text) > MaxCarried || len(text) > MaxLine && !bytes.Contains(text[len(text)-stampRoom:], []byte(`,"via":"`))
}

// MaySay reports false if no key or value of the line holds a word, which spares
// parsing it. A writer may spell any letter as an escape.
func (l Line) MaySay(word string) bool {
	if bytes.Contains(l.Text, []byte(word)) {
		return true
	}
	if strings.ContainsFunc(word, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/`, r) }) {
		return bytes.IndexByte(l.Text, '\\') >= 0
	}
	return l.EscapesLetters()
}

// EscapesLetters reports whether the line may spell a letter, a digit or a sign of ASCII as an escape.
func (l Line) EscapesLetters() bool {
	for rest, found := l.Text, true; found; {
		if _, rest, found = bytes.Cut(rest, []byte(`\u00`)); len(rest) > 0 && rest[0] >= '2' && rest[0] <= '7' {
			return true
		}
	}
	return false
}

// Skipped says which line has a Fault, and what it is.
func (l Line) Skipped() error {
	return fmt.Errorf("the line at byte %d was skipped: %w", l.Offset, l.Fault)
}

// isWholeObject reports whether a line that lacks its newline lacks nothing else.
func isWholeObject(raw []byte) bool {
	text := trim(raw)
	return bytes.HasSuffix(text, []byte{'}'}) && jsontext.Value(text).IsValid(sanitize.Lenient)
}
