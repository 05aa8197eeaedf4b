package host

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

// A Resume says how a host's command line goes back to a conversation.
type Resume struct {
	// Last are its flags for the folder's latest one, which may be another lane's.
	// Chosen are those by which the person picks one.
	Last, Chosen string
	// InPlace is set if a conversation cannot follow its lane to another folder.
	InPlace bool
	// Has reports whether the host still has one. It is nil to go by the transcript.
	Has func(id string) bool
}

// isID keeps what the lanes' folder holds from being taken for a flag or a path.
var isID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w-]{0,99}$`) })

// Resumes returns the id of the conversation that the lane is to go back to, or "".
// It takes the host's own flags for the last one off the command line.
func (c *Command) Resumes(how Resume) string {
	if c.Has(strings.Fields(how.Chosen)...) {
		return ""
	}
	options := len(c.Options())
	kept := slices.DeleteFunc(slices.Clone(c.Options()), func(arg string) bool { return slices.Contains(strings.Fields(how.Last), arg) })
	c.Args = append(kept, c.Args[options:]...)
	switch last := c.Launch.Conversation; {
	case !c.Resume && len(kept) == options:
	case last.ID == "" && c.Resume: // it is the lane's first start
	case last.ID == "":
		c.Launch.Note = "anew: it has no conversation of its own yet"
	case last.Host != c.Launch.Host:
		c.Launch.Note = "anew: its last conversation was on another host"
	case how.InPlace && !isHere(last.Dir):
		c.Launch.Note = "anew: its last conversation was in another folder"
	case !isID().MatchString(last.ID) || !how.has(last):
		c.Launch.Note = "anew: its last conversation is gone, or was empty"
	default:
		c.Launch.Resumed = true
		return last.ID
	}
	return ""
}

func isHere(dir string) bool {
	there, _ := os.Stat(dir)
	here, _ := os.Stat(".")
	return os.SameFile(there, here)
}

func (r Resume) has(last store.Conversation) bool {
	if r.Has != nil {
		return r.Has(last.ID)
	}
	_, err := os.Stat(last.Transcript)
	return err == nil || last.Transcript == ""
}

// Role returns the lane's role as its model is to read it, or "". The heading also keeps
// a host from taking the role's first character for a flag's, or for a quote.
func (c *Command) Role() string {
	if c.Launch.Role == "" {
		return ""
	}
	return "Your role, as lane " + string(c.Lane.Name) + ":\n" + c.Launch.Role
}

// RoleHasChanged reports whether the lane resumes a conversation that has had another role.
func (c *Command) RoleHasChanged() bool {
	return c.Launch.Resumed && c.Launch.Conversation.Role != inbox.DerivedID(c.Launch.Role)
}

// DropsMode records whether the command names a mode of permissions. It reports whether the lane
// resumes a conversation that would keep the mode of an earlier entry, as this one names none.
func (c *Command) DropsMode(named bool) bool {
	c.Launch.HadMode = named
	return !named && c.Launch.Resumed && c.Launch.Entry != "" && c.Launch.Conversation.HadMode
}

// AddRoleTo adds the role to a flag of which a host takes only the last.
func (c *Command) AddRoleTo(flag string) {
	if c.Role() == "" {
		return
	}
	options := c.Options()
	for i, arg := range slices.Backward(options) {
		if strings.HasPrefix(arg, flag+"=") || i > 0 && options[i-1] == flag {
			options[i] += "\n\n" + c.Role()
			return
		}
	}
	c.Prepend(flag + "=" + c.Role())
}
