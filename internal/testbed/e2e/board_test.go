//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"testing"

	"sidedoor/internal/testbed/lanetest"
)

func TestAPersonUsesTheBoardInChromium(t *testing.T) { useBoard(t, "chromium", "") }

// Firefox runs the tour, and what rests most on a browser: scrolling, and the worker that the tabs share.
func TestAPersonUsesTheBoardInFirefox(t *testing.T) {
	useBoard(t, "firefox-esr", "the tour|stays put|tabs stay live")
}

// useBoard runs those of the tests in peers/board whose names match a pattern.
func useBoard(t *testing.T, browser, pattern string) {
	t.Helper()
	if isolated(t) {
		run(t, filepath.Dir(peer(t, "")), "node", "board.mjs", lanetest.Binary, program(t, browser), pattern)
	}
}
