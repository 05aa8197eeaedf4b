package inbox

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
)

// window is how many bytes before a cursor its hash covers.
const window = 1024

// A Cursor is a place in an inbox. It knows its file by what stands before that
// place, because inodes are reused and editors save by rename. The zero value
// is the start of any inbox.
type Cursor struct {
	Offset int64
	hash   uint64 // zero at the start, and in an offset that the original wrote
}

// Foreign reports whether another program wrote the cursor, leaving no hash.
func (c Cursor) Foreign() bool { return c.hash == 0 && c.Offset > 0 }

// cursorAfter returns the cursor at the end of data, which was read from the
// file at base and reaches back a whole window or to the start.
func cursorAfter(base int64, data []byte) Cursor {
	if len(data) == 0 {
		return Cursor{}
	}
	sum := sha256.Sum256(data[max(0, len(data)-window):])
	return Cursor{base + int64(len(data)), binary.BigEndian.Uint64(sum[:]) | 1}
}

// A Journal is the file that keeps a cursor.
type Journal struct {
	record
	sync bool
}

// RungJournal keeps how far doorbells have rung, in the file and the form that
// the original uses. It is not synced: a power cut only repeats doorbells.
func (b Box) RungJournal() Journal { return Journal{b.record(kindOffset), false} }

// ReadJournal keeps how far the lane has read. Hold LockReading to save it.
func (b Box) ReadJournal() Journal { return Journal{b.record(kindRead), true} }

// Unsynced returns the journal for a keeper to whom a repeat does no harm.
func (j Journal) Unsynced() Journal { return Journal{j.record, false} }

type storedCursor struct {
	Offset *int64 `json:"offset"`
	Hash   string `json:"hash,omitempty"`
}

// Load returns the saved cursor. If there is none, or the error is ErrCorrupt,
// it returns the start.
func (j Journal) Load() (c Cursor, found bool, err error) {
	var stored storedCursor
	if found, err = j.load(&stored); !found || err != nil {
		return Cursor{}, found, err
	}
	if stored.Hash != "" {
		c.hash, err = strconv.ParseUint(stored.Hash, 16, 64)
	}
	if err != nil || stored.Offset == nil || *stored.Offset < 0 {
		return Cursor{}, true, j.corrupt()
	}
	c.Offset = *stored.Offset
	return c, true, nil
}

// Save stores c. If it fails, the cursor saved before still stands.
func (j Journal) Save(c Cursor) error {
	stored := storedCursor{Offset: &c.Offset}
	if c.hash != 0 {
		stored.Hash = fmt.Sprintf("%016x", c.hash)
	}
	return j.save(stored, j.sync)
}
