package lane

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"sidedoor/inbox"
	"sidedoor/sanitize"
)

// outlook returns a target's state and any reason to doubt that a message from
// this lane will be read there.
func (l *Lane) outlook(target inbox.Name, replyTo string) (State, string) {
	v, err := l.look(target)
	state := v.state()
	switch {
	case err != nil:
		return state, fmt.Sprintf("Cannot tell whether %s admits this sender: %v.", target, err)
	case !v.gate.Admits(string(l.Name)):
		return state, fmt.Sprintf("The allowlist of %s blocks %s, so it will not see this message. That lane must be restarted with %[2]s in --allow or %s.", target, l.Name, EnvAllow)
	case v.remote() != nil && slices.Contains(v.remote().Refused, string(l.Name)):
		return state, fmt.Sprintf("NATS does not let this machine send as %s, so the bridge will not carry this message to %s.", l.Name, target)
	case state != Unknown:
		return state, ""
	case v.remote() != nil:
		return state, fmt.Sprintf("No machine has yet claimed lane %s over the bridge. The message waits until one does.", target)
	}

	var guess inbox.Name
	if replyTo != "" {
		var wrote bool
		if guess, wrote = l.authorOf(replyTo, target); wrote {
			return Offline, "" // whoever wrote to us exists, even if it keeps no files
		}
	}
	if guess == "" {
		guess = nearest(target, l.known.in(l.Folder))
	}
	doubt := fmt.Sprintf("No session or reader has ever been seen on lane %s in %s.", target, l.Folder)
	if guess != "" {
		doubt += fmt.Sprintf(" Did you mean %s?", guess)
	} else {
		doubt += " Check the name with 'sidedoor lanes', or start that lane."
	}
	return Unknown, doubt
}

// awaitsFirstPrompt reports whether a live lane's host has no conversation to wake.
func awaitsFirstPrompt(box inbox.Box) bool {
	session, found, _ := box.HostSession()
	return found && session.Thread == ""
}

// authorOf looks through our recent mail for who sent the message with an id,
// and for any message from target.
func (l *Lane) authorOf(id string, target inbox.Name) (author inbox.Name, targetWrote bool) {
	const recent = 1000
	v, file, err := l.open(l.Name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	_, _ = file.Rewind(recent, func(line inbox.Line) bool {
		m := inbox.Parse(line.Text)
		if m.ID == id && inbox.IsName(m.From()) && v.gate.Admits(m.From()) {
			author = inbox.Name(m.From())
		}
		targetWrote = targetWrote || m.From() == string(target)
		return true
	})
	return author, targetWrote
}

// nearest returns the name most like target, or "" if none is alike.
func nearest(target inbox.Name, names []inbox.Name) (best inbox.Name) {
	want := strings.ToLower(string(target))
	least := -1
	for _, name := range names {
		have := strings.ToLower(string(name))
		distance := levenshtein.ComputeDistance(want, have)
		alike := distance <= max(2, utf8.RuneCountInString(want)/2) || strings.Contains(have, want) || strings.Contains(want, have)
		if alike && (least < 0 || distance < least) {
			best, least = name, distance
		}
	}
	return best
}

// knownNames remembers which lanes have been seen, as listing a crowded /tmp
// costs many sends. Only suggestions rest on it.
type knownNames struct {
	mu       sync.Mutex
	names    []inbox.Name
	modified time.Time // of the folder, when it was listed
	listed   time.Time
}

func (k *knownNames) in(folder inbox.Folder) []inbox.Name {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := os.Stat(string(folder))
	if err != nil {
		return nil
	}
	if !info.ModTime().Equal(k.modified) || time.Since(k.listed) > time.Second {
		names, _ := folder.Lanes()
		k.names = slices.DeleteFunc(names, func(n inbox.Name) bool { return !folder.Box(n).Seen() })
		k.modified, k.listed = info.ModTime(), time.Now()
	}
	return k.names
}

// unrungKeys warns of the meta keys that the doorbell leaves out.
func unrungKeys(meta inbox.Meta) string {
	var keys []string
	for key, value := range meta.All() {
		if sanitize.Rings(key, value) {
			continue
		}
		if len(keys) == 10 {
			keys = append(keys, "and more")
			break
		}
		keys = append(keys, fmt.Sprintf("%.80q", key))
	}
	if keys == nil {
		return ""
	}
	return "These meta keys are stored but will not appear in the doorbell: " + strings.Join(keys, ", ") +
		". Use keys of letters, digits and _ (not source, doorbell or message_id) with values other than null."
}
