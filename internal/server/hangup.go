package server

import (
	"errors"
	"os"
	"time"
)

const parentCheckEvery = time.Second

var errOrphaned = errors.New("the host's process has ended")

// orphaned catches a host that died while some other process holds its pipes open.
func (s *server) orphaned() bool { return os.Getppid() != s.parent }

// watchHost stops the server for the reasons that the request loop cannot see,
// because it is idle or is blocked on a full stdout.
func (s *server) watchHost() {
	in, _ := s.In.(*os.File)
	out, _ := s.Out.(*os.File)
	hungUp := make(chan *os.File, 1)
	if in != nil && out != nil {
		go func() { hungUp <- awaitHangUp(in, out) }()
	}
	for !s.orphaned() {
		select {
		case <-s.parentCheck.C:
		case <-s.open.Done():
			s.stopIfStuck(out)
			return
		case file := <-hungUp:
			switch file {
			case in:
				s.stopIfStuck(out)
				return
			case out:
				s.stop(nil)
			}
		}
	}
	s.stop(errOrphaned)
}

// stopIfStuck lets the last requests be answered for as long as the host takes
// the answers.
func (s *server) stopIfStuck(out *os.File) {
	const step, patience = 10 * time.Millisecond, 50 * time.Millisecond
	write, since := uint64(0), time.Now()
	for ; s.running.Err() == nil; time.Sleep(step) {
		if now := s.out.Writing(); now == 0 || now != write {
			write, since = now, time.Now()
		} else if time.Since(since) >= patience && (out == nil || isFull(out)) {
			s.stop(errStuck)
		}
	}
}
