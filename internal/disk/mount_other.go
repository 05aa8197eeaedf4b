//go:build !linux

package disk

// CheckMount has nothing to check here: the image runs only on Linux.
func CheckMount(string) error { return nil }
