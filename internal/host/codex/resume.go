package codex

import (
	"cmp"
	"slices"

	"sidedoor/internal/host"
)

// addResume makes the command line go back to the lane's own conversation, if that is asked for.
func addResume(c *host.Command) {
	line := parseLine(c.Args)
	words, at := line.words, 0
	if len(words) > 0 && (c.Args[words[0]] == "exec" || c.Args[words[0]] == "e") {
		words, at = words[1:], words[0]+1
	} else if !line.interactive {
		return
	}
	command := "resume"
	if len(words) > 0 && goesBack(c.Args[words[0]]) {
		if !c.Has("--last") {
			return // the person picks one
		}
		at, command = words[0], c.Args[words[0]]
		c.Args = slices.Delete(c.Args, at, at+1)
	}
	if id := c.Resumes(host.Resume{Last: "--last"}); id != "" {
		c.Args = slices.Insert(c.Args, min(at, len(c.Args)), command, id)
	}
	if c.Launch.Resumed && c.Launch.Entry != "" && c.Launch.Entry != c.Launch.Conversation.Entry {
		resetPermissions(c)
	}
}

// resetPermissions spells out what a new conversation would get, before the entry's own flags.
// Otherwise one that has begun keeps what an earlier entry gave it, such as --yolo.
func resetPermissions(c *host.Command) {
	line := parseLine(c.Args)
	config := readConfig(c, line)
	switch {
	case line.moved != nil && line.moved.sandbox+line.moved.profile != "": // Codex refuses to be given both
	case config.Permissions != "":
		c.Prepend("-c", "default_permissions="+tomlString(config.Permissions))
	case config.trusted:
		c.Prepend("-c", "sandbox_mode="+tomlString(cmp.Or(config.Sandbox, "workspace-write")))
	default:
		c.Prepend("-c", "sandbox_mode="+tomlString(cmp.Or(config.Sandbox, "read-only")))
	}
	if approval, isName := config.Approval.(string); isName || config.Approval == nil {
		c.Prepend("-c", "approval_policy="+tomlString(cmp.Or(approval, "on-request")))
	}
}
