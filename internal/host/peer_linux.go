package host

import "golang.org/x/sys/unix"

func socketPeer(fd int) int {
	if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		return int(peer.Pid)
	}
	return 0
}
