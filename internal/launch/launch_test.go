package launch_test

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/host"
	"sidedoor/internal/host/claude"
	"sidedoor/internal/launch"
	"sidedoor/lane"
)

func config(t *testing.T, name string, w host.Wiring) string {
	t.Helper()
	h, err := launch.HostNamed(name)
	require.NoError(t, err)
	text, where, err := launch.Config(h, w)
	require.NoError(t, err)
	require.NotEmpty(t, where)
	return text
}

func TestEveryHostGetsTheSameServer(t *testing.T) {
	w := host.Wiring{Program: "/it's \"here\"\\\x7f/sidedoor", Lane: "部署", Folder: "/a b", Allow: allowlist.List{"arch", "R&D"}}
	env := map[string]string{"LANE_NAME": "部署", "LANE_INBOX_DIR": "/a b", "CHANNEL_INJECT": "1", "LANE_ALLOWED_SENDERS": "arch,R&D"}
	type entry struct {
		Command          any
		Env, Environment map[string]string
	}
	for _, name := range launch.HostNames() {
		var file struct {
			MCPServers, ChannelServers, MCP map[string]entry
			Codex                           map[string]entry `toml:"mcp_servers"`
		}
		unmarshal := func(data []byte, into any) error {
			return json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true))
		}
		if name == "codex" {
			unmarshal = toml.Unmarshal
		}
		require.NoError(t, unmarshal([]byte(config(t, name, w)), &file), name)

		want, got := entry{Command: w.Program, Env: env}, file.MCPServers["claude-channel"]
		switch name {
		case "codex":
			got = file.Codex["claude-channel"]
			assert.Equal(t, "codex", got.Env["SIDEDOOR_CODEX"])
			delete(got.Env, "SIDEDOOR_CODEX")
		case "pi":
			got = file.ChannelServers["claude-channel"]
		case "crush":
			got = file.MCP["claude-channel"]
		case "opencode", "kilo":
			want, got = entry{Command: []any{w.Program}, Environment: env}, file.MCP["claude-channel"]
		}
		assert.Equal(t, want, got, name)
	}
}

func TestARelayGetsNoHooks(t *testing.T) {
	w := host.Wiring{Program: "/sidedoor", Lane: "omega", Folder: "/lanes", SendOnly: true}
	for _, name := range launch.HostNames() {
		text := config(t, name, w)
		assert.NotContains(t, text, "hook", name)
		assert.Regexp(t, `CHANNEL_INJECT"?(:| =) "0"`, text, name)
	}
}

func TestAnEventMayBeginWithAByteOrderMark(t *testing.T) {
	event, err := host.ReadEvent(strings.NewReader("\ufeff" + `{"hook_event_name":"stop"}` + "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, "stop", event.Name)
}

// FuzzHook checks that no event draws anything from a hook but the fixed words, and
// that the lane's own prompt always draws them.
func FuzzHook(f *testing.F) {
	f.Add(`{"hook_event_name":"Stop","session_id":"s","stop_hook_active":false}`)
	f.Add(`{"hook_event_name":"UserPromptSubmit","prompt":"\ud800"} more`)
	f.Add(`{"hook_event_name":"stop","loop_count":1e999}`)
	f.Add(`{"hook_event_name":"AfterTool","tool_name":"SECRET","agent_id":""}`)
	const notice = "Sidedoor: 1 unread; check_inbox returns them."
	l, err := lane.New(lane.Settings{Name: "dev", Folder: inbox.Folder(f.TempDir())})
	require.NoError(f, err)
	require.NoError(f, os.WriteFile(l.Box().Path, []byte(`{"content":"SECRET","meta":{"from_lane":"SECRET"}}`+"\n"), 0o600))
	for _, name := range []string{"GEMINI_CLI", "QWEN_CODE", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"} {
		f.Setenv(name, "")
	}
	f.Fuzz(func(t *testing.T, input string) {
		event, err := host.ReadEvent(strings.NewReader(input))
		if err != nil {
			return
		}
		words, err := claude.Host.WakeWords(l, event)
		require.NoError(t, err)
		if wakes := slices.Contains([]string{"", "SessionStart", "FileChanged", "PostToolUse", "Stop"}, event.Name) && !event.Quiet(); wakes {
			assert.Equal(t, notice, words)
		} else {
			assert.Empty(t, words)
		}
		event.Transcript = nil // a path that a fuzzer makes up may be any file
		for _, name := range launch.HostNames() {
			h, _ := launch.HostNamed(name)
			var out bytes.Buffer
			require.NoError(t, h.Ring(l, event, &out))
			assert.True(t, out.Len() == 0 || jsontext.Value(out.Bytes()).IsValid())
			assert.NotContains(t, out.String(), "SECRET")
			speaks := slices.ContainsFunc(h.Hooks, func(k host.Hook) bool { return k.Event == event.Name && k.Say != nil && k.Moment != host.Start })
			if event.Quiet() || speaks {
				assert.Equal(t, !event.Quiet(), strings.Contains(out.String(), notice), name)
			}
		}
	})
}

func TestNoHostIsWiredToAFolderThatItsSettingsCannotSpell(t *testing.T) {
	for _, name := range launch.HostNames() {
		h, _ := launch.HostNamed(name)
		_, _, err := launch.Config(h, host.Wiring{Program: "/sidedoor", Lane: "dev", Folder: "/caf\xe9"})
		assert.ErrorContains(t, err, "not UTF-8", name)
	}
}
