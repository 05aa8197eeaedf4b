package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sidedoor/inbox"
)

// cachePath returns a path that only this user can reach, named after what it is for.
func cachePath(key string) (string, error) {
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "sidedoor")
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the host's wiring: %w; make your cache folder writable, or set XDG_CACHE_HOME", err)
	}
	return filepath.Join(cache, inbox.DerivedID(key)), nil
}

// keepFiles puts files that a host must be given into a folder of the user's
// cache, and returns that. The same files always get the same folder.
func keepFiles(files map[string]string) (dir string, err error) {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		key.WriteString(name + "\x00" + files[name] + "\x00")
	}
	if dir, err = cachePath(key.String()); err != nil {
		return "", err
	}
	for name, content := range files {
		if err := keepFile(filepath.Join(dir, name), content); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// keepFile renames, as another lane's host may be reading the file.
func keepFile(path, content string) error {
	if there, err := os.ReadFile(path); err == nil && string(there) == content {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + inbox.NewID()
	if err := os.WriteFile(draft, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
