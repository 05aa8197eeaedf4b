package cli

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
)

// A checkedPipe finds out whether a pipe's reader wanted all that was written.
// A write alone does not tell: "head" takes a whole buffer and shows two lines.
// So the last line is held back until the rest has been taken, and only a reader
// that comes back for it has had everything.
type checkedPipe struct {
	file     *os.File
	lastLine []byte
	written  int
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
		if err := p.pass(p.lastLine[:cut]); err != nil {
			return 0, err
		}
	}
	p.lastLine = slices.Delete(p.lastLine, 0, cut)
	return len(data), nil
}

func (p *checkedPipe) pass(data []byte) error {
	n, err := p.file.Write(data)
	p.written += n
	return err
}

// finish writes the last line, and fails if it was not taken.
func (p *checkedPipe) finish() error {
	if len(p.lastLine) == 0 {
		return nil
	}
	taken, err := p.awaitEmpty()
	if err != nil {
		return err
	}
	if err = p.pass(p.lastLine); err == nil && taken {
		_, err = p.awaitEmpty()
	}
	return err
}
