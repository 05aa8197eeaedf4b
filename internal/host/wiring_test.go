package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/agent"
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
