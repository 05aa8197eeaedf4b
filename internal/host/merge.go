package host

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tailscale/hujson"

	"sidedoor/internal/agent"
)

// withUsers adds our settings to the user's own, which may be empty or have
// comments. Their keys keep their order, which decides between some hosts' rules.
func withUsers(theirs []byte, ours any) (string, error) {
	text := JSON(ours)
	theirs = bytes.TrimSpace(bytes.TrimPrefix(theirs, []byte("\ufeff")))
	if len(theirs) == 0 {
		return text, nil
	}
	base, baseErr := hujson.Parse(append(theirs, '\n'))
	addition, err := hujson.Parse([]byte(text))
	if err = cmp.Or(baseErr, err); err != nil {
		return "", err
	}
	if _, ok := base.Value.(*hujson.Object); !ok {
		return "", errors.New("it is not a JSON object")
	}
	base.Minimize()
	merge(&base, addition)
	return base.String(), nil
}

func merge(into *hujson.Value, addition hujson.Value) {
	switch base := into.Value.(type) {
	case *hujson.Object:
		if object, ok := addition.Value.(*hujson.Object); ok {
			for _, member := range object.Members {
				name := member.Name.String()
				i := slices.IndexFunc(base.Members, func(m hujson.ObjectMember) bool { return m.Name.String() == name })
				switch {
				case i < 0:
					base.Members = append(base.Members, member)
				case name == `"`+agent.ServerKey+`"`: // an older entry of ours
					base.Members[i] = member
				default:
					merge(&base.Members[i].Value, member.Value)
				}
			}
		}
	case *hujson.Array:
		if array, ok := addition.Value.(*hujson.Array); ok {
			for _, element := range array.Elements {
				if !slices.ContainsFunc(base.Elements, func(e hujson.Value) bool { return e.String() == element.String() }) {
					base.Elements = append(base.Elements, element)
				}
			}
		}
	} // and any other value of the user's stands
}

// AddToVariable adds settings to a variable that holds JSON.
func (c *Command) AddToVariable(name string, ours any) {
	text, err := withUsers([]byte(c.Getenv(name)), ours)
	if err != nil {
		c.Fail(fmt.Errorf("cannot add to %s: %w; mend that variable, or unset it", name, err))
	}
	c.Setenv(name, text)
}

// WithUsersFile is withUsers for a file, which need not exist. Adapt, if set, is first given its text.
func WithUsersFile(path string, ours any, adapt func([]byte) []byte) (string, error) {
	theirs, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if adapt != nil {
		theirs = adapt(theirs)
	}
	text, err := withUsers(theirs, ours)
	if err != nil {
		return "", fmt.Errorf("cannot add to the settings in %s: %w; mend that file, and save it as UTF-8", path, err)
	}
	return text, nil
}

// AddToFile points a variable at a copy of a file, with settings added.
func (c *Command) AddToFile(name, path string, ours any, adapt func([]byte) []byte) {
	text, err := WithUsersFile(path, ours, adapt)
	c.Fail(err)
	c.Setenv(name, c.Keep(name+".json", text))
}
