package server

import "os"

// Windows cannot poll a pipe, so there a closed one is found by reading or writing it.

func awaitHangUp(_, _ *os.File) *os.File { return nil }

func isFull(*os.File) bool { return true }
