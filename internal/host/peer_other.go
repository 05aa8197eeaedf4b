//go:build !linux && !darwin

package host

func socketPeer(int) int { return 0 }
