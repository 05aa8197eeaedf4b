package codex

import (
	"cmp"
	"strings"

	"sidedoor/internal/host"
)

const instructionsKey = "developer_instructions"

// addRole joins the role to the user's own instructions, which the flag would replace.
func addRole(c *host.Command) {
	if c.Role() == "" {
		return
	}
	line := parseLine(c.Args)
	both := cmp.Or(line.instructions, readConfig(c, line).Instructions) + "\n\n" + c.Role()
	setting := instructionsKey + "=" + tomlString(strings.TrimSpace(both))
	c.Append("-c", setting) // the last one counts
}
