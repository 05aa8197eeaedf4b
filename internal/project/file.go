package project

import (
	"os"
	"path/filepath"
	"slices"

	"sidedoor/internal/disk"
)

// FindFiles returns the files of some name from the working directory up to the
// project's top, and then any at the top of a worktree's repository.
// Outside a project it looks only in the working directory.
func FindFiles(name string) (paths []string) {
	var dirs []string
	for dir := range searched() {
		dirs = append(dirs, dir)
	}
	top := 0
	for i, dir := range dirs {
		if gitDir, common := repositoryAt(dir); common != "" {
			if top = i; gitDir != common || gitDir == filepath.Join(dir, ".git") { // so it is no submodule
				break
			}
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	for _, dir := range slices.Compact(slices.Concat(dirs[:top+1], Roots(dirs[top]))) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && !disk.IsPlanted(dir, info) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
