//go:build e2e && linux

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
)

const (
	npmScope    = "@acme"
	npmLauncher = npmScope + "/sidedoor"
)

var npmArch = strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// tarballFolder is named after the binary, so that a test finds it again in its namespaces.
func tarballFolder() string { return lanetest.Binary + "-tarballs" }

var packOnce = sync.OnceValues(func() ([]byte, error) {
	if err := os.RemoveAll(tarballFolder()); err != nil {
		return nil, err
	}
	return exec.Command("env", "NPM_SCOPE="+npmScope, filepath.Join(lanetest.Root(), ".ci", "pack"), tarballFolder()).CombinedOutput()
})

// withTarballs runs a test in a lab that has npm and npx, and gives it what .ci/pack wrote.
func withTarballs(t *testing.T, test func(l *lab, tarballs []string)) {
	if !hostlab.Inside(t) {
		out, err := packOnce()
		require.NoError(t, err, "%s", out)
	}
	inLab(t, func(l *lab) {
		node, err := filepath.EvalSymlinks(program(t, "node"))
		require.NoError(l, err)
		for _, name := range []string{"npm", "npx"} {
			require.NoError(l, os.Symlink(filepath.Join(filepath.Dir(node), name), filepath.Join(l.hosts.Home, "bin", name)))
		}
		l.Write(filepath.Join(l.hosts.Home, ".npmrc"), "audit=false\nupdate-notifier=false\n")
		tarballs, _ := filepath.Glob(filepath.Join(tarballFolder(), "*.tgz"))
		require.Len(l, tarballs, 2)
		test(l, tarballs)
	})
}

// An npmInstall is what "npm install -g" leaves.
type npmInstall struct{ launcher, binary string }

func installTarballs(l *lab, tarballs []string) npmInstall {
	prefix := filepath.Join(l.hosts.Home, "my npm")
	run(l.T, l.hosts.Home, append([]string{"npm", "install", "-g", "--offline", "--ignore-scripts", "--prefix", prefix}, tarballs...)...)
	return npmInstall{
		launcher: filepath.Join(prefix, "bin", "sidedoor"),
		binary:   filepath.Join(prefix, "lib", "node_modules", npmLauncher+"-linux-"+npmArch, "bin", "sidedoor"),
	}
}

// on returns the world with the launcher in place of the binary, and with Node told that it runs on platform.
func (i npmInstall) on(w lanetest.World, platform string) lanetest.World {
	pretend := fmt.Sprintf(`--import=data:text/javascript,Object.defineProperty(process,"platform",{value:%q})`, platform)
	return w.Under("/bin/sh", "-c", `exec '`+program(w.T, "node")+`' '`+pretend+`' '`+i.launcher+`' "$@"`)
}

// addWindows gives the install a package for Windows, which holds this system's binary.
func (i npmInstall) addWindows(l *lab) {
	linux := filepath.Dir(filepath.Dir(i.binary))
	run(l.T, "", "install", "-D", i.binary, filepath.Join(filepath.Dir(linux), "sidedoor-win32-"+npmArch, "bin", "sidedoor.exe"))
	manifest := filepath.Join(filepath.Dir(linux), "sidedoor", "package.json")
	l.Write(manifest, strings.ReplaceAll(l.Text(manifest), "-linux-", "-win32-"))
}

// serveTarballs points npm at a registry on loopback that has only these packages.
func serveTarballs(l *lab, tarballs []string) {
	type object = map[string]any
	routes := http.NewServeMux()
	registry := httptest.NewServer(routes)
	l.Cleanup(registry.Close)
	for _, tarball := range tarballs {
		var manifest object
		require.NoError(l, json.Unmarshal([]byte(run(l.T, "", "tar", "-xOf", tarball, "package/package.json")), &manifest))
		name, version, file := fmt.Sprint(manifest["name"]), fmt.Sprint(manifest["version"]), "/"+filepath.Base(tarball)
		manifest["dist"] = object{"tarball": registry.URL + file}
		routes.HandleFunc(file, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, tarball) })
		routes.HandleFunc("/"+strings.Replace(name, "/", "%2f", 1), func(w http.ResponseWriter, _ *http.Request) {
			assert.NoError(l, json.MarshalWrite(w, object{"name": name, "dist-tags": object{"latest": version}, "versions": object{version: manifest}}))
		})
	}
	npmrc := filepath.Join(l.hosts.Home, ".npmrc")
	l.Write(npmrc, l.Text(npmrc)+"registry="+registry.URL+"\n")
}

func TestTheNpmPackagePassesMailToClaudeCode(t *testing.T) {
	withTarballs(t, func(l *lab, tarballs []string) {
		installed := installTarballs(l, tarballs)
		assert.Contains(t, tarballs[0], strings.TrimPrefix(run(t, "", installed.launcher, "version"), "sidedoor "))
		arch := l.hosts.Open("arch", installed.launcher, "run", "arch", "--", askFirst)
		run(t, l.hosts.Project, installed.launcher, "send", "--lane", "test", "arch", "RELAY out home")
		l.reads(arch, "RELAY out home")
		arch.Rests()
		assert.Equal(t, []string{"RELAY home"}, l.Read("out"))
		assert.Contains(t, run(t, l.hosts.Project, installed.launcher, "config", "claude"), installed.binary, "a hook starts no Node")
	})
}

func TestAnNpxEntryWakesClaudeCode(t *testing.T) {
	withTarballs(t, func(l *lab, tarballs []string) {
		serveTarballs(l, tarballs)
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"),
			`{"mcpServers":{"claude-channel":{"command":"npx","args":["-y","`+npmLauncher+`"],"env":{"LANE_NAME":"arch","CHANNEL_INJECT":"1"}}}}`)
		arch := l.hosts.Open("arch", "claude", askFirst, "--allowedTools=mcp__claude-channel")
		l.Until("arch runs", func() bool { return l.Status("arch").State == "live" })
		l.wakes(arch, 2, "through npx")
		arch.Close()
		l.Until("the server has ended with its host", func() bool { return l.Status("arch").State != "live" })
	})
}

func TestWiringOutlastsNpxsCache(t *testing.T) {
	withTarballs(t, func(l *lab, tarballs []string) {
		serveTarballs(l, tarballs)
		config := run(t, l.hosts.Project, "npx", "-y", npmLauncher, "config", "claude", "--lane", "dev")
		assert.NotContains(t, config, "_npx")
		arch := l.hosts.Open("arch", "npx", "-y", npmLauncher, "run", "arch", "--", askFirst)
		l.becomes("arch", "idle")
		require.DirExists(t, filepath.Join(l.hosts.Home, ".npm", "_npx"))
		require.NoError(t, os.RemoveAll(filepath.Join(l.hosts.Home, ".npm")))

		// Only a hook brings the mail in one request.
		l.wakes(arch, 1, "after run")
		l.Write(filepath.Join(l.hosts.Project, ".mcp.json"), config)
		l.Write(filepath.Join(l.hosts.Project, ".claude", "settings.local.json"), config)
		l.wakes(l.hosts.Open("dev", "claude", askFirst), 1, "after config")
	})
}

func TestTheLauncherActsAsTheBinary(t *testing.T) {
	withTarballs(t, func(l *lab, tarballs []string) {
		installed := installTarballs(l, tarballs)
		for _, platform := range []string{"linux", "win32"} {
			process := installed.binary
			if platform == "win32" {
				installed.addWindows(l)
				process = program(t, "node")
			}
			w := installed.on(l.In(t.TempDir()), platform)
			assert.Zero(t, w.Run("from stdin", "send", "--lane", "arch", "dev", "-").Code, platform)
			w.OK("send", "--lane", "arch", "dev", `"two" $words 部署`)
			assert.Equal(t, []string{"from stdin", `"two" $words 部署`}, w.Read("dev"), platform)
			assert.Equal(t, 3, w.Run("", "read", "--lane", "dev").Code, platform)
			assert.Equal(t, l.Run("", "--no-such-flag"), w.Run("", "--no-such-flag"), platform)

			live := w.Live("test")
			w.OK("send", "--lane", "arch", "test", "ring")
			live.Hears("ring")
			assert.Equal(t, run(t, "", "realpath", process), run(t, "", "realpath", fmt.Sprintf("/proc/%d/exe", live.Cmd.Process.Pid)))
			live.Stop(syscall.SIGTERM)
			assert.NotEqual(t, "live", w.Status("test").State, platform)
		}
	})
}

func TestTheLauncherSaysWhyItHasNoBinary(t *testing.T) {
	withTarballs(t, func(l *lab, tarballs []string) {
		installed := installTarballs(l, tarballs)
		says := func(platform, words string) {
			result := installed.on(l.World, platform).Run("", "version")
			assert.Equal(t, 1, result.Code)
			assert.Empty(t, result.Stdout)
			assert.Regexp(t, `^sidedoor: .*`+words+`.*\n$`, result.Stderr)
		}
		says("freebsd", "no binary for freebsd.*go install")
		require.NoError(t, os.Chmod(installed.binary, 0o644))
		says("linux", "x permission")
		require.NoError(t, os.RemoveAll(filepath.Dir(filepath.Dir(installed.binary))))
		says("linux", "is not installed.*--include=optional")
	})
}
