// Package npx gives a binary that npx started a path that a host's settings can keep.
// npx runs it from a cache, which an upgrade or a clean-up empties.
package npx

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// cacheName is the folder of npm's cache that npx installs into.
const cacheName = "_npx"

// LastingPath returns program or, if that is in npx's cache, a copy in the user's data folder.
// Each build has its own copy, so no lane's binary changes while it runs.
func LastingPath(program string) (string, error) {
	if !slices.Contains(strings.Split(filepath.ToSlash(program), "/"), cacheName) {
		return program, nil
	}
	path, err := keep(program)
	if err != nil {
		return "", fmt.Errorf("cannot copy this program out of npx's cache: %w; set XDG_DATA_HOME to a folder that you can write to", err)
	}
	return path, nil
}

func keep(program string) (string, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	data, err := dataFolder()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(binary)
	path := filepath.Join(data, "sidedoor", fmt.Sprintf("%x", sum[:6]), filepath.Base(program))
	if there, err := os.Stat(path); err == nil && there.Size() == int64(len(binary)) {
		return path, nil
	}
	return path, writeProgram(path, binary)
}

// dataFolder is not the user's cache folder, which may be emptied as well.
func dataFolder() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// writeProgram renames, as lanes that start together must each find a whole file.
func writeProgram(path string, binary []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(binary)
	if err := errors.Join(err, draft.Chmod(0o700), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
