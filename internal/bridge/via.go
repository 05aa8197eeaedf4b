package bridge

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

const (
	viaKey       = `,"via":"`
	sourceLength = 12
)

// A stamp says where a line that crossed a bridge came from. It is the line's last
// key, so the line and the fact of its arrival are stored in one write.
type stamp struct {
	Source string // names the file on the sender's machine
	Offset int64  // of the line in that file
	// Sum is the line's own. After is that of the sender's previous line, which must
	// be stored first, or zero if that is known to have arrived.
	Sum, After uint32
	// Flow is FlowOf its sender, so that going through stamps takes no parsing of lines.
	Flow string
}

// sumOf tells a line from any other that has stood at its offset, as after a power cut
// or in a restored backup. It is never zero.
func sumOf(l inbox.Line) uint32 {
	return max(1, crc32.Update(uint32(l.Offset), crc32.IEEETable, l.Text))
}

// holds reports whether the line at an offset of an inbox has a sum.
func holds(b store.Box, offset int64, sum uint32) (bool, error) {
	file, err := b.Open()
	if err != nil {
		return false, err
	}
	defer file.Close()
	batch, err := file.Read(inbox.Cursor{Offset: offset})
	return len(batch.Lines) > 0 && batch.Lines[0].Offset == offset && sumOf(batch.Lines[0]) == sum, err
}

func (v stamp) String() string { return string(v.appendTo(nil)) }

func (v stamp) appendTo(dst []byte) []byte {
	dst = strconv.AppendInt(append(append(dst, v.Source...), ':'), v.Offset, 10)
	dst = strconv.AppendUint(append(dst, ':'), uint64(v.Sum), 16)
	dst = strconv.AppendUint(append(dst, ':'), uint64(v.After), 16)
	return append(append(dst, ':'), v.Flow...)
}

// parseVia reads what String wrote.
func parseVia(s string) (_ stamp, ok bool) {
	source, s, _ := strings.Cut(s, ":")
	ok = len(source) == sourceLength && !strings.ContainsFunc(source, func(r rune) bool { return r < '0' || r > 'z' })
	next := func(base, bits int) uint64 {
		var digits string
		digits, s, _ = strings.Cut(s, ":")
		n, err := strconv.ParseUint(digits, base, bits)
		ok = ok && err == nil
		return n
	}
	via := stamp{Source: source, Offset: int64(next(10, 62)), Sum: uint32(next(16, 32)), After: uint32(next(16, 32))}
	via.Flow = s
	if ok && store.FlowOf(s) == s {
		return via, true
	}
	return stamp{}, false
}

// viaOf returns a line's stamp, if it has one.
func viaOf(line []byte) (stamp, bool) {
	_, via, ok := cutVia(bytes.TrimSuffix(line, []byte{'}'}))
	return via, ok
}

// firstViaOf returns the stamp of the first crossing, of a line that has made several.
func firstViaOf(line []byte) (stamp, bool) {
	rest, _, ok := cutVia(bytes.TrimSuffix(line, []byte{'}'}))
	if !ok {
		return stamp{}, false
	}
	return viaOf(rest)
}

// cutVia takes a stamp from the end of an object that lacks its closing brace.
func cutVia(open []byte) (rest []byte, via stamp, ok bool) {
	inside, closed := bytes.CutSuffix(open, []byte{'"'})
	start := bytes.LastIndexByte(inside, '"') + 1
	if rest, ok = bytes.CutSuffix(inside[:start], []byte(viaKey)); ok && closed {
		via, ok = parseVia(string(inside[start:]))
		return rest, via, ok
	}
	return nil, via, false
}

// withVia returns a line that says the same, and has a stamp, an id and its newline.
// It takes the line with its message. It fails only if the line has no content of
// its own, and is too large or too deep to be given one.
func withVia(line []byte, m inbox.Message, via stamp) ([]byte, error) {
	newID := m.ID == ""
	if newID {
		m.ID = inbox.DerivedID(via.Source + strconv.FormatInt(via.Offset, 10))
	}
	if m.IsLine {
		encoded, err := m.Encode()
		if err != nil {
			return nil, err
		}
		line, newID = bytes.TrimSpace(encoded), false
	}
	// Adding to the object keeps the keys that only other programs know.
	open := line[:len(line)-1]
	if _, several := firstViaOf(line); several {
		open, _, _ = cutVia(open)
	}
	stamped := append(make([]byte, 0, len(open)+128), open...)
	if newID {
		stamped = fmt.Appendf(stamped, `,"id":%q`, m.ID)
	}
	stamped = append(via.appendTo(append(stamped, viaKey...)), "\"}\n"...)
	if len(stamped) > inbox.MaxCarried+1 {
		return nil, inbox.ErrTooLarge
	}
	return stamped, nil
}
