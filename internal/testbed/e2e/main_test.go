//go:build e2e && linux

// Package e2e tests Sidedoor against programs that we did not write, and
// against the limits of a real system. It needs root, and what .ci/run installs.
package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
)

func TestMain(m *testing.M) { os.Exit(lanetest.Main(m)) }

// peer returns the path of a file among the pinned npm packages.
func peer(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(lanetest.Root(), "internal", "testbed", "e2e", "peers", "node_modules", path)
	_, err := os.Stat(path)
	require.NoError(t, err, "run: npm ci --ignore-scripts --prefix internal/testbed/e2e/peers")
	return path
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	require.NoError(t, err)
	return path
}

// run runs a program that must succeed, and returns its output.
func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	return hostlab.Run(t, dir, argv...)
}

// isolated runs the calling test again in namespaces of its own, with an empty
// environment, a scratch home and no network but loopback. All that it starts
// or mounts ends with it. It reports true in there, and false out here.
func isolated(t *testing.T) bool {
	t.Helper()
	if hostlab.Inside(t) {
		return true
	}
	t.Parallel()
	cmd := hostlab.Isolate(t, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=15m", "-test.v")
	cmd.Env = append(cmd.Env, lanetest.EnvBinary+"="+lanetest.Binary, "SIDEDOOR_TORTURE="+os.Getenv("SIDEDOOR_TORTURE"), envTap+"="+os.Getenv(envTap))
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}
