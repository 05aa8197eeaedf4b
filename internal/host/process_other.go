//go:build !linux && !darwin

package host

func socketPeer(int) int { return 0 }

// ArgumentsOf returns nil, as this system does not tell a process's command line.
func ArgumentsOf(int) []string { return nil }
