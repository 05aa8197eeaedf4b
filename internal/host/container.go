package host

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// dockerArgs run the server as this user, so that the other lanes can open what
// it writes, and mount the folder at its own path, so that paths in results hold.
func (w Wiring) dockerArgs() []string {
	args := []string{
		"run", "-i", "--rm", "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "--network", "none",
		"-v", string(w.Folder + ":" + w.Folder),
	}
	env := w.env()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		args = append(args, "-e", name+"="+env[name])
	}
	for _, name := range w.inherited() {
		args = append(args, "-e", name)
	}
	return append(args, w.Image)
}

// prepareMount makes the folder, which Docker would make as root's.
func (w Wiring) prepareMount() error {
	if strings.Contains(string(w.Folder), ":") {
		return fmt.Errorf("a container cannot have %s at the same path, because of its colon; choose another folder with --dir", w.Folder)
	}
	return w.Folder.Create()
}
