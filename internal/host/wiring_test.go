package host

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/agent"
	"sidedoor/lane"
)

func TestPowerShellTakesEachWordAsItIs(t *testing.T) {
	assert.Equal(t, `& 'C:\it''s $a’’s\sidedoor.exe' '--lane=a;b'`, powerShellLine([]string{`C:\it's $a’s\sidedoor.exe`, "--lane=a;b"}))
}

func TestADriveLetterHasAPathInAContainer(t *testing.T) {
	assert.Equal(t, "/c/Users/me/lanes", pathInContainer(`C:\Users\me\lanes`))
	assert.Equal(t, "/a b/c", pathInContainer("/a b/c"))
}

func TestTheUsersSettingsStandBesideOurs(t *testing.T) {
	type settings struct {
		Rules   map[string]string         `json:"rules"`
		Plugins []string                  `json:"plugins"`
		Servers map[string]map[string]int `json:"servers"`
	}
	ours := settings{map[string]string{"ours": "allow"}, []string{"ours.js"}, map[string]map[string]int{agent.ServerKey: {"new": 1}}}
	const rest = `"plugins":["ours.js"],"servers":{"claude-channel":{"new":1}}}`
	for theirs, want := range map[string]string{
		" \r\n": `{"rules":{"ours":"allow"},` + rest,
		"\ufeff{\r\n\"rules\": {\"z\": \"ask\", \"*\": \"deny\",}, /* why */\r\n} // end": `{"rules":{"z":"ask","*":"deny","ours":"allow"},` + rest,
		`{"rules":"ask"}`: `{"rules":"ask",` + rest,
		`{"plugins":["a.js","ours.js"],"servers":{"claude-channel":{"old":1},"b":{}}}`: `{"plugins":["a.js","ours.js"],"servers":{"claude-channel":{"new":1},"b":{}},"rules":{"ours":"allow"}}`,
	} {
		got, err := withUsers([]byte(theirs), ours)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, theirs := range []string{"[]", "{", "rules=1"} {
		_, err := withUsers([]byte(theirs), ours)
		assert.Error(t, err, theirs)
	}
}

// asCmdReads does to a line what cmd.exe does, and fails at whatever that would obey.
func asCmdReads(t *testing.T, line string) string {
	quoted := false
	for _, r := range line {
		quoted = quoted != (r == '"')
		require.False(t, !quoted && strings.ContainsRune("&|<>^()", r), line)
	}
	return line
}

// asAProgramSplits follows the rules of Microsoft's C runtime.
func asAProgramSplits(line string) (words []string) {
	word, quoted := "", false
	for line += " "; line != ""; {
		rest := strings.TrimLeft(line, `\`)
		slashes := len(line) - len(rest)
		switch {
		case rest[0] == ' ' && !quoted:
			words, word = append(words, word+line[:slashes]), ""
		case rest[0] != '"':
			word += line[:slashes+1]
		case slashes%2 == 1:
			word += line[:slashes/2] + `"`
		case quoted && strings.HasPrefix(rest, `""`):
			word, rest = word+line[:slashes/2]+`"`, rest[1:]
		default:
			word, quoted = word+line[:slashes/2], !quoted
		}
		line = rest[1:]
	}
	return words
}

func TestABatchFileGetsEachWordAsItIs(t *testing.T) {
	words := []string{`C:\R&D (x86)\codex.cmd`, "-c", `hooks.Stop=[{ command = "& 'C:\\a b\\sidedoor.exe' | x" }]`, "", `ends\`, `\"`, `"`, "50% of %PATH%", "a^b<c>!d!"}
	line, err := batchLine(words)
	require.NoError(t, err)
	line, ok := strings.CutPrefix(line, `cmd.exe /d /e:on /v:off /s /c "`)
	require.True(t, ok)
	assert.NotContains(t, line, "%PATH%"+`"`)
	line = strings.ReplaceAll(strings.TrimSuffix(line, `"`), "%cd:~0,0%", "")
	assert.Equal(t, words, asAProgramSplits(asCmdReads(t, line)))

	for _, word := range []string{"two\nlines", strings.Repeat("x", maxBatchLine)} {
		_, err = batchLine([]string{"codex.cmd", word})
		assert.ErrorContains(t, err, "cmd.exe")
	}
}

func TestMacOSTellsACommandLine(t *testing.T) {
	data := append(binary.NativeEndian.AppendUint32(nil, 4), "/bin/codex\x00\x00\x00codex\x00-s\x00\x00a b\x00HOME=/Users/me\x00"...)
	assert.Equal(t, []string{"codex", "-s", "", "a b"}, parseProcArgs(data))
	assert.Nil(t, parseProcArgs(data[:22]))
	assert.Nil(t, parseProcArgs(nil))
}

func TestTheCacheKeepsOnlyWhatAHostMayUse(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	folder, long := inbox.Folder(t.TempDir()), time.Now().Add(-2*keptFor)
	keep := func(name inbox.Name, launched time.Time) (*lane.Lane, string) {
		l, err := lane.New(lane.Settings{Name: name, Folder: folder})
		require.NoError(t, err)
		path := (&Command{Lane: l}).Keep("file", "")
		require.NoError(t, os.Chtimes(filepath.Join(filepath.Dir(path), ownerFile), launched, launched))
		return l, path
	}
	_, recent := keep("recent", time.Now())
	_, ended := keep("ended", long)
	l, live := keep("live", long)
	session, err := l.Join()
	require.NoError(t, err)
	defer session.Leave()
	cache := filepath.Dir(filepath.Dir(live))
	others := filepath.Join(cache, "notes")
	require.NoError(t, os.WriteFile(others, nil, 0o600))
	require.NoError(t, os.Chtimes(others, long, long))
	CleanCache()
	for path, stays := range map[string]bool{recent: true, live: true, others: true, filepath.Dir(ended): false} {
		_, err := os.Stat(path)
		assert.Equal(t, stays, err == nil, path)
	}
}
