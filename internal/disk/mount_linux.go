package disk

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// imageUser is the Dockerfile's USER, which stands for nobody on the host.
const imageUser = 65532

// CheckMount is for a process in a container. It reports why mail written to
// the folder would vanish with the container, or be closed to the other lanes.
func CheckMount(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || !outlivesContainer(dir) {
		return fmt.Errorf(`%s is not a folder mounted from the host, so mail would vanish with this container; `+
			`add -v FOLDER:FOLDER -e LANE_INBOX_DIR=FOLDER --user "$(id -u):$(id -g)" to docker run`, dir)
	}
	want := stat(info)
	if groups, _ := os.Getgroups(); slices.Contains(append(groups, os.Getegid()), sharedWith(dir)) {
		return nil
	}
	if isPublic(dir) {
		want = othersLanes(dir)
		if want == nil && (self == imageUser || isSubordinate()) {
			return fmt.Errorf(`this container's user is nobody on the host, so other lanes could not open its mail in %s; `+
				`add --user "$(id -u):$(id -g)" to docker run (--user 0:0 if the engine is rootless)`, dir)
		}
	}
	if want != nil && int(want.Uid) != self {
		return fmt.Errorf("this container runs as user %d, but the lanes in %s are user %d's and could not open its mail; "+
			"add --user %[3]d:%d to docker run, or mount a folder of your own", self, dir, want.Uid, want.Gid)
	}
	return nil
}

func outlivesContainer(dir string) bool {
	path, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return !strings.HasPrefix(path+"/", m.Mountpoint+"/"), false // which also skips the root
	})
	if len(mounts) == 0 {
		return false
	}
	slices.SortStableFunc(mounts, func(a, b *mountinfo.Info) int { return len(a.Mountpoint) - len(b.Mountpoint) })
	mount := mounts[len(mounts)-1]
	if mount.FSType == "tmpfs" && mount.Root == "/" {
		// The container's own (--tmpfs, --read-only) is empty; a host's /tmp is not.
		files, _ := os.ReadDir(mount.Mountpoint)
		return len(files) > 0
	}
	return !regexp.MustCompile(`/volumes/[0-9a-f]{64}/_data$`).MatchString(mount.Root) // --rm removes an unnamed volume
}

// othersLanes returns the owner of the folder's inboxes, unless one is ours.
func othersLanes(dir string) (owner *syscall.Stat_t) {
	names, _ := fs.Glob(os.DirFS(dir), "chan-*-in.jsonl")
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			owner = stat(info)
			if ownedByUs(info) {
				return nil
			}
		}
	}
	return owner
}

// isSubordinate reports whether our user is one of the range that a rootless
// engine lends out, rather than the person who started it.
func isSubordinate() bool {
	table, _ := os.ReadFile("/proc/self/uid_map")
	for line := range strings.Lines(string(table)) {
		var inside, outside, count int64
		if _, err := fmt.Sscan(line, &inside, &outside, &count); err == nil && int64(self) >= inside && int64(self) < inside+count {
			return inside != outside && count > 1
		}
	}
	return false
}
