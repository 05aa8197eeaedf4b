package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// Each lane has a folder in the user's cache, for what its host must be given as a file.
const (
	// ownerFile names the lane. Each launch writes it anew.
	ownerFile = "lane"
	// keptFor is how long a folder outlasts the launch, unless its lane is still live.
	keptFor = 7 * 24 * time.Hour
)

// Keep writes a file that only this user can reach, and returns its path.
func (c *Command) Keep(name, content string) string {
	cache, err := cacheFolder()
	owner := string(c.Lane.Name) + "\n" + string(c.Lane.Folder)
	dir := filepath.Join(cache, inbox.DerivedID(owner))
	path := filepath.Join(dir, name)
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(filepath.Join(dir, ownerFile), []byte(owner), 0o600), os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil || !utf8.ValidString(path) {
		c.Fail(fmt.Errorf("cannot keep the host's wiring: %w; make your cache folder writable, or set XDG_CACHE_HOME", cmp.Or(err, errors.New("its path is not UTF-8"))))
	}
	return path
}

func cacheFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sidedoor"), err
}

// CleanCache removes the files that no host uses any more.
func CleanCache() {
	cache, err := cacheFolder()
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(cache)
	for _, entry := range entries {
		dir := filepath.Join(cache, entry.Name())
		if info, err := os.Stat(filepath.Join(dir, ownerFile)); err != nil || time.Since(info.ModTime()) < keptFor {
			continue
		}
		owner, _ := os.ReadFile(filepath.Join(dir, ownerFile))
		if name, folder, ok := strings.Cut(string(owner), "\n"); ok && !store.BoxOf(inbox.Folder(folder), inbox.Name(name)).Live() {
			_ = os.RemoveAll(dir) // the next launch tries again
		}
	}
}
