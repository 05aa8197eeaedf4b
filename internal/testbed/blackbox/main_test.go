//go:build unix

// Package blackbox tests the built binary as hosts and people use it. It needs only Go.
package blackbox

import (
	"flag"
	"log"
	"os"
	"testing"

	"sidedoor/internal/testbed/lanetest"
)

var update = flag.Bool("update", false, "rewrite the transcripts and scripts with today's output")

func TestMain(m *testing.M) {
	if config := os.Getenv(envNATS); config != "" {
		log.Fatal(serveNATS(config))
	}
	if dir := os.Getenv(envCodex); dir != "" {
		runFakeCodex(dir, os.Args[1:])
		return
	}
	_ = flag.Set("test.parallel", "8") // most of these tests wait on a poll
	os.Exit(lanetest.Main(m))
}
