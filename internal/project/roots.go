package project

import (
	"os"
	"path/filepath"
)

// Roots returns the top of the checkout that a folder is in and, for a worktree, that of
// the repository which lists it. So a folder cannot claim a repository that does not know it.
func Roots(folder string) []string {
	for below := ""; folder != below; below, folder = folder, filepath.Dir(folder) {
		dotGit := filepath.Join(folder, ".git")
		info, err := os.Stat(dotGit)
		if err != nil {
			continue
		}
		gitDir := pointedAt(dotGit, "gitdir: ")
		listed, _ := os.Stat(pointedAt(filepath.Join(gitDir, "gitdir"), ""))
		if common := filepath.Dir(filepath.Dir(gitDir)); os.SameFile(info, listed) && filepath.Base(filepath.Dir(gitDir)) == "worktrees" && filepath.Base(common) == ".git" {
			return []string{folder, filepath.Dir(common)}
		}
		return []string{folder}
	}
	return nil
}
