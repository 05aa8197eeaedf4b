package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in a release build.
var release string

// version returns the release or, failing that, the commit that Go stamped in.
func version() string {
	if release != "" {
		return release
	}
	commit, dirty := "devel", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("%.12s", setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				dirty = "+dirty"
			}
		}
	}
	return commit + dirty
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release, or the commit that this was built from",
		Run:   func(*cobra.Command, []string) { fmt.Println("sidedoor", version()) },
	}
}
