package lane

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"sidedoor/inbox"
)

// KnownLanes suggests the lane that a mistyped name was meant for. It remembers
// the folder's listing, which in a crowded /tmp costs as much as many sends.
type KnownLanes struct {
	Folder inbox.Folder

	mu       sync.Mutex
	names    []inbox.Name
	modified time.Time // of the folder, when it was listed
	listed   time.Time
	took     time.Duration
}

// Nearest returns the known name most like target, or "" if none is alike.
func (k *KnownLanes) Nearest(target inbox.Name) (best inbox.Name) {
	want := strings.ToLower(string(target))
	least := -1
	for _, name := range k.list() {
		have := strings.ToLower(string(name))
		distance := levenshtein.ComputeDistance(want, have)
		alike := distance <= max(2, utf8.RuneCountInString(want)/2) || strings.Contains(have, want) || strings.Contains(want, have)
		if alike && (least < 0 || distance < least) {
			best, least = name, distance
		}
	}
	return best
}

// list spends at most a twentieth of the time on listing. Each send to a new
// name changes the folder, so listing at each change would be quadratic.
func (k *KnownLanes) list() []inbox.Name {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := os.Stat(string(k.Folder))
	if err != nil {
		return nil
	}
	if age := time.Since(k.listed); age >= 20*k.took && (age > time.Second || !info.ModTime().Equal(k.modified)) {
		k.modified, k.listed = info.ModTime(), time.Now()
		k.names = knownNames(k.Folder, func(inbox.Name) bool { return true })
		k.took = time.Since(k.listed)
	}
	return k.names
}

// knownNames returns, sorted, the known lanes whose names match.
func knownNames(folder inbox.Folder, match func(inbox.Name) bool) (names []inbox.Name) {
	listing, _ := folder.List() // whoever goes on to use the folder gets the error
	for name, files := range listing {
		if name != Human && match(name) && files.Known() {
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
	if runtime.GOOS == "linux" && l.Box().Known() { // elsewhere, those can be the other name's files
		return nil
	}
	twins := knownNames(l.Folder, func(name inbox.Name) bool { return strings.EqualFold(string(name), string(l.Name)) })
	if len(twins) == 0 || slices.Contains(twins, l.Name) {
		return nil
	}
	return fmt.Errorf("lane %s differs from the known lane %s only by letter case, and on macOS and Windows the two are one file; use %[2]s, or another name", l.Name, twins[0])
}

// makeKnown records that a lane which has only had readers exists, once more than
// a look at it says so: the reader goes by that name, or it has taken mail. A
// name that may be a slip for another lane's must also have sent something.
func (l *Lane) makeKnown(m *Mailbox, taken []inbox.Message) error {
	if !m.read.Visitor || m.isCorrupt() {
		return nil
	}
	if l.Visitor && (len(taken) == 0 || l.mayBeASlip() && !l.hasWrittenTo(taken)) {
		return nil
	}
	return m.change(func() error {
		m.read.Visitor = false
		return nil
	})
}

func (l *Lane) mayBeASlip() bool {
	nearest := l.known.Nearest(l.Name)
	distance := levenshtein.ComputeDistance(string(nearest), string(l.Name))
	return nearest != "" && nearest != l.Name && distance <= 2 && distance < utf8.RuneCountInString(string(l.Name))
}

// hasWrittenTo reports whether the sender of some message has had mail from this lane.
func (l *Lane) hasWrittenTo(messages []inbox.Message) bool {
	var senders []inbox.Name
	for _, message := range messages {
		if from := message.From(); inbox.IsName(from) && from != string(l.Name) {
			senders = append(senders, inbox.Name(from))
		}
	}
	return slices.ContainsFunc(distinct(senders), func(sender inbox.Name) bool {
		_, wrote := lookBack(l.Folder.Box(sender), "", l.Name)
		return wrote
	})
}

// recentLines is how far back mail counts as evidence that its sender exists.
const recentLines = 1000

// lookBack goes through a lane's recent mail for who sent the message with an
// id, and for any message from a sender.
func lookBack(box inbox.Box, id string, sender inbox.Name) (author inbox.Name, wrote bool) {
	m, err := Open(box)
	if err != nil {
		return "", false
	}
	defer m.Close()
	look := func(in *Mailbox, line inbox.Line) bool {
		e := in.Entry(line)
		if id != "" && e.Message.ID == id && inbox.IsName(e.From) {
			author = inbox.Name(e.From)
		}
		wrote = wrote || e.From == string(sender)
		return true
	}
	_ = m.eachOfLast(recentLines, look, func(inbox.Line) error { return nil })
	return author, wrote
}
