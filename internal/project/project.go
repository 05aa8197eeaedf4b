// Package project finds a git project's checkouts and its folder of inboxes, and says how to start its lanes again.
package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
)

// subdir stands in git's common directory, so that all worktrees share
// it and nobody commits it.
const subdir = "sidedoor"

// ErrNoProject means that the working directory is in no git project.
var ErrNoProject = errors.New("this is not a git project, so there is no place for a project folder")

// Init makes the folder of the git project around the working directory. From a
// submodule that is the outermost project, so that all of it meets in one place.
func Init() (inbox.Folder, error) {
	if folder, ok := Folder(); ok {
		return folder, nil
	}
	dirs := gitDirs()
	if len(dirs) == 0 {
		return "", ErrNoProject
	}
	folder := inbox.Folder(filepath.Join(dirs[len(dirs)-1], subdir))
	return folder, disk.Explain(os.MkdirAll(string(folder), 0o700))
}

// Exists reports whether the working directory is in a git project.
func Exists() bool { return len(gitDirs()) > 0 }

// Folder finds the folder that Init made.
func Folder() (inbox.Folder, bool) {
	for _, dir := range gitDirs() {
		path := filepath.Join(dir, subdir)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return inbox.Folder(path), true
		}
	}
	return "", false
}

// Split returns a problem if the project and its submodules have more than one
// folder between them, as they do if a submodule had one before it was added.
func Split() error {
	dirs := gitDirs()
	if len(dirs) == 0 {
		return nil
	}
	var folders []string
	var search func(gitDir string)
	search = func(gitDir string) {
		if _, err := os.Stat(filepath.Join(gitDir, subdir)); err == nil {
			folders = append(folders, filepath.Join(gitDir, subdir))
		}
		_ = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(path string, _ fs.DirEntry, _ error) error {
			if commonDir(path) == "" {
				return nil // it is no repository, but may hold some
			}
			search(path)
			return fs.SkipDir
		})
	}
	search(dirs[len(dirs)-1])
	if len(folders) < 2 {
		return nil
	}
	return problem.New("end the lanes in the second, read their mail, and remove that folder",
		"this project has two folders, and lanes in one cannot reach the other: %s and %s", folders[0], folders[1])
}
