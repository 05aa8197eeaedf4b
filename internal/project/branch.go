package project

import (
	"path/filepath"
	"strings"
)

// Branch returns the one that is checked out in a folder, or "" if none is.
func Branch(dir string) string {
	for below := ""; filepath.IsAbs(dir) && dir != below; below, dir = dir, filepath.Dir(dir) {
		if gitDir, common := repositoryAt(dir); common != "" {
			name, ok := strings.CutPrefix(strings.TrimSpace(contents(filepath.Join(gitDir, "HEAD"))), "ref: refs/heads/")
			if !ok || name == ".invalid" { // as it always is where git keeps a reftable
				return ""
			}
			return name
		}
	}
	return ""
}
