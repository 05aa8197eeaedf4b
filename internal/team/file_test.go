package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"sidedoor/allowlist"
	"sidedoor/inbox"
)

func readText(t testing.TB, dir, text string) (*File, error) {
	t.Helper()
	f := &File{Path: filepath.Join(dir, FileName)}
	require.NoError(t, os.WriteFile(f.Path, []byte(text), 0o600))
	return f, f.read()
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "[lanes.\"部署\"]\nrun = \"\"\"codex \\\n  -m 'a b'\"\"\"\nrole = '''\nOne.\nTwö.\n'''\n\n[lanes.arch]\ndir = \"../x\"\nallow = [\"部署\", \"human\"]\n"
	dir := t.TempDir()
	want := []Entry{
		{Name: "部署", Command: []string{"codex", "-m", "a b"}, Dir: dir, Role: "One.\nTwö.", Allow: allowlist.Everyone()},
		{Name: "arch", Command: []string{}, Dir: filepath.Join(dir, "..", "x"), Allow: allowlist.List{"部署", "human"}},
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, crlf, "\ufeff" + clean, "\ufeff" + crlf, strings.TrimSpace(clean), little, big} {
		f, err := readText(t, dir, text)
		require.NoError(t, err)
		assert.Equal(t, want, f.Entries)
	}
}

func TestAMistakeIsNamedWithItsLane(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "it has no lane",
		"[lane.dev]":                         "unknown key lane.dev",
		"lanes = 3":                          "lanes",
		"[lanes.dev]\nrol = 'x'":             `lane dev: unknown key "rol"`,
		"[lanes.dev]\nRole = 'x'":            `lane dev: unknown key "Role"`,
		"[lanes.v1.2]":                       `lane v1: unknown key "2"`,
		"[lanes.dev]\nrun = ['codex']":       "lanes.dev.run",
		"[lanes.dev]\nrun = \"codex 'x\"":    "lane dev: run cannot be split",
		"[lanes.dev]\nhost = 'emacs'":        "lane dev: host",
		"[lanes.dev]\nrole = '\xe9'":         "UTF-8",
		"[lanes.dev]\nrole = \"\\u0000\"":    "lane dev: the role is not",
		"[lanes.dev]\n[lanes.dev]":           "already been defined",
		"[lanes.dev]\n[lanes.Dev]":           "only by letter case",
		"[lanes.'a b']":                      "is not a lane name",
		"[lanes.-x]":                         "no space or dash",
		"[lanes.dev]\nallow = []":            "lane dev: allow = [] names no lane",
		"[lanes.dev]\nallow = ['nobody']":    `lane dev: allow = ["nobody"] names no lane`,
		"[lanes.dev]\nallow = ['dev', 'a/']": "lane dev: allow:",
		"[lanes.dev]\nallow = ['human', 'tset']\n[lanes.test]":         "lane dev: allow names tset, which is no lane of the team; did you mean test?",
		"[lanes.dev]\nrole = '" + strings.Repeat("x", 33<<10) + "'":    "lane dev: the role has 33792 bytes",
		"[lanes.dev]\nrole = '" + strings.Repeat("x", maxFile+1) + "'": "more than 1 MiB",
	} {
		_, err := readText(t, t.TempDir(), text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAMissingProgramIsNamedBehindEnv(t *testing.T) {
	check := func(run string) error { return Entry{Command: strings.Fields(run), Dir: t.TempDir()}.check() }
	if check("env") != nil {
		t.Skip("there is no env")
	}
	assert.ErrorContains(t, check("env A=1 B=2 no-such-host -x"), `"no-such-host"`)
	assert.NoError(t, check("env PATH=/elsewhere no-such-host"))
	assert.NoError(t, check("env -u A env"))
}

// FuzzFile checks that no entry that is taken could be more than text to run.
func FuzzFile(f *testing.F) {
	f.Add(Sample)
	f.Add("lanes = { a = { run = '-x \"y', allow = ['*'] }, b.dir = '~/x' }")
	f.Fuzz(func(t *testing.T, text string) {
		file := &File{Path: "/project/" + FileName, text: text}
		if file.parse() != nil {
			return
		}
		require.NotEmpty(t, file.Entries)
		for _, e := range file.Entries {
			assert.True(t, inbox.IsName(string(e.Name)) && e.Name[0] != '-' && e.Allow.Given() && len(e.Words()) > 0)
			assert.NotContains(t, e.Role, "\x00")
		}
	})
}
