package host

import "golang.org/x/sys/unix"

func socketPeer(fd int) int {
	pid, _ := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid
}

// ArgumentsOf returns a process's command line, or nil if the system does not tell.
func ArgumentsOf(pid int) []string {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return parseProcArgs(data)
}
