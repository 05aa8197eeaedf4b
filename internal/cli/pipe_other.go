//go:build !linux

package cli

import (
	"os"
	"time"
)

// awaitEmpty cannot see into a pipe here, so what was written counts as taken.
func awaitEmpty(*os.File, time.Duration) (taken bool, err error) { return false, nil }
