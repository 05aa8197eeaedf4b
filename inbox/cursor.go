package inbox

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
)

// window is how many bytes a Hash covers.
const window = 1024

// A Cursor is a place in an inbox. It knows its file by what stands before that
// place, because inodes are reused and editors save by rename. The zero value
// is the start of any inbox.
type Cursor struct {
	Offset int64 `json:"offset"`
	Hash   Hash  `json:"hash,omitzero"`
}

// Bare reports whether the cursor is only an offset, as the original's is.
func (c Cursor) Bare() bool { return c.Hash == 0 && c.Offset > 0 }

// cursorAfter returns the cursor at the end of data, which was read from the
// file at base and reaches back a whole window or to the start.
func cursorAfter(base int64, data []byte) Cursor {
	if len(data) == 0 {
		return Cursor{}
	}
	return Cursor{base + int64(len(data)), HashOf(data)}
}

// A Hash stands for the last KiB of some bytes. It is never zero.
type Hash uint64

// HashOf returns the hash of data.
func HashOf(data []byte) Hash {
	sum := sha256.Sum256(data[max(0, len(data)-window):])
	return Hash(binary.BigEndian.Uint64(sum[:]) | 1)
}

// MarshalText writes 16 hex digits.
func (h Hash) MarshalText() ([]byte, error) {
	return hex.AppendEncode(nil, binary.BigEndian.AppendUint64(nil, uint64(h))), nil
}

// UnmarshalText reads hex digits.
func (h *Hash) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*h = Hash(n)
	return err
}
