package npx_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/npx"
)

// install writes a program into a folder of that name.
func install(t *testing.T, folder, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), folder, "node_modules", "sidedoor")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func lasting(t *testing.T, program string) (path, content string) {
	t.Helper()
	path, err := npx.LastingPath(program)
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, string(data)
}

func TestAProgramOutsideTheCacheKeepsItsPath(t *testing.T) {
	for _, folder := range []string{"lib", "my_npx_notes"} {
		program := install(t, folder, "one")
		path, _ := lasting(t, program)
		assert.Equal(t, program, path)
	}
}

func TestEachBuildGetsOneCopy(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	first, _ := lasting(t, install(t, "_npx", "one"))
	other, content := lasting(t, install(t, "_npx", "two"))
	assert.NotEqual(t, first, other)
	assert.Equal(t, "two", content)
	again, content := lasting(t, install(t, "_npx", "one"))
	assert.Equal(t, first, again)
	assert.Equal(t, "one", content)

	files, _ := filepath.Glob(filepath.Join(data, "sidedoor", "*", "*"))
	assert.ElementsMatch(t, []string{first, other}, files)
}

func TestACopyThatWasCutShortIsWrittenAgain(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	program := install(t, "_npx", "whole")
	path, _ := lasting(t, program)
	require.NoError(t, os.Truncate(path, 2))
	_, content := lasting(t, program)
	assert.Equal(t, "whole", content)
}

func TestWithNoPlaceForTheCopyTheErrorNamesTheFix(t *testing.T) {
	program := install(t, "_npx", "one")
	t.Setenv("XDG_DATA_HOME", program) // a file can hold no folder
	path, err := npx.LastingPath(program)
	require.ErrorContains(t, err, "set XDG_DATA_HOME")
	assert.Empty(t, path)
}
