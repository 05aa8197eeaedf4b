package project

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/internal/disk"
)

// gitDirs returns the common directory of the repository around the working
// directory and, for a submodule, those of the repositories around that. It
// reads git's files itself, since running git would double the start-up time.
func gitDirs() (dirs []string) {
	for r := range repositories(searched()) {
		if dirs = append(dirs, r.common); r.isSubmodule() {
			continue
		}
		// A submodule's worktree can be anywhere, but its repository lies in the project's.
		if outer, _, inside := strings.Cut(r.common, filepath.FromSlash("/.git/")); inside && r.gitDir != filepath.Join(r.top, ".git") {
			dirs = append(dirs, filepath.Join(outer, ".git"))
		}
		break
	}
	return dirs
}

// A repository has the folder that it is found in, git's directory for that, and the one that all its worktrees share.
type repository struct{ top, gitDir, common string }

func (r repository) isSubmodule() bool {
	return r.gitDir == r.common && r.gitDir != r.top && r.gitDir != filepath.Join(r.top, ".git")
}

// repositories yields those that are found in some folders.
func repositories(dirs []string) iter.Seq[repository] {
	return func(yield func(repository) bool) {
		for _, dir := range dirs {
			if gitDir, common := repositoryAt(dir); common != "" && !yield(repository{dir, gitDir, common}) {
				return
			}
		}
	}
}

// upFrom returns a folder and those above it, short of any stop. It returns none for a path that is not in full.
func upFrom(dir string, stops ...string) (dirs []string) {
	for below := ""; filepath.IsAbs(dir) && dir != below && (below == "" || !slices.Contains(stops, dir)); below, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// searched returns the working directory and those above it, short of any that git is told to stay out of.
func searched() []string {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	return upFrom(dir, ceilings()...)
}

func ceilings() (dirs []string) {
	resolve := true
	for _, dir := range filepath.SplitList(os.Getenv("GIT_CEILING_DIRECTORIES")) {
		// An empty entry says that those after it are no links, and may be slow to look at.
		resolve = resolve && dir != ""
		if resolve {
			dir, _ = filepath.EvalSymlinks(dir)
		}
		dirs = append(dirs, filepath.Clean(dir))
	}
	return dirs
}

// repositoryAt returns the repository that dir is the top of, or is itself.
// Its common directory is "" if there is none.
func repositoryAt(dir string) (gitDir, common string) {
	ours := func(name string) (fs.FileInfo, bool) {
		info, err := os.Stat(filepath.Join(dir, name))
		return info, err == nil && !disk.IsPlanted(dir, info)
	}
	if info, ok := ours(".git"); ok {
		gitDir = filepath.Join(dir, ".git")
		if !info.IsDir() {
			gitDir = pointedAt(gitDir, "gitdir: ")
		}
		if gitDir != "" {
			common = commonDir(gitDir)
		}
	}
	if common == "" {
		if _, ok := ours("HEAD"); ok {
			return dir, commonDir(dir)
		}
	}
	return gitDir, common
}

// commonDir returns the directory that gitDir shares with the repository's other
// worktrees, or "" if git would not take it for a repository.
func commonDir(gitDir string) string {
	if !isHead(filepath.Join(gitDir, "HEAD")) {
		return ""
	}
	common := pointedAt(filepath.Join(gitDir, "commondir"), "")
	if common == "" {
		common = gitDir
	}
	for _, name := range []string{"objects", "refs"} {
		if info, err := os.Stat(filepath.Join(common, name)); err != nil || !info.IsDir() {
			return ""
		}
	}
	return common
}

// isHead reports whether a file names a branch or a commit.
func isHead(file string) bool {
	if target, err := os.Readlink(file); err == nil {
		return strings.HasPrefix(filepath.ToSlash(target), "refs/")
	}
	text := contents(file)
	if ref, ok := strings.CutPrefix(text, "ref:"); ok {
		return strings.HasPrefix(strings.TrimSpace(ref), "refs/")
	}
	const shortestHash = 40
	return len(text)-len(strings.TrimLeft(text, "0123456789abcdefABCDEF")) >= shortestHash
}

// pointedAt returns the path that a file holds after label, or "".
func pointedAt(file, label string) string {
	path, ok := strings.CutPrefix(contents(file), label)
	path = strings.TrimRight(path, "\r\n")
	switch {
	case !ok || path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}

// contents returns the text of one of git's small files, or "". Anything else may
// bear such a name, and a pipe would never end.
func contents(file string) string {
	const largest = 1 << 20
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(file) // what cannot be read is no repository to git either
	return string(data)
}
