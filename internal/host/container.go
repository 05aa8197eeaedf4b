package host

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sidedoor/internal/disk"
	"sidedoor/lane"
)

// dockerArgs run the server as this user, so that the other lanes can open what
// it writes, and mount the folder at its own path, so that paths in results hold.
func (w Wiring) dockerArgs() []string {
	args := []string{"run", "-i", "--rm"}
	if os.Getuid() >= 0 { // Windows has no such ids
		args = append(args, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()))
	}
	inside := pathInContainer(string(w.Folder))
	args = append(args, "--network", "none", "-v", string(w.Folder)+":"+inside)
	env := w.Env()
	env[lane.EnvDir] = inside
	for _, name := range slices.Sorted(maps.Keys(env)) {
		args = append(args, "-e", name+"="+env[name])
	}
	for _, name := range w.Inherited() {
		args = append(args, "-e", name)
	}
	return append(args, w.Image)
}

// pathInContainer is the same path, but that C:\lanes becomes /c/lanes.
func pathInContainer(path string) string {
	if drive, rest, ok := strings.Cut(path, `:\`); ok && len(drive) == 1 {
		return "/" + strings.ToLower(drive) + "/" + strings.ReplaceAll(rest, `\`, "/")
	}
	return path
}

// PrepareMount makes the folder, which Docker would make as root's.
func (w Wiring) PrepareMount() error {
	if strings.Contains(pathInContainer(string(w.Folder)), ":") {
		return fmt.Errorf("a container cannot have %s at the same path, because of its colon; choose another folder with --dir", w.Folder)
	}
	return disk.Explain(os.MkdirAll(string(w.Folder), 0o700))
}
