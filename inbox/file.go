package inbox

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"sidedoor/internal/disk"
)

// A Batch is what a crash can repeat, and what shares one write and one
// journal entry. It has at most batchLines, within a chunk unless one is longer.
const (
	batchLines = 128
	chunk      = 64 << 10
)

// A File is an inbox opened for reading. It stays with the file that it opened,
// even if that is renamed or removed.
type File struct {
	box   Box
	file  *os.File // nil if there was no inbox
	info  fs.FileInfo
	buf   []byte
	lines []Line
}

// Open opens the inbox. A missing one reads as empty.
func (b Box) Open() (*File, error) {
	file, info, err := disk.Open(b.Path, os.O_RDONLY)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &File{box: b, file: file, info: info}, nil
}

// Close closes the file.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close()
	}
}

// Shrink lets go of the memory that a long line took. It spoils the last batch.
func (f *File) Shrink() {
	if cap(f.buf) > 2*chunk {
		f.buf, f.lines = nil, nil
	}
}

// Superseded reports whether another file has taken this one's name.
func (f *File) Superseded() bool {
	now, err := os.Lstat(f.box.Path)
	return err == nil && (f.file == nil || !os.SameFile(f.info, now))
}

// Size returns how long the file was when it was opened.
func (f *File) Size() int64 {
	if f.file == nil {
		return 0
	}
	return f.info.Size()
}

// Modified returns when the file was last written before it was opened.
func (f *File) Modified() time.Time {
	if f.file == nil {
		return time.Time{}
	}
	return f.info.ModTime()
}

// A Batch is a run of whole lines, good until the file is read again.
type Batch struct {
	Lines      []Line
	Start, End Cursor // equal when there was nothing to pass
	Restarted  bool   // the cursor did not fit this file, so Start is the file's
	Last       bool   // no whole line follows End
	Unfinished bool   // what follows End is a line without its newline

	base int64  // where data stands in the file
	data []byte // from a window before Start
}

// Before returns the cursor from which one of the batch's lines is read next.
func (b *Batch) Before(line Line) Cursor {
	return cursorAfter(b.base, b.data[:line.Offset-b.base])
}

// Read returns the next lines after from. One read of the file brings both the
// lines and the proof that from fits, so a rewrite cannot come between the two.
func (f *File) Read(from Cursor) (Batch, error) {
	b := Batch{Start: from}
	if from.Bare() {
		var err error
		if b.Start, err = f.lineAt(from.Offset); err != nil {
			return b, err
		}
	}
	for size, sealed := chunk, false; ; {
		b.base = max(0, b.Start.Offset-window)
		behind := int(b.Start.Offset - b.base)
		var err error
		if b.data, err = f.readAt(b.base, behind+size); err != nil {
			return b, err
		}
		if len(b.data) < behind || cursorAfter(b.base, b.data[:behind]) != b.Start {
			b.Start, b.Restarted = Cursor{}, true
			continue
		}
		ahead := b.data[behind:]
		b.Last = len(ahead) < size
		// Only an oversized line is ever left half passed, so that it is never held whole.
		skipping := behind > 0 && b.data[behind-1] != '\n'

		switch end := bytes.LastIndexByte(ahead, '\n') + 1; {
		case end > 0:
			first := 0
			if skipping {
				first = bytes.IndexByte(ahead, '\n') + 1
			}
			b.fill(f.lines[:0], behind+first, behind+end)
			f.lines = b.Lines
		case skipping:
			b.End = cursorAfter(b.base, b.data)
		case len(ahead) > MaxLine+window: // leaving room for what trim removes
			b.Lines = []Line{{Offset: b.Start.Offset, Fault: errOversized}}
			b.End = cursorAfter(b.base, b.data)
		case !b.Last:
			size *= 2
			continue
		case !sealed && isWholeObject(ahead) && f.seal(b.base+int64(len(b.data))) == nil:
			sealed = true
			continue
		default:
			b.End = b.Start
			_, b.Unfinished = newLine(b.End.Offset, ahead)
		}
		return b, nil
	}
}

// fill takes the batch's lines from data[from:to].
func (b *Batch) fill(lines []Line, from, to int) {
	for line := range Split(b.base+int64(from), b.data[from:to]) {
		if len(lines) == batchLines {
			to, b.Last = int(line.Offset-b.base), false
			break
		}
		lines = append(lines, line)
	}
	b.Lines, b.End = lines, cursorAfter(b.base, b.data[:to])
}

// readAt returns size bytes, or fewer at the end of the file. It avoids ReadAt,
// which follows a short read with another: the file may have been rewritten in
// between, and the two would splice half an old line to half a new one.
func (f *File) readAt(offset int64, size int) ([]byte, error) {
	if f.file == nil {
		return nil, nil
	}
	f.buf = slices.Grow(f.buf[:0], size)[:size]
	n := 0
	_, err := f.file.Seek(offset, io.SeekStart)
	if err == nil {
		n, err = f.file.Read(f.buf)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EINVAL) { // for an offset that no file can reach
		err = nil
	}
	return f.buf[:n], err
}
