//go:build !linux

package inbox

// HasWriter reports whether any process has an inbox that was set aside open for
// writing, and whether the system could tell. Only Linux can.
func (Box) HasWriter() (has, sure bool) { return false, false }
