// Package team reads sidedoor.toml, and starts and ends its lanes in tmux.
//
// tmux is only ever asked to run "sidedoor run LANE", which reads the lane's entry
// itself. So no role or command passes through it.
package team

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/launch"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/project"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// FileName is that of a team's file.
const FileName = project.TeamFile

// Sample is a file to begin with.
const Sample = `[lanes.arch]
role = "You plan, and ask dev to build."

[lanes.dev]
run = "codex"
role = "You build what arch asks for."
`

const maxFile, maxLanes = 1 << 20, 200

// A File is a team.
type File struct {
	Path    string
	Entries []Entry // in the file's order
	text    string
}

// An Entry says how to start one lane.
type Entry struct {
	Name    inbox.Name
	Command []string // empty for the host's own name
	Host    string
	Dir     string // in full
	Role    string
	Allow   allowlist.List
}

// A table is an entry as the file spells it.
type table struct {
	Run, Host, Dir, Role string
	Allow                *[]string
}

// Find returns the team of the working folder, or nil if it has none.
func Find() (*File, error) {
	paths := project.FindFiles(FileName)
	if len(paths) == 0 {
		return nil, nil
	}
	f, top := &File{Path: paths[0]}, &File{Path: paths[len(paths)-1]}
	if err := f.read(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	// A worktree's copy would move the whole team there.
	if top.Path != f.Path && !f.Approved() && top.read() == nil && top.text == f.text && top.Approved() {
		return top, nil
	}
	return f, nil
}

func (f *File) read() error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil || len(data) > maxFile {
		return cmp.Or(err, errors.New("it has more than 1 MiB; put long texts in files of their own, and have the roles name those"))
	}
	f.text = strings.ReplaceAll(string(data), "\r\n", "\n")
	return f.parse()
}

func (f *File) parse() error {
	var whole struct{ Lanes map[string]table }
	meta, err := toml.Decode(f.text, &whole)
	if err != nil {
		return fmt.Errorf("%s; it must be TOML, in UTF-8, with a table such as [lanes.dev] for each lane", strings.TrimPrefix(err.Error(), "toml: "))
	}
	var names []string
	for _, key := range meta.Keys() {
		switch {
		case key[0] != "lanes":
			return fmt.Errorf("unknown key %s; each lane is a table such as [lanes.dev]", key)
		case len(key) > 2 && !slices.Contains([]string{"run", "host", "dir", "role", "allow"}, key[2]):
			return fmt.Errorf("lane %s: unknown key %q; the keys are run, host, dir, role and allow", key[1], key[2])
		case len(key) > 1 && !slices.Contains(names, key[1]):
			names = append(names, key[1])
		}
		if len(names) > maxLanes {
			return fmt.Errorf("it has more than %d lanes; split the team", maxLanes)
		}
	}
	if len(names) == 0 {
		return errors.New("it has no lane; add a table such as [lanes.dev]")
	}
	for _, name := range names {
		entry, err := f.entryOf(name, whole.Lanes[name], names)
		if err != nil {
			return fmt.Errorf("lane %s: %w", name, err)
		}
		f.Entries = append(f.Entries, entry)
	}
	return nil
}

func (f *File) entryOf(name string, t table, team []string) (e Entry, err error) {
	e = Entry{Name: inbox.Name(name), Host: t.Host, Dir: filepath.Clean(t.Dir), Role: strings.TrimSpace(t.Role)}
	if !inbox.IsName(name) || strings.HasPrefix(name, "-") {
		_, err = inbox.ParseName(name)
		return e, cmp.Or(err, errors.New("a name begins with no space or dash; rename it"))
	}
	if twin := slices.IndexFunc(team, func(other string) bool { return other != name && strings.EqualFold(other, name) }); twin >= 0 {
		return e, fmt.Errorf("it differs from %s only by letter case; rename one", team[twin])
	}
	if e.Command, err = shellquote.Split(t.Run); err != nil {
		return e, fmt.Errorf("run cannot be split into words (%w); mend its quotes", err)
	}
	if _, err := launch.HostNamed(t.Host); err != nil && t.Host != "" {
		return e, fmt.Errorf("host: %w", err)
	}
	if home, _ := os.UserHomeDir(); t.Dir == "~" || strings.HasPrefix(t.Dir, "~/") {
		e.Dir = filepath.Join(home, t.Dir[1:])
	} else if !filepath.IsAbs(e.Dir) {
		e.Dir = filepath.Join(f.Dir(), e.Dir)
	}
	if e.Allow = allowlist.Everyone(); t.Allow != nil {
		e.Allow = allowlist.Parse(strings.Join(*t.Allow, ","))
	}
	return e, cmp.Or(launch.CheckRole(e.Role), checkAllow(e.Allow, team))
}

// checkAllow lets a list name senders from outside the team, such as a script, unless it looks like a mistake.
func checkAllow(list allowlist.List, team []string) error {
	known := append([]string{string(lane.Human), string(mailbox.Webhook)}, team...)
	for _, name := range list.Names() {
		if _, err := inbox.ParseName(name); err != nil {
			return fmt.Errorf("allow: %w", err)
		}
		meant := slices.IndexFunc(known, func(other string) bool {
			return strings.EqualFold(name, other) || lane.IsSlipFor(inbox.Name(name), inbox.Name(other)) && len(name) > 2
		})
		if meant >= 0 && !slices.Contains(known, name) {
			return fmt.Errorf("allow names %s, which is no lane of the team; did you mean %s?", name, known[meant])
		}
	}
	if !list.Given() || !slices.ContainsFunc(known, list.Admits) {
		return fmt.Errorf("allow = %q names no lane of the team; name some, or leave it out to admit everyone", []string(list))
	}
	return nil
}

// Dir returns the folder that the file is in.
func (f *File) Dir() string { return filepath.Dir(f.Path) }

// Entry returns a lane's entry. The file may be nil.
func (f *File) Entry(name inbox.Name) (e Entry, ok bool) {
	if f != nil {
		if i := slices.IndexFunc(f.Entries, func(e Entry) bool { return e.Name == name }); i >= 0 {
			return f.Entries[i], true
		}
	}
	return e, false
}

// Choose returns the entries of some lanes, or of all, once it is clear that each can start.
func (f *File) Choose(names []inbox.Name) (chosen []Entry, err error) {
	for _, name := range names {
		if _, ok := f.Entry(name); !ok {
			return nil, fmt.Errorf("%s has no lane %s; add [lanes.%[2]s] to it, or name another", f.Path, name)
		}
	}
	for _, e := range f.Entries {
		if len(names) > 0 && !slices.Contains(names, e.Name) {
			continue
		}
		if err := e.check(); err != nil {
			return nil, fmt.Errorf("%s: lane %s: %w", f.Path, e.Name, err)
		}
		chosen = append(chosen, e)
	}
	return chosen, nil
}

func (e Entry) check() error {
	if info, err := os.Stat(e.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s; make it, or change dir", e.Dir)
	}
	words := e.Words()
	program := words[0]
	// What follows env's variables is the program, unless a flag or a PATH changes how it is found.
	for _, word := range words[1:] {
		if program != "env" || strings.HasPrefix(word, "-") || strings.HasPrefix(word, "PATH=") {
			break
		}
		if !strings.Contains(word, "=") {
			program = word
		}
	}
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(e.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%w; install it, or change run, which no shell reads (to set a variable, begin with env)", err)
	}
	return nil
}

// Words returns the command in full.
func (e Entry) Words() []string { return launch.Whole(e.Host, e.Command) }

// Strangers returns those whom the entry admits, and who are neither in the team nor known in its folder.
func (f *File) Strangers(e Entry, folder inbox.Folder) []string {
	return slices.DeleteFunc(slices.Clone(e.Allow.Names()), func(sender string) bool {
		name := inbox.Name(sender)
		_, inTeam := f.Entry(name)
		return inTeam || name == lane.Human || name == mailbox.Webhook || store.BoxOf(folder, name).Known()
	})
}

// Digest changes with anything that the entry says.
func (e Entry) Digest() string { return digest(e) }

func digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", value))) }
