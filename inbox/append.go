package inbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
)

// Append adds lines, which end in a newline, to the inbox in one write. It
// returns nil only once they are on disk, whole and on lines of their own.
// Given none, it only syncs.
func (b Box) Append(lines []byte) error { return b.append(lines, fresh) }

// AppendAgain is Append for lines that an earlier, interrupted append may have
// begun. If the inbox ends in a part of the first, that line is finished
// instead of being left behind as a fragment.
func (b Box) AppendAgain(lines []byte) error { return b.append(lines, again) }

// AppendUnsynced is Append for lines that a power cut may take.
func (b Box) AppendUnsynced(lines []byte) error { return b.append(lines, unsynced) }

type appendMode int

const (
	fresh appendMode = iota
	again
	unsynced
)

func (b Box) append(lines []byte, mode appendMode) error {
	for range 3 {
		if landed, err := b.appendOnce(lines, mode); landed || err != nil {
			return err
		}
	}
	return problem.New("stop it, then send again", "another program keeps rewriting %s", b.Path)
}

// appendOnce reports false if another program spoiled the write, by replacing
// the file or by leaving half a line just ahead of it.
func (b Box) appendOnce(lines []byte, mode appendMode) (landed bool, err error) {
	file, info, err := disk.Open(b.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return false, err
	}
	defer file.Close()

	// The lock keeps a prune, or a sender that dies in mid-write, from getting
	// between our checks and our write. It is not worth failing a send for, and
	// is gone before the sync so that senders share their wait for the disk.
	_ = disk.Wait(context.Background(), file, disk.Exclusive)
	now, err := os.Lstat(b.Path)
	if err != nil || !os.SameFile(info, now) {
		return false, nil // the next try makes the file, or meets the error
	}
	whole, err := b.writeOnNewLine(file, now.Size(), lines, mode)
	disk.Unlock(file)
	if err != nil || mode == unsynced {
		return whole, disk.Explain(err)
	}

	if err = file.Sync(); err == nil && info.Size() == 0 {
		err = disk.SyncFolder(string(b.Folder))
	}
	if err != nil {
		return false, fmt.Errorf("the disk did not confirm it, though it may yet be read: %w", disk.Explain(err))
	}
	return whole && (disk.IsAt(info, b.Path) || b.wasSetAside(info)), nil
}

// wasSetAside reports whether a file is one of the lane's old inboxes.
func (b Box) wasSetAside(info fs.FileInfo) bool {
	files, _ := os.ReadDir(string(b.Folder))
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		path := filepath.Join(string(b.Folder), file.Name())
		return strings.HasPrefix(path, b.Beside("old-")) && disk.IsAt(info, path)
	})
}

func (b Box) writeOnNewLine(file *os.File, start int64, lines []byte, mode appendMode) (whole bool, err error) {
	if len(lines) == 0 {
		return true, nil
	}
	data := lines
	if !holds(file, start, nil) {
		if mode == again {
			data = lines[begun(file, start, lines):]
		}
		if len(data) == len(lines) { // the fragment is not ours to finish
			data = append([]byte{'\n'}, lines...)
		}
	}
	if n, err := file.Write(data); err != nil {
		b.blankOut(file, data[:n][bytes.LastIndexByte(data[:n], '\n')+1:])
		return false, err
	}
	end, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return false, err
	}
	undisturbed := end == start+int64(len(data))
	return undisturbed || holds(file, end-int64(len(lines)), lines), nil
}

// blankOut turns the half line that a failed write has just left into a blank
// one, which takes no new space. Left alone, it would be read as a message, or
// be joined to the line of a writer who does not look before it appends.
func (b Box) blankOut(file *os.File, half []byte) {
	end, err := file.Seek(0, io.SeekCurrent)
	if err != nil || len(half) == 0 {
		return
	}
	inPlace, _, err := disk.Open(b.Path, os.O_RDWR) // file can only append
	if err != nil {
		return
	}
	defer inPlace.Close()
	if start := end - int64(len(half)); holds(inPlace, start, half) {
		_, _ = inPlace.WriteAt(append(bytes.Repeat([]byte{' '}, len(half)-1), '\n'), start)
	}
}

// holds reports whether a line starts at offset, and want stands there.
func holds(file *os.File, offset int64, want []byte) bool {
	if offset > 0 {
		offset, want = offset-1, append([]byte{'\n'}, want...)
	}
	got := make([]byte, len(want))
	_, err := file.ReadAt(got, offset)
	return err == nil && bytes.Equal(got, want)
}

// begun returns how much of the first of lines stands, unfinished, before end.
func begun(file *os.File, end int64, lines []byte) int {
	tail := make([]byte, min(end, int64(bytes.IndexByte(lines, '\n')+1)))
	if _, err := file.ReadAt(tail, end-int64(len(tail))); err != nil {
		return 0
	}
	tail = tail[bytes.LastIndexByte(tail, '\n')+1:]
	if !bytes.HasPrefix(lines, tail) {
		return 0
	}
	return len(tail)
}

// seal ends the last line of the file, provided that it still ends at size.
// Should a writer get in first, the cost is a blank line.
func (f *File) seal(size int64) error {
	file, info, err := disk.Open(f.box.Path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	if !os.SameFile(info, f.info) {
		return errors.New("the inbox was replaced")
	}
	if info.Size() == size {
		_, err = file.Write([]byte{'\n'})
	}
	return err
}
