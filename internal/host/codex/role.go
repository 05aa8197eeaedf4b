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

const instructionsKey = "developer_instructions"

// userConfig is the little that matters of one of Codex's configuration files.
type userConfig struct {
	Instructions string `toml:"developer_instructions"`
	Projects     map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

// addRole joins the role to the user's own instructions, which the flag would replace.
func addRole(c *host.Command) {
	if c.Role() == "" {
		return
	}
	line := parseLine(c.Args)
	both := cmp.Or(line.instructions, configuredInstructions(c, line)) + "\n\n" + c.Role()
	setting := instructionsKey + "=" + tomlString(strings.TrimSpace(both))
	c.Args = slices.Insert(c.Args, len(c.Options()), "-c", setting) // the last one counts
}

// configuredInstructions reads the files in Codex's order. One that is broken is for Codex to tell of.
func configuredInstructions(c *host.Command, line commandLine) string {
	var all userConfig
	userHome, _ := os.UserHomeDir()
	home := cmp.Or(c.Getenv("CODEX_HOME"), filepath.Join(userHome, ".codex"))
	for _, path := range []string{"/etc/codex/config.toml", filepath.Join(home, "config.toml"), filepath.Join(home, line.profile+".config.toml")} {
		_, _ = toml.DecodeFile(path, &all)
	}
	dir, _ := filepath.Abs(line.dir)
	nearest := append([]string{dir}, project.Roots(dir)...)
	at := slices.IndexFunc(nearest, func(path string) bool { return all.Projects[path].Trust != "" })
	if at < 0 || all.Projects[nearest[at]].Trust != "trusted" {
		return all.Instructions
	}
	for top := nearest[min(1, len(nearest)-1)]; ; dir = filepath.Dir(dir) {
		var own userConfig
		if _, _ = toml.DecodeFile(filepath.Join(dir, ".codex", "config.toml"), &own); own.Instructions != "" || dir == top {
			return cmp.Or(own.Instructions, all.Instructions)
		}
	}
}

// valueOf reads a setting's value as Codex does: as a TOML string if it is one, and else as it stands.
func valueOf(text string) string {
	var read struct{ Value string }
	if _, err := toml.Decode("value="+text, &read); err != nil {
		return strings.TrimSpace(text)
	}
	return read.Value
}

// newRole is for a resumed conversation, which keeps its first instructions until it is compacted.
func newRole(c *host.Command) string {
	if !c.RoleHasChanged() {
		return ""
	}
	return "The role that you were given before holds no longer.\n" + c.Role()
}
