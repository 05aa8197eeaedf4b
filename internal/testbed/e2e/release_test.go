//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// clone returns a copy of what is committed, outside the checkout.
func clone(t *testing.T) (dir, commit string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "sidedoor")
	run(t, "", "git", "-c", "safe.directory=*", "clone", "-q", "file://"+lanetest.Root(), dir)
	return dir, run(t, dir, "git", "rev-parse", "HEAD")
}

// works runs the demo with an installed binary, and returns the version that it reports.
func works(w lanetest.World, binary string) string {
	assert.Contains(w, run(w.T, w.Dir, "env", "-i", binary, "demo"), "test's doorbell, from dev: Fixed")
	version := strings.TrimPrefix(run(w.T, w.Dir, binary, "version"), "sidedoor ")
	cmd := w.Command()
	cmd.Path = binary
	hello, err := w.Start(cmd).Initialize()
	require.NoError(w, err)
	assert.Contains(w, string(hello), `"version":"`+version+`"`)
	return version
}

func TestInstallingFromAClone(t *testing.T) {
	w := lanetest.World{T: t, Dir: t.TempDir()}
	dir, commit := clone(t)
	run(t, dir, "env", "GOFLAGS=-buildvcs=auto", "GOBIN="+w.Dir, "go", "install", ".")
	assert.Equal(t, commit[:12], works(w, filepath.Join(w.Dir, "sidedoor")))
}

func TestASnapshotRelease(t *testing.T) {
	w := lanetest.World{T: t, Dir: t.TempDir()}
	dir, _ := clone(t)
	run(t, dir, "git", "remote", "set-url", "origin", "https://example.com/owner/sidedoor.git") // a snapshot only parses it
	run(t, dir, "goreleaser", "check")
	run(t, dir, "goreleaser", "release", "--snapshot", "--clean")

	dist := filepath.Join(dir, "dist")
	verified := run(t, dist, "sha256sum", "-c", "checksums.txt")
	for _, archive := range []string{"linux_amd64.tar.gz", "linux_arm64.tar.gz", "darwin_amd64.tar.gz", "darwin_arm64.tar.gz", "windows_amd64.zip", "windows_arm64.zip"} {
		assert.Contains(t, verified, archive+": OK")
	}
	ours, _ := filepath.Glob(filepath.Join(dist, "*_linux_"+runtime.GOARCH+".tar.gz"))
	require.Len(t, ours, 1)
	run(t, w.Dir, "tar", "-xf", ours[0])
	assert.FileExists(t, filepath.Join(w.Dir, "LICENSE"))
	assert.Contains(t, ours[0], "sidedoor_"+works(w, filepath.Join(w.Dir, "sidedoor"))+"_linux")
}
