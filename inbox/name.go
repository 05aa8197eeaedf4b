package inbox

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is the longest lane name in bytes. A name stands twice in some file
// names, and those end at 255 bytes.
const maxName = 80

// A Name is a lane's name, safe to put in a file name and in a list of names.
type Name string

// ParseName trims s and checks that it can name a lane.
func ParseName(s string) (Name, error) {
	s = strings.TrimSpace(s)
	if !IsName(s) {
		return "", notAName(s)
	}
	return Name(s), nil
}

// IsName reports whether s is a lane name exactly as it stands.
func IsName(s string) bool {
	return s != "" && len(s) <= maxName && utf8.ValidString(s) && !strings.Contains(s, "${") && !strings.ContainsFunc(s, notInName)
}

// notAName says why IsName refuses s.
func notAName(s string) error {
	switch {
	case s == "":
		return errors.New("the lane name is empty; give one such as dev")
	case len(s) > maxName:
		return fmt.Errorf("the lane name is %d bytes long; use at most %d", len(s), maxName)
	}
	return fmt.Errorf(`%q is not a lane name; leave out spaces, control characters, ${ and / \ , ; * < > "`, s)
}

func notInName(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		strings.ContainsRune(`/\,;*<>"`, r)
}
