package bridge

import (
	"bytes"
	"cmp"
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
	flowKey
	Offset int64 // of the line in the sender's file
	// Sum is the line's own. After is that of the sender's previous line, which must
	// be stored first, or zero if that is known to have arrived.
	Sum, After uint32
}

// A flowKey names one sender's lines from one file. With the sender in it, a
// machine can only affect the flows of the lanes that it may send as.
type flowKey struct {
	Source string `json:"source"` // names the file on the sender's machine
	From   string `json:"from"`   // FlowOf the sender, so that going through stamps takes no parsing of lines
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

func (v stamp) String() string {
	return fmt.Sprintf("%s:%d:%x:%x:%s", v.Source, v.Offset, v.Sum, v.After, v.From)
}

// parseVia reads what String wrote.
func parseVia(s string) (_ stamp, ok bool) {
	parts := strings.SplitN(s, ":", 5)
	if len(parts) < 5 {
		return stamp{}, false
	}
	key := flowKey{parts[0], parts[4]}
	offset, offsetErr := strconv.ParseUint(parts[1], 10, 62)
	sum, sumErr := strconv.ParseUint(parts[2], 16, 32)
	after, afterErr := strconv.ParseUint(parts[3], 16, 32)
	isSource := len(key.Source) == sourceLength && !strings.ContainsFunc(key.Source, func(r rune) bool { return r < '0' || r > 'z' })
	if !isSource || store.FlowOf(key.From) != key.From || cmp.Or(offsetErr, sumErr, afterErr) != nil {
		return stamp{}, false
	}
	return stamp{key, int64(offset), uint32(sum), uint32(after)}, true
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
	stamped = append(stamped, viaKey+via.String()+"\"}\n"...)
	if len(stamped) > inbox.MaxCarried+1 {
		return nil, inbox.ErrTooLarge
	}
	return stamped, nil
}
