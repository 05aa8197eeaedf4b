package webhook

import (
	"io"
	"os"
	"slices"
	"sync"

	"sidedoor/internal/store"
)

const (
	// maxInMemory is how much of a body is held in memory before it is trusted.
	maxInMemory = 64 << 10
	// maxSpooled is how much disk the bodies that are not yet trusted may take.
	maxSpooled = 1 << 30
)

// A spool holds bodies while they arrive: a signature is known to be good only
// at a body's end. No request waits for another, so slow strangers delay nobody.
type spool struct {
	box   store.Box
	limit int64

	mu       sync.Mutex
	arriving []*upload // oldest first
	total    int64
}

// An upload is one request's body.
type upload struct {
	spool *spool
	head  []byte
	rest  *os.File // nil if head is all of it
	size  int64    // of rest
}

// receive reads a body to its end. The error is os.ErrClosed if it was cut off to make room.
func (s *spool) receive(body io.Reader) (u *upload, err error) {
	u = &upload{spool: s}
	if u.head, err = io.ReadAll(io.LimitReader(body, maxInMemory)); err != nil || len(u.head) < maxInMemory {
		return u, err
	}
	if u.rest, err = s.box.Scratch(); err != nil {
		return u, err
	}
	s.mu.Lock()
	s.arriving = append(s.arriving, u)
	s.mu.Unlock()
	_, err = io.Copy(u, body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(u)
	return u, err
}

// forget stops counting an upload.
func (s *spool) forget(u *upload) {
	if i := slices.Index(s.arriving, u); i >= 0 {
		s.arriving, s.total = slices.Delete(s.arriving, i, i+1), s.total-u.size
	}
}

// Write makes room by cutting off the uploads that have taken longest. Refusing
// the newest instead would let those that stand still keep everyone else out.
func (u *upload) Write(data []byte) (int, error) {
	s := u.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := u.rest.Write(data)
	u.size, s.total = u.size+int64(n), s.total+int64(n)
	for s.total > s.limit {
		s.arriving[0].close()
		s.forget(s.arriving[0])
	}
	return n, err
}

// bytes returns the whole body.
func (u *upload) bytes() ([]byte, error) {
	if u.rest == nil {
		return u.head, nil
	}
	body := make([]byte, int64(len(u.head))+u.size)
	_, err := u.rest.ReadAt(body[copy(body, u.head):], 0)
	return body, err
}

func (u *upload) close() { _ = u.rest.Close() }
