package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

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
func (c *Command) Keep(name, content string) (string, error) {
	cache, err := cacheFolder()
	owner := string(c.Lane.Name) + "\n" + string(c.Lane.Folder)
	dir := filepath.Join(cache, inbox.DerivedID(owner))
	path := filepath.Join(dir, name)
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(filepath.Join(dir, ownerFile), []byte(owner), 0o600), os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the host's wiring: %w; make your cache folder writable, or set XDG_CACHE_HOME", err)
	}
	return path, nil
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
	isOurs := regexp.MustCompile(`^[a-z2-7]{12}$`)
	for _, entry := range entries {
		path := filepath.Join(cache, entry.Name())
		info, err := os.Stat(filepath.Join(path, ownerFile))
		if err != nil { // it is from before lanes had folders
			info, err = entry.Info()
		}
		if err != nil || !isOurs.MatchString(entry.Name()) || time.Since(info.ModTime()) < keptFor {
			continue
		}
		owner, _ := os.ReadFile(filepath.Join(path, ownerFile))
		if name, folder, ok := strings.Cut(string(owner), "\n"); !ok || !store.BoxOf(inbox.Folder(folder), inbox.Name(name)).Live() {
			_ = os.RemoveAll(path) // the next launch tries again
		}
	}
}
