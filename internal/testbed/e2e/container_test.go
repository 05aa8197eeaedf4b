//go:build e2e && linux

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

const image = "localhost/sidedoor:test"

// An engine is podman with storage of its own. It pulls nothing.
type engine struct {
	*testing.T
	podman []string
}

func (e engine) do(args ...string) string {
	e.Helper()
	return run(e.T, lanetest.Root(), slices.Concat(e.podman, args)...)
}

// newEngine stands the local Go toolchain in for the builder's base image.
func newEngine(t *testing.T) engine {
	t.Helper()
	dir, err := os.MkdirTemp("", "engine")
	require.NoError(t, err)
	// Default limits above this process's own cannot be set, and the printed arguments name none.
	conf := filepath.Join(dir, "containers.conf")
	require.NoError(t, os.WriteFile(conf, []byte("[containers]\ndefault_ulimits = [\"nofile=1024:1024\", \"nproc=1024:1024\"]\n"), 0o600))
	e := engine{t, []string{
		"env", "CONTAINERS_CONF=" + conf, "podman", "--runtime", "runc", "--cgroup-manager", "cgroupfs", "--events-backend", "none",
		"--root", filepath.Join(dir, "root"), "--runroot", filepath.Join(dir, "run"),
	}}
	t.Cleanup(func() {
		e.do("rm", "--all", "--force", "--time", "0")
		_ = syscall.Unmount(filepath.Join(dir, "root", "overlay"), syscall.MNT_DETACH)
		assert.NoError(t, os.RemoveAll(dir))
	})

	goroot, base := run(t, "", "go", "env", "GOROOT"), filepath.Join(dir, "base.tar")
	run(t, dir, "mkdir", "-m", "1777", "tmp")
	run(t, dir, "tar", "-cf", base, "tmp", "-C", "/", strings.TrimPrefix(goroot, "/"))
	e.do("import", "--change", "ENV PATH="+goroot+"/bin", "--change", "ENV HOME=/tmp", "--change", "ENV GOPROXY=file:///modules", base, "localhost/go")
	return e
}

func (e engine) build(tag string, flags ...string) {
	modules := filepath.Join(run(e.T, "", "go", "env", "GOMODCACHE"), "cache", "download")
	e.do(slices.Concat([]string{
		"build", "--pull=never", "--network", "none", "-v", modules + ":/modules:ro",
		"--build-arg", "GO_IMAGE=localhost/go", "--build-arg", "VERSION=9.9.9", "-t", tag,
	}, flags, []string{"."})...)
}

// docker returns the command for an entry's arguments, with podman as docker.
func (e engine) docker(args ...string) *exec.Cmd {
	return exec.Command(e.podman[0], slices.Concat(e.podman[1:], args)...)
}

// printed returns the command that "sidedoor config" prints.
func (e engine) printed(w lanetest.World, flags ...string) *exec.Cmd {
	var file struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	require.NoError(e, lanetest.Decode(w.OK(append([]string{"config", "claude", "--container", image}, flags...)...), &file))
	require.Equal(e, "docker", file.MCPServers["claude-channel"].Command)
	return e.docker(file.MCPServers["claude-channel"].Args...)
}

func TestTheImage(t *testing.T) {
	e := newEngine(t)
	e.build(image)
	step := func(name string, test func(*testing.T, engine)) {
		t.Run(name, func(t *testing.T) { test(t, engine{t, e.podman}) })
	}
	// A user who is not root, with a folder whose path needs care.
	folder := func(t *testing.T) lanetest.World {
		top, err := os.MkdirTemp("", "lanes")
		require.NoError(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(top) })
		require.NoError(t, os.Chown(top, 7001, 7001))
		return as(lanetest.World{T: t, Dir: filepath.Join(top, `my "R&D", lanes`)}, 7001)
	}

	step("is small, labelled and not root's", func(t *testing.T, e engine) {
		facts := strings.Fields(e.do("inspect", "--format", `{{.Size}} {{.User}} {{index .Labels "org.opencontainers.image.version"}}`, image))
		size, err := strconv.Atoi(facts[0])
		require.NoError(t, err)
		assert.Less(t, size, 15_000_000)
		assert.Equal(t, []string{"65532:65532", "9.9.9"}, facts[1:])
		assert.Equal(t, "sidedoor 9.9.9", e.do("run", "--rm", "--network", "none", image, "version"))
	})

	step("talks with a host lane, and is gone afterwards", func(t *testing.T, e engine) {
		w := folder(t)
		for _, end := range []func(*lanetest.Server){
			func(s *lanetest.Server) { _ = s.Stdin.Close(); s.Exits() },
			func(s *lanetest.Server) { s.Stop(syscall.SIGTERM) },
		} {
			dev := w.Connect(e.printed(w, "--lane", "dev", "--allow", "arch"))
			arch := w.Live("arch")
			assert.Equal(t, "live", arch.Send("dev", "in").State)
			dev.Hears("in")
			receipt := dev.Send("arch", "out")
			assert.Equal(t, []string{"live", w.Inbox("arch")}, []string{receipt.State, receipt.Inbox})
			arch.Hears("out")
			arch.Stop(syscall.SIGTERM)

			end(dev)
			w.Until("the container is gone", func() bool { return e.do("ps", "--all", "--quiet") == "" })
			assert.Equal(t, "offline", w.Status("dev").State)
		}
	})

	step("relays for an orchestrator", func(t *testing.T, e engine) {
		w := folder(t)
		omega := w.Connect(e.printed(w, "--lane", "omega", "--send-only"))
		dev := w.Live("dev")
		omega.Send("dev", "begin")
		assert.Equal(t, "omega", dev.Bell().Meta["from_lane"])
		_, err := omega.Call("check_inbox", nil)
		require.ErrorContains(t, err, "only sends")
	})

	step("stops rather than lose mail", func(t *testing.T, e engine) {
		w, public := folder(t), t.TempDir()
		w.OK("send", "--lane", "arch", "dev", "there")
		require.NoError(t, os.Chmod(public, 0o777|os.ModeSticky))
		for _, c := range []struct {
			flags []string
			fix   string
		}{
			{nil, "add -v FOLDER:FOLDER"},
			{[]string{"--user", "0"}, "add -v FOLDER:FOLDER"},
			{[]string{"--user", "7001", "--tmpfs", "/tmp"}, "add -v FOLDER:FOLDER"},
			{[]string{"--user", "7001", "--read-only"}, "add -v FOLDER:FOLDER"},
			{[]string{"--user", "7001", "-v", "/tmp"}, "add -v FOLDER:FOLDER"},
			{[]string{"-v", w.Dir + ":/tmp"}, "add --user 7001:7001"},
			{[]string{"--user", "0", "-v", w.Dir + ":/tmp"}, "add --user 7001:7001"},
			{[]string{"-v", public + ":/tmp"}, `add --user "$(id -u):$(id -g)"`},
		} {
			said, err := e.docker(slices.Concat([]string{"run", "-i", "--rm", "--network", "none"}, c.flags, []string{image})...).CombinedOutput()
			require.Error(t, err, c.flags)
			assert.Contains(t, string(said), c.fix, c.flags)
		}
		e.do("run", "--rm", "--network", "none", "--user", "7001", "-v", public+":/tmp", image, "send", "--lane", "a", "dev", "in a shared /tmp")
		assert.Contains(t, w.Text(w.In(public).Inbox("dev")), "in a shared /tmp")
	})

	step("builds for arm64", func(t *testing.T, e engine) {
		// Debian's podman applies --platform to the builder too, so this gives only what that would set.
		e.build(image+"-arm64", "--build-arg", "TARGETARCH=arm64")
		binary, err := elf.Open(filepath.Join(e.do("image", "mount", image+"-arm64"), "sidedoor"))
		defer e.do("image", "unmount", image+"-arm64")
		require.NoError(t, err)
		defer binary.Close()
		assert.Equal(t, elf.EM_AARCH64, binary.Machine)
	})
}
