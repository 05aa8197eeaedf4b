//go:build !linux

package inbox

// CheckMount has nothing to check here: the image runs only on Linux.
func (Folder) CheckMount() error { return nil }
