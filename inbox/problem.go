package inbox

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// A Problem is an error that knows what the user can do about it.
type Problem struct {
	Cause error
	Fix   string
}

// Problemf returns a Problem whose cause is formatted as fmt.Errorf does it.
func Problemf(fix, format string, args ...any) error {
	return &Problem{fmt.Errorf(format, args...), fix}
}

func (p *Problem) Error() string { return p.Cause.Error() + "; " + p.Fix }
func (p *Problem) Unwrap() error { return p.Cause }

// explain adds the fix to the system errors that people meet.
func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return &Problem{err, "free some space there, then try again"}
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return &Problem{err, "in an agent's sandbox, use the MCP tools, or `sidedoor read` with --peek or --last, which write nothing; " +
			"elsewhere give this user write access there, or point LANE_INBOX_DIR at a writable folder"}
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		return &Problem{err, "point LANE_INBOX_DIR at a writable folder"}
	}
	return err
}
