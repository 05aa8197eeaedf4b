//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/lanetest"
)

// A lab is a git project in which the real hosts run against the mock model,
// with dummy credentials. Sidedoor and its folder have awkward paths.
type lab struct {
	lanetest.World
	model    *model
	project  string
	sidedoor string
	home     string
}

// newLab returns nil outside the namespaces, where the test has nothing more to do.
func newLab(t *testing.T) *lab {
	t.Helper()
	if !isolated(t) {
		return nil
	}
	home := os.Getenv("HOME")
	l := &lab{World: lanetest.World{T: t}, model: &model{release: make(chan struct{})}, home: home}
	l.project, l.sidedoor = filepath.Join(home, `my "R&D" project`), filepath.Join(home, `it's a $tool`, "sidedoor")
	run(t, "", "install", "-D", lanetest.Binary, l.sidedoor)
	run(t, "", "git", "init", "-q", l.project)
	run(t, l.project, l.sidedoor, "init")
	l.Dir = filepath.Join(l.project, ".git", "sidedoor")

	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	require.NoError(t, os.Symlink(peer(t, "@anthropic-ai/claude-code-linux-"+arch+"/claude"), filepath.Join(home, "bin", "claude")))
	require.NoError(t, os.Symlink(peer(t, ".bin/codex"), filepath.Join(home, "bin", "codex")))

	api := httptest.NewServer(l.model)
	t.Setenv("ANTHROPIC_BASE_URL", api.URL)
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "dummy")
	t.Setenv("MOCK_KEY", "dummy")
	for _, name := range []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
		"DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER",
	} {
		t.Setenv(name, "1")
	}
	l.codexConfig(fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses" }
`, api.URL))
	return l
}

// codexConfig adds to the user's config.toml.
func (l *lab) codexConfig(text string) {
	path := filepath.Join(l.home, ".codex", "config.toml")
	before, _ := os.ReadFile(path)
	l.Write(path, string(before)+text)
}

// A tab is a terminal with a host in it.
type tab struct {
	*lab
	host, name string
}

// open starts a host, and answers its first-run dialogs as a user would.
func (l *lab) open(host string, command ...string) tab {
	l.Helper()
	tb := tab{l, host, fmt.Sprint(host, time.Now().UnixNano())}
	tb.tmux(append([]string{"new-session", "-d", "-s", tb.name, "-x", "160", "-y", "60", "env"}, command...)...)
	l.Cleanup(func() {
		if l.Failed() {
			l.Logf("%s shows:\n%s", host, tb.screen())
			for _, t := range l.model.seen(host) {
				l.Logf("request: …%s", t.news[max(0, len(t.news)-400):])
			}
		}
	})
	prompt := regexp.MustCompile(`mock default|mode on`)
	dialog := regexp.MustCompile(`(?i)enter (to )?co`)
	declining := regexp.MustCompile(`[❯›].*(No, exit|Continue without|Review hooks)`)
	atPrompt := 0
	l.Until(host+" is at its prompt", func() bool {
		time.Sleep(600 * time.Millisecond)
		switch screen := tb.screen(); {
		case declining.MatchString(screen):
			tb.tmux("send-keys", "-t", tb.name, "Down")
		case dialog.MatchString(screen):
			tb.tmux("send-keys", "-t", tb.name, "Enter")
		case prompt.MatchString(screen):
			atPrompt++ // a dialog can still come up over it
			return atPrompt > 2
		}
		atPrompt = 0
		return false
	})
	return tb
}

func (tb tab) tmux(args ...string) string {
	tb.Helper()
	return run(tb.T, tb.project, append([]string{"tmux", "-f", "/dev/null"}, args...)...)
}

func (tb tab) screen() string { return tb.tmux("capture-pane", "-p", "-t", tb.name) }

func (tb tab) say(text string) {
	tb.tmux("send-keys", "-t", tb.name, "-l", text)
	time.Sleep(700 * time.Millisecond) // or Enter is taken for part of a paste
	tb.tmux("send-keys", "-t", tb.name, "Enter")
}

// sees waits until a request brings the model some words, and returns its news.
func (tb tab) sees(words string) (news string) {
	tb.Helper()
	start := time.Now()
	tb.Until(tb.host+"'s model sees "+words, func() bool {
		turns := tb.model.seen(tb.host)
		i := slices.IndexFunc(turns, func(t turn) bool { return strings.Contains(t.news, words) })
		if i >= 0 {
			news = turns[i].news
		}
		return i >= 0
	})
	require.Less(tb, time.Since(start), 28*time.Second, "it took a reminder")
	return news
}

// reads waits until the model has a message as the result of check_inbox, and in no other way.
func (tb tab) reads(text string) {
	tb.Helper()
	require.Regexp(tb, `Only lines marked.*`+text, tb.sees(text))
}

// rests waits until the host has stopped asking the model, and returns how often it has asked.
func (tb tab) rests() (requests int) {
	for before := -1; before != requests; requests = len(tb.model.seen(tb.host)) {
		before = len(tb.model.seen(tb.host))
		time.Sleep(3 * time.Second)
	}
	return requests
}

func (l *lab) post(from, to, text string) { l.OK("send", "--lane", from, to, text) }
