package project

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderHasOnlyTheRootsThatKnowIt(t *testing.T) {
	top := t.TempDir()
	in := func(path string) string { return filepath.Join(top, filepath.FromSlash(path)) }
	for path, text := range map[string]string{
		"main/.git/worktrees/w/gitdir":    in("w/.git") + "\n",
		"main/.git/worktrees/w/commondir": "../..\n",
		"main/.git/worktrees/w/HEAD":      "ref: refs/heads/w\n",
		"main/.git/HEAD":                  "ref: refs/heads/main\n",
		"main/.git/objects/x":             "",
		"main/.git/refs/x":                "",
		"w/.git":                          "gitdir: ../main/.git/worktrees/w\n",
		"claims/.git":                     "gitdir: ../main/.git/worktrees/w\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(in(path)), 0o700))
		require.NoError(t, os.WriteFile(in(path), []byte(text), 0o600))
	}
	assert.Equal(t, []string{in("main/a/b"), in("main")}, Nearest(in("main/a/b")))
	assert.Equal(t, []string{in("w/a"), in("w"), in("main")}, Nearest(in("w/a")))
	assert.Equal(t, []string{in("claims")}, Nearest(in("claims")))
}
