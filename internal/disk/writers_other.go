//go:build !linux

package disk

// HasWriter reports whether any process has a file open for writing,
// and whether the system could tell. Only Linux can.
func HasWriter(string) (has, sure bool) { return false, false }
