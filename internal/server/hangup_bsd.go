//go:build unix && !linux

package server

const pollHalfClosed = 0 // only Linux has the flag
