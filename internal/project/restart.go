package project

import (
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"sidedoor/inbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

// TeamFile is the name of the file that lists a team's lanes.
const TeamFile = "sidedoor.toml"

// Restart names the command that brings a lane back, when it is pasted where this process runs.
func Restart(b store.Box) string {
	l, err := b.Launch().Load()
	if err != nil { // its host has started its server, or nothing has
		last, _ := store.Session[store.Presence](b).Load()
		l.Host = last.Host
	}
	if l.Team != "" && !mayList(l.Team, b.Lane) {
		l.Team = ""
	}
	words, dir, end := []string{"sidedoor", "run", string(b.Lane)}, l.Dir, ""
	switch {
	case l.Team != "":
		words[1], dir = "up", l.Team
	case inbox.IsName(l.Host) && err == nil:
		words = append(words, "--resume")
		fallthrough
	case inbox.IsName(l.Host):
		end = " -- " + sanitize.ShellWord(l.Host)
	case err == nil:
		end = " -- PROGRAM"
	}
	if l.FolderGiven {
		words = append(words, "--dir", string(b.Folder))
	}
	if end += "`"; l.Team == "" && l.Host != "" && (l.HadFlags || l.Role != "") {
		end += " and the flags that it had"
	}
	if here, _ := os.Getwd(); filepath.IsAbs(dir) && dir != here {
		return "`" + sanitize.Command("cd", dir) + " && " + sanitize.Command(words...) + end
	}
	return "`" + sanitize.Command(words...) + end
}

// mayList is false if the team's file is gone, or has no entry for a lane. One with a mistake is for up to tell of.
func mayList(team string, lane inbox.Name) bool {
	var file struct{ Lanes map[string]toml.Primitive }
	path := filepath.Join(team, TeamFile)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 2<<20 {
		return false
	}
	_, err := toml.DecodeFile(path, &file)
	_, listed := file.Lanes[string(lane)]
	return listed || err != nil
}
