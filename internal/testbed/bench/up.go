//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sidedoor/internal/testbed/hostlab"
)

// up times a team whose hosts are scripts that are ready at once, on a tmux server of its own.
func up() {
	heading("Command", "1 lane", "10 lanes", "50 lanes")
	var times [3][]string
	for _, lanes := range []int{1, 10, 50} {
		home := scratch(*disk)
		var file strings.Builder
		for i := range lanes {
			fmt.Fprintf(&file, "[lanes.lane%d]\nrun = \"qwen\"\nrole = %q\n", i, text(500))
		}
		check(os.WriteFile(filepath.Join(home, "sidedoor.toml"), []byte(file.String()), 0o600))
		check(os.WriteFile(filepath.Join(home, "qwen"), []byte(hostlab.StandIn), 0o700))
		check(os.Symlink(must(filepath.Abs(*ours)), filepath.Join(home, "sidedoor")))
		var samples [3][]float64
		for range *rounds {
			for i, step := range [][2]string{{"up -d --yes", "started"}, {"up -d", "already running"}, {"down", "ended"}} {
				cmd := exec.Command(filepath.Join(home, "sidedoor"), strings.Fields(step[0])...)
				cmd.Dir, cmd.Env = home, []string{"PATH=" + home + ":/usr/bin:/bin", "HOME=" + home, "TMUX_TMPDIR=" + home, "LANE_INBOX_DIR=" + home + "/lanes"}
				samples[i] = append(samples[i], ms(func() {
					if said := string(must(cmd.Output())); strings.Count(said, step[1]) != lanes {
						check(fmt.Errorf("%s says: %s", step[0], said))
					}
				}))
			}
		}
		for i := range times {
			times[i] = append(times[i], figure(median(samples[i]), "ms"))
		}
	}
	for i, name := range []string{"`up`", "`up`, with all running", "`down`"} {
		row(append([]string{name}, times[i]...)...)
	}
}
