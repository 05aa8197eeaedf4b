//go:build linux

// Package hostlab runs real agent hosts against a mock model, for the end-to-end
// tests and the benchmark. The hosts are the pinned npm packages. They get dummy
// keys, a scratch home, and no network but loopback.
package hostlab

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// A Reporter is a test, or what stands for one in the benchmark.
type Reporter interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

const envIsolated = "TEST_ISOLATED"

// Inside reports whether this process was started by Isolate, and if so brings loopback up.
func Inside(t Reporter) bool {
	if os.Getenv(envIsolated) == "" {
		return false
	}
	Run(t, "", "ip", "link", "set", "lo", "up")
	return true
}

// Isolate returns a command that runs in namespaces of its own, with an empty
// environment. All that it starts or mounts ends with it.
func Isolate(t Reporter, argv ...string) *exec.Cmd {
	t.Helper()
	home, err := os.MkdirTemp("", "e2e") // short, for the sockets in it
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	node, err := exec.LookPath("node")
	check(t, err)
	bin := filepath.Join(home, "bin")
	check(t, os.Chmod(home, 0o755))
	check(t, os.Mkdir(bin, 0o755))
	check(t, os.Symlink(node, filepath.Join(bin, "node")))
	cmd := exec.Command("unshare", append([]string{"--net", "--pid", "--fork", "--mount-proc", "--kill-child"}, argv...)...)
	cmd.Env = []string{
		envIsolated + "=1", "PATH=" + bin + ":/usr/sbin:/usr/bin:/bin", "LANG=C.UTF-8", "SHELL=/bin/bash",
		"HOME=" + home, "TMPDIR=" + home, "TMUX_TMPDIR=" + home, "XDG_RUNTIME_DIR=" + home, "CLAUDE_CODE_TMPDIR=" + home,
	}
	return cmd
}

func check(t Reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run runs a program that must succeed, and returns its output.
func Run(t Reporter, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", argv, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A Lab is a git project in which hosts run. Sidedoor and its folder have awkward paths.
type Lab struct {
	t                            Reporter
	Model                        *Model
	Home, Project, Sidedoor, Dir string
}

// New is for a process that is Inside. It takes the binary, and the folder of the npm packages.
func New(t Reporter, binary, modules string) *Lab {
	t.Helper()
	if os.Getenv(envIsolated) == "" {
		t.Fatalf("hosts run only in the namespaces of Isolate")
	}
	home := os.Getenv("HOME")
	l := &Lab{t: t, Model: newModel(), Home: home, Project: filepath.Join(home, `my "R&D" project`), Sidedoor: filepath.Join(home, `it's a $tool`, "sidedoor")}
	l.Dir = filepath.Join(l.Project, ".git", "sidedoor")
	Run(t, "", "install", "-D", binary, l.Sidedoor)
	Run(t, "", "git", "init", "-q", l.Project)
	Run(t, l.Project, l.Sidedoor, "init")

	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for name, path := range map[string]string{"claude": "@anthropic-ai/claude-code-linux-" + arch + "/claude", "codex": ".bin/codex"} {
		check(t, os.Symlink(filepath.Join(modules, path), filepath.Join(home, "bin", name)))
	}
	api := httptest.NewServer(l.Model)
	l.setenv("ANTHROPIC_BASE_URL=" + api.URL + ` ANTHROPIC_AUTH_TOKEN=dummy MOCK_KEY=dummy
		CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1
		DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1`)
	l.AddCodexConfig(fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses", stream_max_retries = 1, request_max_retries = 1 }
`, api.URL))
	l.addOthers(modules, arch, api.URL)
	return l
}

// AddCodexConfig adds to the user's config.toml.
func (l *Lab) AddCodexConfig(text string) {
	l.addToFile(".codex/config.toml", text)
}

func (l *Lab) addToFile(inHome, text string) {
	path := filepath.Join(l.Home, inHome)
	before, _ := os.ReadFile(path)
	check(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(l.t, os.WriteFile(path, append(before, text...), 0o600))
}

func (l *Lab) setenv(entries string) {
	for entry := range strings.FieldsSeq(entries) {
		name, value, _ := strings.Cut(entry, "=")
		check(l.t, os.Setenv(name, value))
	}
}

// within waits for something that must come about.
func (l *Lab) within(patience time.Duration, what string, holds func() bool) {
	l.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			l.t.Fatalf("still waiting until %s", what)
		}
	}
}
