package cli

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"time"
)

// pipePatience is how long a pipe's reader may stand still. After that the mail
// counts as read: the reader may be a pager, or be waiting for us to exit.
const pipePatience = 2 * time.Second

// A checkedPipe finds out whether a pipe's reader wanted all that was written.
// A write alone does not tell: "head" takes a whole buffer and shows two lines.
// So the last line is held back until the rest has been taken, and only a reader
// that comes back for it has had everything.
type checkedPipe struct {
	file     *os.File
	lastLine []byte
}

// checkPipe returns nil if file is no pipe.
func checkPipe(file *os.File) *checkedPipe {
	if info, err := file.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return nil
	}
	return &checkedPipe{file: file}
}

func (p *checkedPipe) Write(data []byte) (int, error) {
	p.lastLine = append(p.lastLine, data...)
	cut := bytes.LastIndexByte(p.lastLine[:max(0, len(p.lastLine)-1)], '\n') + 1
	if cut > 0 {
		if _, err := p.file.Write(p.lastLine[:cut]); err != nil {
			return 0, err
		}
	}
	p.lastLine = slices.Delete(p.lastLine, 0, cut)
	return len(data), nil
}

// finish writes the last line, and fails if it was not taken.
func (p *checkedPipe) finish() error {
	if len(p.lastLine) == 0 {
		return nil
	}
	taken, err := awaitEmpty(p.file, pipePatience)
	if err != nil {
		return err
	}
	if _, err = p.file.Write(p.lastLine); err == nil && taken {
		_, err = awaitEmpty(p.file, pipePatience)
	}
	return err
}
