//go:build !linux

package cli

// awaitEmpty cannot see into a pipe here, so what was written counts as taken.
func (*checkedPipe) awaitEmpty() (taken bool, err error) { return false, nil }
