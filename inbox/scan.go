package inbox

import (
	"bytes"
	"slices"
)

// A Stop is where Scan ended.
type Stop struct {
	Cursor     Cursor
	Unfinished bool // a line without its newline waits there
}

// Scan shows visit each line after from. It stops at the end of the file, or
// just before the first line for which visit returns false.
func (f *File) Scan(from Cursor, visit func(Line) bool) (Stop, error) {
	for {
		batch, err := f.Read(from)
		if err != nil {
			return Stop{}, err
		}
		for _, line := range batch.Lines {
			if !visit(line) {
				return Stop{Cursor: batch.Before(line)}, nil
			}
		}
		from = batch.End
		if from == batch.Start {
			return Stop{from, batch.Unfinished}, nil
		}
	}
}

// Fit returns c as it applies to this file, and false if it was another file's.
// A bare cursor moves back to the start of its line.
func (f *File) Fit(c Cursor) (_ Cursor, fits bool, err error) {
	base, data, err := f.before(c)
	switch {
	case err != nil || base+int64(len(data)) < c.Offset:
		return Cursor{}, false, err
	case c.Bare():
		c, err = f.lineAt(c.Offset)
		return c, err == nil, err
	case cursorAfter(base, data) != c:
		return Cursor{}, false, nil
	}
	return c, true, nil
}

// Proves reports whether c fits, and by more than looks: what stands before it
// holds stamps that no second message can have. Every file proves its start.
func (f *File) Proves(c Cursor) bool {
	base, data, err := f.before(c)
	return c.Offset == 0 || err == nil && cursorAfter(base, data) == c && hasStamps(data)
}

// before returns the bytes that a cursor's hash covers, and where they stand.
// It has a buffer of its own, so that it spoils no batch.
func (f *File) before(c Cursor) (base int64, data []byte, err error) {
	if c.Offset == 0 {
		return 0, nil, nil
	}
	base = max(0, c.Offset-window)
	data, err = (&File{file: f.file}).readAt(base, int(c.Offset-base))
	return base, data, err
}

// Again reads a line anew, by its offset and size. If the file has been
// rewritten since, the text is whatever stands there now.
func (f *File) Again(offset int64, size int) (Line, error) {
	data, err := f.readAt(offset, size)
	return Line{Offset: offset, Size: size, Text: trim(data)}, err
}

// After returns the cursor at the end of a line.
func (f *File) After(line Line) (Cursor, error) {
	base, data, err := f.before(Cursor{Offset: line.Offset + int64(line.Size)})
	return cursorAfter(base, data), err
}

// End returns the cursor after the last line.
func (f *File) End() (Cursor, error) {
	from, err := f.lineAt(f.Size())
	if err != nil {
		return Cursor{}, err
	}
	stop, err := f.Scan(from, func(Line) bool { return true })
	return stop.Cursor, err
}

// Backward shows visit each line, the last one first, until it returns false. It
// holds only a few at a time, and returns the cursor after the last.
func (f *File) Backward(visit func(Line) bool) (last Cursor, err error) {
	var texts []byte
	var lines []Line
	last, err = f.End()
	for end, span := last, int64(chunk/4); end.Offset > 0; span = min(2*span, 16*chunk) {
		from, err := f.lineAt(max(0, end.Offset-span))
		if err != nil {
			return last, err
		}
		texts, lines = texts[:0], lines[:0]
		_, err = f.Scan(from, func(line Line) bool {
			if line.Offset < end.Offset {
				if start := len(texts); line.Fault == nil {
					texts = append(texts, line.Text...)
					line.Text = texts[start:]
				}
				lines = append(lines, line)
			}
			return line.Offset < end.Offset
		})
		if err != nil {
			return last, err
		}
		for _, line := range slices.Backward(lines) {
			if !visit(line) {
				return last, nil
			}
		}
		end = from
	}
	return last, err
}

// lineAt returns the cursor at the start of the line that offset lies in, or
// at the start of the file if offset lies beyond it.
func (f *File) lineAt(offset int64) (Cursor, error) {
	for size := int64(window); offset > 0; size = min(4*size, chunk) {
		base := max(0, offset-size)
		data, err := f.readAt(base, int(offset-base))
		if err != nil || int64(len(data)) < offset-base {
			return Cursor{}, err
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		if end == len(data) {
			return cursorAfter(base, data), nil
		}
		offset = base + int64(end)
	}
	return Cursor{}, nil
}
