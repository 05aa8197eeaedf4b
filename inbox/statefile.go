package inbox

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"sidedoor/sanitize"
)

// A stateFile is a small JSON file that changes as a whole or not at all.
type stateFile struct {
	folder Folder
	path   string
}

const (
	// A disk writes one sector whole or not at all. State files are padded to a
	// multiple of it, so that most changes keep the size.
	sector = 512
	// A process that is killed writes one page whole or not at all.
	page         = 4096
	maxStateFile = 32 << 20
)

// A durability says whether a change must outlast a power cut.
type durability bool

const synced, unsynced durability = true, false

// ErrCorrupt means that a journal, card or session file makes no sense.
var ErrCorrupt = errors.New("corrupt")

func (b Box) stateFile(k kind) stateFile { return stateFile{b.Folder, b.path(k)} }

// load reports false if there is no such file.
func (s stateFile) load(into any) (found bool, err error) {
	file, info, err := s.folder.open(s.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	// A read can catch a write in place half done; two that agree have not.
	var data []byte
	for previous := []byte(nil); ; previous = data {
		data = make([]byte, min(info.Size(), maxStateFile))
		if _, err := file.ReadAt(data, 0); err != nil && !errors.Is(err, io.EOF) {
			return true, err
		}
		if bytes.Equal(data, previous) {
			break
		}
	}
	if json.Unmarshal(trim(data), into) != nil {
		return true, s.corrupt()
	}
	return true, nil
}

func (s stateFile) corrupt() error { return fmt.Errorf("%s is %w", s.path, ErrCorrupt) }

// save overwrites the file in place when that cannot tear and takes no new
// space: it is far cheaper than a rename, and works on a full disk.
func (s stateFile) save(value any, d durability) error {
	data, err := json.Marshal(value, sanitize.Lenient)
	if err != nil {
		return err
	}
	data = append(data, bytes.Repeat([]byte{' '}, sector-1-len(data)%sector)...)
	data = append(data, '\n')

	file, info, err := s.folder.open(s.path, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return explain(s.replace(data))
	} else if err != nil {
		return err
	}
	if info.Size() != int64(len(data)) || len(data) > page || len(data) > sector && d == synced {
		_ = file.Close()
		return explain(s.replace(data))
	}
	return explain(writeAndClose(file, data, d))
}

func (s stateFile) replace(data []byte) error {
	temp := s.path + "~" + NewID()
	file, err := s.folder.create(temp, os.O_WRONLY)
	if err != nil {
		return err
	}
	if err = writeAndClose(file, data, synced); err == nil {
		err = rename(temp, s.path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func writeAndClose(file *os.File, data []byte, d durability) error {
	_, err := file.Write(data)
	if err == nil && d == synced {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// remove removes a file that need not be there.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return explain(err)
	}
	return nil
}
