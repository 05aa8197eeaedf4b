//go:build e2e && linux

// Package e2e tests Sidedoor against programs that we did not write, and
// against the limits of a real system. It needs root, and what .ci/run installs.
package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/lanetest"
)

func TestMain(m *testing.M) { os.Exit(lanetest.Main(m)) }

// peer returns the path of a file among the pinned npm packages.
func peer(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(lanetest.Root(), "internal", "e2e", "peers", "node_modules", path)
	_, err := os.Stat(path)
	require.NoError(t, err, "run: npm ci --ignore-scripts --prefix internal/e2e/peers")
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
	cmd := exec.Command(argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v\n%s%s", argv, out, &stderr)
	return strings.TrimSpace(string(out))
}

const envIsolated = "TEST_ISOLATED"

// isolated runs the calling test again in namespaces of its own, with an empty
// environment, a scratch home and no network but loopback. All that it starts
// or mounts ends with it. It reports true in there, and false out here.
func isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(envIsolated) != "" {
		run(t, "", "ip", "link", "set", "lo", "up")
		return true
	}
	t.Parallel()
	home, err := os.MkdirTemp("", "e2e") // short, for the sockets in it
	require.NoError(t, err)
	defer os.RemoveAll(home)
	require.NoError(t, os.Chmod(home, 0o755))
	bin := filepath.Join(home, "bin")
	require.NoError(t, os.Mkdir(bin, 0o755))
	require.NoError(t, os.Symlink(program(t, "node"), filepath.Join(bin, "node")))

	cmd := exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child",
		os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=8m", "-test.v")
	cmd.Env = []string{
		envIsolated + "=1", lanetest.EnvBinary + "=" + lanetest.Binary, "PATH=" + bin + ":/usr/sbin:/usr/bin:/bin",
		"HOME=" + home, "TMPDIR=" + home, "TMUX_TMPDIR=" + home, "XDG_RUNTIME_DIR=" + home, "CLAUDE_CODE_TMPDIR=" + home,
		"LANG=C.UTF-8", "SHELL=/bin/bash",
	}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}
