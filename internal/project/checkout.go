package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/internal/disk"
)

// Nearest returns a folder, the top of the checkout that it is in and, for a worktree, that of
// the repository which lists it. So a folder cannot claim a repository that does not know it.
func Nearest(folder string) []string {
	for r := range repositories(upFrom(folder)) {
		dirs := []string{folder, r.top}
		dotGit, _ := os.Stat(filepath.Join(r.top, ".git"))
		listed, _ := os.Stat(pointedAt(filepath.Join(r.gitDir, "gitdir"), ""))
		if os.SameFile(dotGit, listed) && filepath.Dir(r.gitDir) == filepath.Join(r.common, "worktrees") && filepath.Base(r.common) == ".git" {
			dirs = append(dirs, filepath.Dir(r.common))
		}
		return slices.Compact(dirs)
	}
	return []string{folder}
}

// UpToTop returns a folder and those above it in its checkout, if it is in one.
func UpToTop(folder string) []string {
	for r := range repositories(upFrom(folder)) {
		dirs := upFrom(folder)
		return dirs[:slices.Index(dirs, r.top)+1]
	}
	return []string{folder}
}

// Branch returns the one that is checked out in a folder, or "" if none is.
func Branch(dir string) string {
	for r := range repositories(upFrom(dir)) {
		name, ok := strings.CutPrefix(strings.TrimSpace(contents(filepath.Join(r.gitDir, "HEAD"))), "ref: refs/heads/")
		if ok && name != ".invalid" { // as it always is where git keeps a reftable
			return name
		}
		break
	}
	return ""
}

// FindFiles returns the files of some name from the working directory up to the
// project's top, and then any at the top of a worktree's repository.
// Outside a project it looks only in the working directory.
func FindFiles(name string) (paths []string) {
	above := searched()
	dirs := above[:min(1, len(above))]
	for r := range repositories(above) {
		if dirs = slices.Concat(above[:slices.Index(above, r.top)], Nearest(r.top)); !r.isSubmodule() {
			break
		}
	}
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && !disk.IsPlanted(dir, info) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
