package inbox

import "bytes"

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
		if from = batch.End; from == batch.Start {
			return Stop{from, batch.Unfinished}, nil
		}
	}
}

// Fit returns c as it applies to this file: the start, if it was another's.
func (f *File) Fit(c Cursor) (Cursor, error) {
	batch, err := f.Read(c)
	return batch.Start, err
}

// End returns the cursor after the last line.
func (f *File) End() (Cursor, error) {
	from, err := f.lineAt(f.size())
	if err != nil {
		return Cursor{}, err
	}
	stop, err := f.Scan(from, func(Line) bool { return true })
	return stop.Cursor, err
}

// Rewind returns the cursor before the last n lines that count, or the start if
// there are fewer. It works back from the end, so its cost does not depend on
// what lies before them. It calls counts once a line, in no useful order.
func (f *File) Rewind(n int, counts func(Line) bool) (Cursor, error) {
	end, err := f.End()
	for span := int64(chunk); err == nil && n > 0 && end.Offset > 0; span = min(2*span, 64*chunk) {
		var from Cursor
		if from, err = f.lineAt(max(0, end.Offset-span)); err != nil {
			break
		}
		var offsets []int64
		_, err = f.Scan(from, func(line Line) bool {
			if line.Offset < end.Offset && counts(line) {
				offsets = append(offsets, line.Offset)
			}
			return line.Offset < end.Offset
		})
		if err == nil && len(offsets) >= n {
			return f.lineAt(offsets[len(offsets)-n])
		}
		n, end = n-len(offsets), from
	}
	return end, err
}

// lineAt returns the cursor at the start of the line that offset lies in, or
// at the start of the file if offset lies beyond it.
func (f *File) lineAt(offset int64) (Cursor, error) {
	for offset > 0 {
		base := max(0, offset-chunk)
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

func (f *File) size() int64 {
	if f.file == nil {
		return 0
	}
	return f.info.Size()
}
