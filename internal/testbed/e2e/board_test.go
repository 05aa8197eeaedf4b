//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"testing"

	"sidedoor/internal/testbed/lanetest"
)

func TestAPersonUsesTheBoard(t *testing.T) {
	if isolated(t) {
		run(t, filepath.Dir(peer(t, "")), "node", "board.mjs", lanetest.Binary, program(t, "chromium"), filepath.Join(t.TempDir(), "lanes"))
	}
}
