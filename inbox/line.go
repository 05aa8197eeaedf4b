package inbox

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"iter"

	"sidedoor/sanitize"
)

// Why a line is skipped.
var (
	ErrOversized = Problemf("send a file's path instead", "it is over the limit of 1,000,000 bytes")
	ErrNotText   = Problemf("write it again as UTF-8", "it is not UTF-8 text (UTF-16, or what a crash left)")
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
		return Line{Offset: offset, Fault: ErrOversized}, true
	case bytes.Count(text[:min(len(text), 8)], []byte{0}) > 1:
		return Line{Offset: offset, Fault: ErrNotText}, true
	}
	return Line{Offset: offset, Size: len(raw), Text: text}, true
}

func isOversized(text []byte) bool {
	if len(text) <= MaxLine {
		return false
	}
	_, stamped := ViaOf(text)
	return !stamped || len(text) > MaxCarried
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
