package server

import "golang.org/x/sys/unix"

// pollHalfClosed reports a socket whose writer has shut down. Node gives its
// children sockets, not pipes.
const pollHalfClosed = unix.POLLRDHUP
