//go:build linux

// Bench times Sidedoor through the interfaces that people use, and prints
// Markdown tables. It drives any lane server over stdio, so that the original
// runs beside ours in alternating rounds. Run it from the top of the tree.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	original = flag.String("original", "node internal/testbed/e2e/peers/node_modules/@chinchillaenterprises/mcp-claude-channel/dist/index.js", "the `command` of the server to compare with")
	ours     = flag.String("ours", "", "the sidedoor `binary` (default: build this tree as a release is built)")
	rounds   = flag.Int("rounds", 5, "rounds of each comparison")
	only     = flag.String("only", "", "compare only the figures whose name holds these `words`")
	modules  = flag.String("modules", "internal/testbed/e2e/peers/node_modules", "the `folder` of the hosts' npm packages")
	disk     = flag.String("disk", os.TempDir(), "a `folder` on a disk")
	tmpfs    = flag.String("tmpfs", "/dev/shm", "a `folder` in memory")
)

var parts = []struct {
	name string
	run  func()
}{{"hosts", hosts}, {"compare", compare}, {"commands", commands}, {"growth", growth}, {"asks", asks}, {"seeing", seeing}, {"lanes", lanes}, {"up", up}, {"network", network}}

func main() {
	flag.Parse()
	defer cleanUp()
	if *ours == "" {
		*ours = filepath.Join(scratch(*disk), "sidedoor")
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", *ours, ".")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		check(build.Run())
	}
	for _, part := range parts {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			part.run()
			fmt.Println()
		}
	}
}

var folders []string

// scratch returns a new folder that cleanUp removes.
func scratch(parent string) string {
	dir := must(os.MkdirTemp(parent, "sidedoor-bench-"))
	folders = append(folders, dir)
	return dir
}

func cleanUp() {
	for _, dir := range folders {
		_ = os.RemoveAll(dir)
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// ms returns the milliseconds that f takes.
func ms(f func()) float64 {
	start := time.Now()
	f()
	return float64(time.Since(start)) / float64(time.Millisecond)
}

// sample takes n measurements.
func sample(n int, measure func() float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = measure()
	}
	return values
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func heading(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// figure gives three digits.
func figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}
