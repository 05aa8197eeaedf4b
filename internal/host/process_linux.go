package host

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func socketPeer(fd int) int {
	if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		return int(peer.Pid)
	}
	return 0
}

// ArgumentsOf returns a process's command line, or nil if the system does not tell.
func ArgumentsOf(pid int) []string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
