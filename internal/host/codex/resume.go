package codex

import (
	"slices"

	"sidedoor/internal/host"
)

// addResume makes the command line go back to the lane's own conversation, if that is asked for.
func addResume(c *host.Command) {
	words, at := parseLine(c.Args).words, 0
	if len(words) > 0 && (c.Args[words[0]] == "exec" || c.Args[words[0]] == "e") {
		words, at = words[1:], words[0]+1
	} else if !parseLine(c.Args).interactive {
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
}
