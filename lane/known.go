package lane

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// Nearest returns the known lane that a mistyped name was most likely meant for, or "" if none is alike.
func Nearest(folder inbox.Folder, typed inbox.Name) (best inbox.Name) {
	want, least := strings.ToLower(string(typed)), -1
	distance := func(name inbox.Name) int { return levenshtein.ComputeDistance(want, strings.ToLower(string(name))) }
	alike := func(name inbox.Name) bool {
		have := strings.ToLower(string(name))
		return distance(name) <= max(2, utf8.RuneCountInString(want)/2) || strings.Contains(have, want) || strings.Contains(want, have)
	}
	for _, name := range knownNames(store.RecentList(folder), alike) {
		if d := distance(name); least < 0 || d < least {
			best, least = name, d
		}
	}
	return best
}

// knownNames returns, sorted, the known lanes whose names match.
func knownNames(listing store.Listing, match func(inbox.Name) bool) (names []inbox.Name) {
	for name, files := range listing {
		if name != Human && files.MayBeKnown() && match(name) && files.Known() {
			names = append(names, name)
		}
	}
	if match(Human) {
		names = append(names, Human)
	}
	slices.Sort(names)
	return names
}

// checkCase refuses a new name that differs from a known one only by letter case.
func (l *Lane) checkCase() error {
	if l.card.Load() != nil || runtime.GOOS == "linux" && l.Box().Known() { // elsewhere, those can be the other name's files
		return nil
	}
	listing, _ := store.List(l.Folder) // whoever goes on to use the folder gets the error
	twins := knownNames(listing, func(name inbox.Name) bool { return strings.EqualFold(string(name), string(l.Name)) })
	if len(twins) == 0 || slices.Contains(twins, l.Name) {
		return nil
	}
	return fmt.Errorf("lane %s differs from the known lane %s only by letter case, and on macOS and Windows the two are one file; use %[2]s, or another name", l.Name, twins[0])
}

// makeKnown records that a lane which has only had readers exists, once more than
// a look at it says so: the reader goes by that name, or it has taken mail. A
// name that may be a slip for another lane's must also have sent something.
func (l *Lane) makeKnown(m *mailbox.Mailbox, taken []inbox.Message) error {
	if !m.IsVisited() || l.Visitor && (len(taken) == 0 || IsSlipFor(l.Name, Nearest(l.Folder, l.Name)) && !l.hasWrittenTo(taken)) {
		return nil
	}
	return m.MakeKnown()
}

// IsSlipFor reports whether a name is a letter or two from another.
func IsSlipFor(typed, meant inbox.Name) bool {
	distance := levenshtein.ComputeDistance(string(meant), string(typed))
	return meant != "" && distance > 0 && distance <= 2 && distance < utf8.RuneCountInString(string(typed))
}

// hasWrittenTo reports whether the sender of some message has had mail from this lane.
func (l *Lane) hasWrittenTo(messages []inbox.Message) bool {
	var senders []inbox.Name
	for _, message := range messages {
		if from := message.From(); inbox.IsName(from) && from != string(l.Name) {
			senders = append(senders, inbox.Name(from))
		}
	}
	return slices.ContainsFunc(distinct(senders), func(sender inbox.Name) bool { return hasMailFrom(l.Box().Of(sender), l.Name) })
}

// hasMailFrom goes by a lane's recent mail.
func hasMailFrom(box store.Box, sender inbox.Name) (has bool) {
	mailbox.Recent(box, string(sender), func(e mailbox.Entry) bool {
		has = e.From == string(sender)
		return !has
	})
	return has
}

// Doubt is for a read that found nothing. It says why the name or the folder may be wrong, or is "".
func (l *Lane) Doubt() string {
	m, err := l.open()
	if err != nil {
		return ""
	}
	defer m.Close()
	if m.Card != nil || m.Size() > 0 || m.Edition() > 0 {
		return ""
	}
	others, _ := store.Lanes(l.Folder)
	if others = slices.DeleteFunc(others, func(name inbox.Name) bool { return name == l.Name }); len(others) == 0 {
		return fmt.Sprintf("no lane has had mail in %s; if yours meet elsewhere, give --dir or %s", l.Folder, EnvDir)
	}
	for _, name := range slices.DeleteFunc(others, func(name inbox.Name) bool { return !IsSlipFor(l.Name, name) }) {
		if unread := mailbox.StatusOf(l.Box().Of(name)).Unread; unread.Count > 0 {
			return fmt.Sprintf("lane %s has never had mail, but %s has %s unread; did you mean that?", l.Name, name, unread)
		}
	}
	if l.Name == Human {
		return ""
	}
	return fmt.Sprintf("lane %s has never had mail in %s; 'sidedoor lanes' lists those that have", l.Name, l.Folder)
}
