package lane

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"sidedoor/inbox"
)

// projectSubdir stands in git's common directory, so that all worktrees share
// it and nobody commits it.
const projectSubdir = "sidedoor"

// InitProject makes the folder of the git project around the working directory.
func InitProject() (inbox.Folder, error) {
	if folder, ok := projectFolder(); ok {
		return folder, nil
	}
	dirs := gitDirs()
	if len(dirs) == 0 {
		return "", errors.New("this is not a git project, so there is no place for a project folder; " +
			"set " + EnvDir + " to the same folder for every lane instead (without it, lanes meet in " + string(SharedFolder()) + ")")
	}
	folder := inbox.Folder(filepath.Join(dirs[0], projectSubdir))
	return folder, folder.Create()
}

// projectFolder finds the folder that InitProject made.
func projectFolder() (inbox.Folder, bool) {
	for _, dir := range gitDirs() {
		path := filepath.Join(dir, projectSubdir)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return inbox.Folder(path), true
		}
	}
	return "", false
}

// gitDirs returns the common directory of the repository around the working
// directory and, for a submodule, those of the repositories around that. It
// reads git's files itself, since running git would double the start-up time.
func gitDirs() (dirs []string) {
	dir, err := filepath.Abs(".")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for below := ""; err == nil && dir != below; below, dir = dir, filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		info, err := os.Stat(dotGit)
		switch {
		case err != nil || inbox.Folder(dir).Planted(info):
		case info.IsDir():
			return append(dirs, dotGit)
		case info.Mode().IsRegular():
			gitDir := pointedAt(dotGit, "gitdir:")
			if gitDir == "" {
				continue
			}
			if common := pointedAt(filepath.Join(gitDir, "commondir"), ""); common != "" {
				// A submodule's worktree can be anywhere, but its repository lies in the project's.
				outer, _, inside := strings.Cut(common, filepath.FromSlash("/.git/"))
				if dirs = append(dirs, common); inside {
					dirs = append(dirs, filepath.Join(outer, ".git"))
				}
				return dirs
			}
			dirs = append(dirs, gitDir)
		}
	}
	return dirs
}

// pointedAt returns the path that a file holds after label, or "".
func pointedAt(file, label string) string {
	data, err := os.ReadFile(file)
	path, ok := strings.CutPrefix(string(data), label)
	if err != nil || !ok {
		return ""
	}
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}
