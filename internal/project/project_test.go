//go:build unix

package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// start makes a project, runs a script in its folder "sub", and goes to where that ended.
// It returns the project's path.
func start(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("GIT_CEILING_DIRECTORIES", top)
	t.Chdir(top)
	dir, err := shell(`git init -q project; cd project
		git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first
		mkdir sub; cd sub
		` + script + "\npwd -P")
	require.NoError(t, err)
	t.Chdir(dir)
	return filepath.Join(top, "project")
}

// shell has none of the caller's git settings.
func shell(script string) (string, error) {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + os.Getenv("GIT_CEILING_DIRECTORIES")}
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

const askGit = `dir=$(git rev-parse --git-common-dir); cd "$dir"; pwd -P`

func TestARepositoryIsWhatGitTakesForOne(t *testing.T) {
	for name, script := range map[string]string{
		"no .git":                     "",
		"an empty .git":               "mkdir .git",
		"an empty .git further up":    "mkdir -p .git a/b; cd a/b",
		"only a mail folder":          "mkdir -p .git/sidedoor",
		"only hooks":                  "mkdir -p .git/hooks; touch .git/config",
		"no HEAD":                     "git init -q; rm .git/HEAD",
		"no objects":                  "git init -q; rm -r .git/objects",
		"no refs":                     "git init -q; rm -r .git/refs",
		"an empty HEAD":               "git init -q; : >.git/HEAD",
		"a HEAD outside refs":         "git init -q; echo 'ref: main' >.git/HEAD",
		"a HEAD with half a hash":     "git init -q; echo 0123456789abcdef >.git/HEAD",
		"a HEAD that is a folder":     "git init -q; rm .git/HEAD; mkdir .git/HEAD",
		"a HEAD that links elsewhere": "git init -q; mv .git/HEAD .git/old; ln -s old .git/HEAD",
		"a link that leads nowhere":   "ln -s nowhere .git",
		"a file named HEAD":           "echo 'ref: refs/heads/main' >HEAD",
		"a new repository":            "git init -q",
		"the least that git accepts":  "mkdir -p .git/objects .git/refs; printf 'ref:refs/x' >.git/HEAD",
		"a detached HEAD":             "git clone -q .. .; git checkout -q --detach",
		"SHA-256":                     "git init -q --object-format=sha256; printf '%064d' 1 >.git/HEAD",
		"a HEAD that links to a ref":  "git init -q; ln -sf refs/heads/main .git/HEAD",
		"a link to a repository":      "git init -q ../../real; ln -s ../../real/.git .git",
		"a repository kept elsewhere": "git init -q --separate-git-dir ../../kept",
		"a worktree":                  "git worktree add -q ../../tree; cd ../../tree",
		"a bare repository":           "git init -q --bare; cd refs",
		"a worktree of a bare one":    "git clone -q --bare .. .; git worktree add -q ../../tree; cd ../../tree",
		"inside .git":                 "cd ../.git/refs",
		"inside a worktree's own":     "git worktree add -q ../../tree; cd ../.git/worktrees/tree",
		"a .git file with CRLF":       `git init -q ../../real; printf 'gitdir: ../../real/.git\r\n' >.git`,
	} {
		t.Run(name, func(t *testing.T) {
			start(t, script)
			want, err := shell(askGit)
			require.NoError(t, err)
			dirs := gitDirs()
			require.NotEmpty(t, dirs)
			got, err := filepath.EvalSymlinks(dirs[0])
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

// Git gives up at these. Going on keeps a lane there with the rest of its team.
func TestABrokenGitFileIsPassedOver(t *testing.T) {
	for name, script := range map[string]string{
		"empty":                 "touch .git",
		"with no path":          "echo 'gitdir: ' >.git",
		"that leads nowhere":    "echo 'gitdir: nowhere' >.git",
		"that leads to no repo": "mkdir empty; echo 'gitdir: empty' >.git",
		"of a pruned worktree":  "git worktree add -q tree; rm -r ../.git/worktrees; cd tree",
	} {
		t.Run(name, func(t *testing.T) {
			project := start(t, script)
			_, err := shell(askGit)
			require.Error(t, err)
			assert.Equal(t, []string{filepath.Join(project, ".git")}, gitDirs())
		})
	}
}

func TestAPipeUnderOneOfGitsNamesIsNotRead(t *testing.T) {
	project := start(t, "mkfifo .git HEAD")
	assert.Equal(t, []string{filepath.Join(project, ".git")}, gitDirs())
}

func TestTheSearchStopsWhereGitsDoes(t *testing.T) {
	project := start(t, "ln -s project ../../link; mkdir deep; cd deep")
	link := filepath.Join(filepath.Dir(project), "link")
	for ceilings, found := range map[string]bool{
		project:                   false,
		project + "/sub/":         false,
		"/nowhere:" + link:        false,
		":" + project:             false,
		":" + link:                true,
		project + "/sub/deep":     true,
		project + "/su:..:../../": true,
	} {
		t.Setenv("GIT_CEILING_DIRECTORIES", ceilings)
		_, err := shell(askGit)
		require.Equal(t, found, err == nil, ceilings)
		assert.Equal(t, found, len(gitDirs()) > 0, ceilings)
	}
}

func TestInitWritesNothingWhereThereIsNoRepository(t *testing.T) {
	start(t, "mkdir -p ../../plain/.git; cd ../../plain")
	_, err := Init()
	require.ErrorIs(t, err, ErrNoProject)
	assert.NoDirExists(t, filepath.Join(".git", subdir))
}
