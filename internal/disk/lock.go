package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// patience is the longest that a stuck process can delay another.
const patience = time.Second

// ErrBusy means that another process held a lock for all of a second.
var ErrBusy = errors.New("busy")

// A Mode says whom a lock keeps out.
type Mode bool

// A shared lock keeps out only an exclusive one.
const (
	Exclusive Mode = false
	Shared    Mode = true
)

// A Lock is an open file that is locked. The kernel holds the lock, so it ends with
// its process, however that ends and in whatever pid namespace it ran.
type Lock struct {
	*os.File
	Info fs.FileInfo // as it was once locked
}

// Acquire opens and locks whichever file has a name, even if that is being replaced.
// Once ctx is done it still tries, but no longer waits.
func Acquire(ctx context.Context, path string, flag int, mode Mode) (*Lock, error) {
	for {
		file, opened, err := Open(path, flag)
		if err != nil {
			return nil, err
		}
		if err := Wait(ctx, file, mode); err != nil {
			_ = file.Close()
			return nil, err
		}
		if now, err := os.Lstat(path); err == nil && os.SameFile(opened, now) {
			return &Lock{file, now}, nil
		}
		_ = file.Close()
	}
}

// Release gives the lock up. Closing alone would not, while a child that is being started has the file too.
func (l *Lock) Release() {
	Unlock(l.File)
	_ = l.Close()
}

// Wait locks an open file.
func Wait(ctx context.Context, file *os.File, mode Mode) error {
	start := time.Now()
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		if held, err := tryLock(file, mode); held || err != nil {
			return Explain(err)
		}
		if ctx.Err() != nil || time.Since(start) >= patience {
			return ErrBusy
		}
		time.Sleep(pause)
	}
}

// IsLocked reports whether a lock of some mode would have to wait.
func IsLocked(path string, against Mode) bool {
	file, err := openNoFollow(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	free, err := tryLock(file, against)
	return !free && err == nil
}
