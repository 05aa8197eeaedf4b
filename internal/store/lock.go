package store

import (
	"context"
	"errors"
	"os"
	"time"

	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
)

func (b Box) lock(ctx context.Context, ending string, mode disk.Mode) (*disk.Lock, error) {
	return disk.Acquire(ctx, b.path(ending), os.O_RDONLY|os.O_CREATE, mode)
}

// LockReading makes the caller the lane's only reader, for as long as it takes
// to show the mail. Once ctx is done it still tries, but no longer waits.
func (b Box) LockReading(ctx context.Context) (*disk.Lock, error) {
	lock, err := b.lock(ctx, readLock, disk.Exclusive)
	if errors.Is(err, disk.ErrBusy) {
		err = problem.New("let it end, then try again", "%w: another reader of lane %s has not finished (a pager, perhaps)", err, b.Lane)
	}
	return lock, err
}

// Claim makes the caller the lane's one live session. It returns a nil lock if
// there is one already.
func (b Box) Claim() (*disk.Lock, error) {
	if b.Live() {
		return nil, nil
	}
	return b.lockAlone(liveLock)
}

// lockAlone returns a nil lock if another process has it.
func (b Box) lockAlone(ending string) (*disk.Lock, error) {
	// Those who only ask hold the lock too, for an instant, so one try is not enough.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock, err := b.lock(ctx, ending, disk.Exclusive)
	if errors.Is(err, disk.ErrBusy) {
		return nil, nil
	}
	return lock, err
}

// Holds reports whether a claim still keeps others out, as it does not once its file has been removed.
func (b Box) Holds(claim *disk.Lock) bool { return disk.IsAt(claim.Info, b.path(liveLock)) }

// Live reports whether a running process has claimed the lane. It asks with a
// shared lock, so that two who ask together do not take each other for a session.
func (b Box) Live() bool { return disk.IsLocked(b.path(liveLock), disk.Shared) }

// Beat is for a live session, so that LastBeat can say how long ago it ended.
func (b Box) Beat() { touch(b.path(liveLock), 0) }

// LastBeat is long ago for a lane that has never been live.
func (b Box) LastBeat() time.Time { return time.Unix(0, stat(b.path(liveLock)).Modified) }

// AwaitMail says that a reader waits for the lane's mail, until the lock is released.
func (b Box) AwaitMail() (*disk.Lock, error) {
	return b.lock(context.Background(), waitLock, disk.Shared)
}

// AwaitsMail reports whether a process holds the lock from AwaitMail.
func (b Box) AwaitsMail() bool { return disk.IsLocked(b.path(waitLock), disk.Exclusive) }

// AwaitReply says that the lane does nothing but wait for an answer, until the lock is released.
func (b Box) AwaitReply() (*disk.Lock, error) {
	return b.lock(context.Background(), replyLock, disk.Shared)
}

// AwaitsReply reports whether a process holds the lock from AwaitReply.
func (b Box) AwaitsReply() bool { return disk.IsLocked(b.path(replyLock), disk.Exclusive) }
