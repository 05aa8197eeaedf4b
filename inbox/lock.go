package inbox

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// lockPatience is the longest that a stuck process can delay another.
const lockPatience = time.Second

// ErrBusy means that another process held a lock for all of a second.
var ErrBusy = errors.New("busy")

// A Lock is held in the kernel, so it ends with its process, however that ends
// and in whatever pid namespace it ran.
type Lock struct{ file *flock.Flock }

func newLock(path string) *Lock {
	return &Lock{flock.New(path, flock.SetFlag(os.O_RDONLY|safeFlags))}
}

// Release gives the lock up.
func (l *Lock) Release() { _ = l.file.Unlock() }

// Intact reports whether the lock still excludes others, as it does not once
// its file has been removed.
func (l *Lock) Intact() bool {
	info, err := l.file.Stat()
	return err == nil && isAt(info, l.file.Path())
}

func acquire(ctx context.Context, path string) (*Lock, error) {
	lock := newLock(path)
	if err := patiently(ctx, lock.file.TryLock); err != nil {
		return nil, err
	}
	return lock, nil
}

// patiently tries for a lock until lockPatience or ctx ends, and at least once.
func patiently(ctx context.Context, try func() (held bool, err error)) error {
	start := time.Now()
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		if held, err := try(); held || err != nil {
			return explain(err)
		}
		if ctx.Err() != nil || time.Since(start) >= lockPatience {
			return ErrBusy
		}
		time.Sleep(pause)
	}
}

// LockReading makes the caller the lane's only reader, for as long as it takes
// to show the mail. Once ctx is done it still tries, but no longer waits.
func (b Box) LockReading(ctx context.Context) (*Lock, error) {
	return b.lock(ctx, kindReadLock, "another reader of lane %s has not finished (a pager, perhaps)")
}

// LockRecord makes the caller the only one to change the read journal. Nobody
// holds it while waiting for a host or a person.
func (b Box) LockRecord() (*Lock, error) {
	return b.lock(context.Background(), kindRecordLock, "another process is stuck while it writes the record of lane %s")
}

func (b Box) lock(ctx context.Context, k kind, whyBusy string) (*Lock, error) {
	path := b.path(k)
	if err := b.Folder.ensure(path); err != nil {
		return nil, err
	}
	lock, err := acquire(ctx, path)
	if errors.Is(err, ErrBusy) {
		err = Problemf("let it end, then try again", "%w: "+whyBusy, err, b.Lane)
	}
	return lock, err
}

// Claim makes the caller the lane's one live session. It returns a nil lock if
// there is one already.
func (b Box) Claim() (*Lock, error) {
	path := b.path(kindLiveLock)
	if err := b.Folder.ensure(path); err != nil {
		return nil, err
	}
	if b.Live() {
		return nil, nil
	}
	// Those who ask Live hold the lock too, for an instant, so one try is not enough.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock, err := acquire(ctx, path)
	if errors.Is(err, ErrBusy) {
		return nil, nil
	}
	return lock, err
}

// Live reports whether a running process has claimed the lane.
func (b Box) Live() bool { return !isFree(b.path(kindLiveLock), (*flock.Flock).TryRLock) }

// JoinWaiters says that a reader waits for the lane's mail, until the lock is released.
func (b Box) JoinWaiters() (*Lock, error) { return b.join(kindWaitLock) }

// AwaitReply says that the lane does nothing but wait for an answer, until the lock is released.
func (b Box) AwaitReply() (*Lock, error) { return b.join(kindReplyLock) }

// AwaitsReply reports whether a process holds the lock from AwaitReply.
func (b Box) AwaitsReply() bool { return !isFree(b.path(kindReplyLock), (*flock.Flock).TryLock) }

// Beat is for a live session, so that LastBeat can say how long ago it ended.
func (b Box) Beat() { touch(b.path(kindLiveLock), 0) }

// LastBeat returns the zero time for a lane that has never been live.
func (b Box) LastBeat() time.Time {
	if info, err := os.Lstat(b.path(kindLiveLock)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func (b Box) join(k kind) (*Lock, error) {
	path := b.path(k)
	if err := b.Folder.ensure(path); err != nil {
		return nil, err
	}
	lock := newLock(path)
	return lock, patiently(context.Background(), lock.file.TryRLock)
}

// Awaited reports whether a reader has joined the waiters.
func (b Box) Awaited() bool { return !isFree(b.path(kindWaitLock), (*flock.Flock).TryLock) }

// isFree takes a lock and gives it up at once. Live does that with a shared
// lock, so that two who ask together do not take each other for a session.
func isFree(path string, try func(*flock.Flock) (bool, error)) bool {
	lock := newLock(path)
	free, err := try(lock.file)
	lock.Release()
	return free || err != nil
}
