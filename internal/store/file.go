package store

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
	"sidedoor/sanitize"
)

const (
	// A disk writes one sector whole or not at all. State files are padded to a
	// multiple of it, so that most changes keep the size.
	sector = 512
	// A process that is killed writes one page whole or not at all.
	page    = 4096
	maxFile = 64 << 20
)

// A Durability says what a power cut may do to a file.
type Durability int

// The durabilities.
const (
	Durable  Durability = iota // nothing
	Lazy                       // undo its last changes
	Volatile                   // spoil it: it holds only while a session lives, or can be made again
)

var (
	// ErrCorrupt means that a state file makes no sense.
	ErrCorrupt = errors.New("corrupt")
	// ErrUnchanged is what an Update's function returns when there is nothing to save.
	ErrUnchanged = errors.New("unchanged")
)

// An emptyError is for a file that someone has emptied, or that the first Update has yet to fill.
type emptyError struct{ error }

func (emptyError) Is(target error) bool { return target == fs.ErrNotExist || target == ErrCorrupt }

// A File is a small JSON file that changes as a whole or not at all.
type File[T any] struct {
	path       string
	durability Durability
}

// Lazy returns the file for a keeper to whom a repeat does no harm.
func (f File[T]) Lazy() File[T] { return File[T]{f.path, Lazy} }

// Size is zero if there is no such file.
func (f File[T]) Size() int64 { return stat(f.path).Size }

// Load returns what the file holds. With an error, which may be fs.ErrNotExist or
// ErrCorrupt, that is the zero value.
func (f File[T]) Load() (value T, err error) {
	file, info, err := disk.Open(f.path, os.O_RDONLY)
	if err != nil {
		return value, err
	}
	defer file.Close()
	// A read can catch a write in place half done; two that agree have not.
	data, err := readAll(file, info.Size())
	for previous := []byte(nil); err == nil && !bytes.Equal(data, previous); {
		previous = data
		data, err = readAll(file, info.Size())
	}
	return f.decode(data, err)
}

func readAll(file *os.File, size int64) ([]byte, error) {
	data := make([]byte, min(size, maxFile))
	if _, err := file.ReadAt(data, 0); !errors.Is(err, io.EOF) {
		return data, err
	}
	return data, nil
}

func (f File[T]) decode(data []byte, err error) (none T, _ error) {
	var value T
	switch {
	case err != nil:
		return none, err
	case len(data) == 0:
		return none, emptyError{fmt.Errorf("%s is %w", f.path, ErrCorrupt)}
	case json.Unmarshal(bytes.TrimPrefix(bytes.TrimRight(data, " \n"), []byte("\ufeff")), &value) != nil:
		return none, fmt.Errorf("%s is %w", f.path, ErrCorrupt)
	}
	return value, nil
}

// Update locks the file, lets change edit what it holds, and saves that unless change
// fails. Change also gets the error of loading it. If a volatile file cannot be
// written, change still runs, so that a full disk silences no lane.
func (f File[T]) Update(change func(value *T, loadErr error) error) error {
	lock, err := disk.Acquire(context.Background(), f.path, os.O_RDWR|os.O_CREATE, disk.Exclusive)
	if errors.Is(err, disk.ErrBusy) {
		err = problem.New("let it end, then try again", "%w: another process is stuck while it writes %s", err, f.path)
	}
	if err != nil && f.durability != Volatile {
		return err
	}
	var value T
	var loadErr error
	if err == nil {
		defer lock.Release()
		value, loadErr = f.decode(readAll(lock.File, lock.Info.Size()))
	} else {
		value, loadErr = f.Load()
	}
	switch changeErr := change(&value, loadErr); {
	case errors.Is(changeErr, ErrUnchanged):
		return nil
	case changeErr != nil:
		return changeErr
	case err != nil:
		return err
	}
	return f.write(lock.File, lock.Info.Size(), value)
}

// Save is for a file that one process alone writes.
func (f File[T]) Save(value T) error {
	file, info, err := disk.Open(f.path, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return f.write(nil, 0, value)
	} else if err != nil {
		return err
	}
	defer file.Close()
	return f.write(file, info.Size(), value)
}

// write overwrites the file in place when that cannot tear and takes no new
// space: it is far cheaper than a rename, and works on a full disk.
func (f File[T]) write(file *os.File, size int64, value T) error {
	data, err := json.Marshal(value, sanitize.Lenient)
	if err != nil {
		return err
	}
	whole := int64(page)
	if f.durability == Durable {
		whole = sector
	}
	padded := int64(len(data)/sector+1) * sector
	inPlace := padded <= size && size <= whole
	if inPlace {
		padded = size
	}
	data = append(append(data, bytes.Repeat([]byte{' '}, int(padded)-1-len(data))...), '\n')
	if !inPlace {
		return disk.Replace(f.path, data, f.durability != Volatile)
	}
	if _, err = file.WriteAt(data, 0); err == nil && f.durability == Durable {
		err = file.Sync()
	}
	return disk.Explain(err)
}

// Asks is the file that lists the open asks to a lane. What it holds is for package asks.
func Asks[T any](b Box) File[T] { return File[T]{b.path(asksFile), Volatile} }

// Session is the file in which a lane's hooks and servers meet. It begins with a Presence.
func Session[T any](b Box) File[T] { return File[T]{b.path(sessionFile), Volatile} }

// Arrivals is the file in which a bridge keeps what has come for a lane. It begins with an Intake.
func Arrivals[T any](b Box) File[T] { return File[T]{b.path(arrivalsFile), Lazy} }
