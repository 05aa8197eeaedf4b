package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"sidedoor/internal/host"
	"sidedoor/internal/project"
)

// A userConfig is the little that matters of Codex's configuration files.
type userConfig struct {
	Instructions string `toml:"developer_instructions"`
	Sandbox      string `toml:"sandbox_mode"`
	Approval     any    `toml:"approval_policy"` // a name, or a table
	Permissions  string `toml:"default_permissions"`
	Projects     map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
	trusted bool
}

// readConfig reads the files in Codex's order. One that is broken is for Codex to tell of.
func readConfig(c *host.Command, line commandLine) (all userConfig) {
	userHome, _ := os.UserHomeDir()
	home := cmp.Or(c.Getenv("CODEX_HOME"), filepath.Join(userHome, ".codex"))
	for _, path := range []string{"/etc/codex/config.toml", filepath.Join(home, "config.toml"), filepath.Join(home, line.profile+".config.toml")} {
		_, _ = toml.DecodeFile(path, &all)
	}
	dir, _ := filepath.Abs(line.dir)
	nearest := project.Nearest(dir)
	at := slices.IndexFunc(nearest, func(path string) bool { return all.Projects[path].Trust != "" })
	if all.trusted = at >= 0 && all.Projects[nearest[at]].Trust == "trusted"; !all.trusted {
		return all
	}
	for _, folder := range slices.Backward(project.UpToTop(dir)) {
		_, _ = toml.DecodeFile(filepath.Join(folder, ".codex", "config.toml"), &all)
	}
	return all
}

// valueOf reads a setting's value as Codex does: as a TOML string if it is one, and else as it stands.
func valueOf(text string) string {
	var read struct{ Value string }
	if _, err := toml.Decode("value="+text, &read); err != nil {
		return strings.TrimSpace(text)
	}
	return read.Value
}
