package inbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"sidedoor/sanitize"
)

// A record is a small JSON file that changes as a whole or not at all.
type record struct {
	folder Folder
	path   string
}

const (
	// Records are padded to a multiple of recordStep, so that most changes keep the size.
	recordStep = 64
	// A disk writes one sector whole or not at all.
	sector    = 512
	maxRecord = 1 << 20
)

// ErrCorrupt means that a cursor, card or session file makes no sense.
var ErrCorrupt = errors.New("corrupt")

func (b Box) record(k kind) record { return record{b.Folder, b.path(k)} }

// load reports false if there is no such file.
func (r record) load(into any) (found bool, err error) {
	file, info, err := r.folder.open(r.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	// A read can catch a write in place half done; two that agree have not.
	var data []byte
	for previous := []byte(nil); ; previous = data {
		data = make([]byte, min(info.Size(), maxRecord))
		if _, err := file.ReadAt(data, 0); err != nil && !errors.Is(err, io.EOF) {
			return true, err
		}
		if bytes.Equal(data, previous) {
			break
		}
	}
	if json.Unmarshal(trim(data), into) != nil {
		return true, r.corrupt()
	}
	return true, nil
}

func (r record) corrupt() error { return fmt.Errorf("%s is %w", r.path, ErrCorrupt) }

// save overwrites the record in place when that takes one sector and no new
// space: it is far cheaper than a rename, and works on a full disk.
func (r record) save(value any, sync bool) error {
	data, err := json.Marshal(value, sanitize.Lenient)
	if err != nil {
		return err
	}
	data = append(data, bytes.Repeat([]byte{' '}, recordStep-1-len(data)%recordStep)...)
	data = append(data, '\n')

	file, info, err := r.folder.open(r.path, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return explain(r.replace(data))
	} else if err != nil {
		return err
	}
	if info.Size() != int64(len(data)) || len(data) > sector {
		_ = file.Close()
		return explain(r.replace(data))
	}
	return explain(writeAndClose(file, data, sync))
}

func (r record) replace(data []byte) error {
	temp := r.path + "~" + NewID()
	file, err := r.folder.create(temp, os.O_WRONLY)
	if err != nil {
		return err
	}
	if err = writeAndClose(file, data, true); err == nil {
		err = os.Rename(temp, r.path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func writeAndClose(file *os.File, data []byte, sync bool) error {
	_, err := file.Write(data)
	if err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
