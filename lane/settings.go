package lane

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
	"github.com/rs/zerolog"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/disk"
	"sidedoor/internal/problem"
	"sidedoor/internal/project"
	"sidedoor/internal/words"
)

// The environment variables that configure a lane.
const (
	EnvName   = "LANE_NAME"
	EnvDir    = "LANE_INBOX_DIR"
	EnvInject = "CHANNEL_INJECT"
	EnvAllow  = "LANE_ALLOWED_SENDERS"
	EnvBurst  = "LANE_BURST_LIMIT"
	EnvStall  = "LANE_STALL_AFTER"
	EnvLoop   = "LANE_LOOP_LIMIT"
)

// DefaultName is what a send-only server with no name sends as.
const DefaultName inbox.Name = "sidedoor"

// Settings say which lane this is and how it behaves. Only Name and Folder must be set.
type Settings struct {
	Name   inbox.Name
	Folder inbox.Folder
	// Allow is this lane's allowlist. A session writes it on the lane's card,
	// and a reader is refused if the card says otherwise.
	Allow allowlist.List
	// Visitor is set if the name was typed for one command, and so may be a
	// mistake. A visitor's look does not make the lane known to senders.
	Visitor bool
	// Inject is the trimmed value of CHANNEL_INJECT.
	Inject string
	// BurstLimit is how many lines may wait at once and each still ring. Zero is no limit.
	BurstLimit int
	// StallAfter is how long an ask may stall before its asker is told. Zero is for ever.
	StallAfter time.Duration
	// LoopLimit is the most hops that a message may have and still wake. Zero is no limit.
	LoopLimit int
	// PollOnly does without file events, as a test on a fake clock must.
	PollOnly bool
	Log      zerolog.Logger
}

type environment struct {
	Name      string `envconfig:"LANE_NAME"`
	Dir       string `envconfig:"LANE_INBOX_DIR"`
	Inject    string `envconfig:"CHANNEL_INJECT"`
	Allow     string `envconfig:"LANE_ALLOWED_SENDERS"`
	Burst     string `envconfig:"LANE_BURST_LIMIT"`
	Stall     string `envconfig:"LANE_STALL_AFTER"`
	Loop      string `envconfig:"LANE_LOOP_LIMIT"`
	Container string `envconfig:"SIDEDOOR_CONTAINER"`
}

// LoadSettings reads the environment. A name or dir that is not empty beats its
// variable. The allowlist is left out if LANE_NAME says that it is another lane's.
func LoadSettings(name inbox.Name, dir string) (Settings, error) {
	var env environment
	if err := envconfig.Process("", &env); err != nil {
		return Settings{}, err
	}
	dirSource := EnvDir
	dir = strings.TrimSpace(dir)
	if dir != "" {
		env.Dir, dirSource = dir, "--dir"
	}
	if _, err := inbox.ParseName(env.Name); err != nil && name != "" {
		env.Name = ""
	}
	for _, v := range []struct {
		name  string
		value *string
	}{{EnvName, &env.Name}, {dirSource, &env.Dir}, {EnvInject, &env.Inject}, {EnvAllow, &env.Allow}, {EnvBurst, &env.Burst}, {EnvStall, &env.Stall}, {EnvLoop, &env.Loop}} {
		*v.value = strings.TrimSpace(*v.value)
		if strings.Contains(*v.value, "${") {
			return Settings{}, fmt.Errorf("%s is %q, which was never expanded; set the variable that it refers to, or write the value out", v.name, *v.value)
		}
	}

	if strings.Contains(env.Allow, `"`) {
		return Settings{}, fmt.Errorf("%s is %s, and no lane's name holds a quote; write plain names, as in arch,test", EnvAllow, env.Allow)
	}
	s := Settings{Inject: env.Inject, Allow: allowlist.Parse(env.Allow)}
	var err error
	if env.Name != "" {
		if s.Name, err = inbox.ParseName(env.Name); err != nil {
			return Settings{}, fmt.Errorf("%s: %w", EnvName, err)
		}
	}
	if name != "" && name != s.Name {
		if s.Name != "" {
			s.Allow = nil
		}
		s.Name, s.Visitor = name, true
	}
	if s.BurstLimit, err = strconv.Atoi(cmp.Or(env.Burst, "100")); err != nil || s.BurstLimit < 0 {
		return Settings{}, fmt.Errorf("%s is %q; use a whole number, or 0 to ring every line", EnvBurst, env.Burst)
	}
	if s.LoopLimit, err = strconv.Atoi(cmp.Or(env.Loop, "20")); err != nil || s.LoopLimit < 0 {
		return Settings{}, fmt.Errorf("%s is %q; use a whole number, or 0 for no limit", EnvLoop, env.Loop)
	}
	if s.StallAfter, err = words.ParseDuration(cmp.Or(env.Stall, "2m")); err != nil {
		return Settings{}, fmt.Errorf("%s is %q; %w, or 0 for no notices", EnvStall, env.Stall, err)
	}
	if s.Folder, err = findFolder(env.Dir); err != nil {
		return Settings{}, fmt.Errorf("%s is %q: %w; give the folder's full path", dirSource, env.Dir, err)
	}
	if env.Container != "" {
		err = disk.CheckMount(string(s.Folder))
	}
	return s, err
}

// Receives reports whether a server with these settings is live, and not send-only.
func (s Settings) Receives() bool { return s.Inject == "1" }

// InjectProblem says why a value that looks like a yes is not one, or is nil.
func (s Settings) InjectProblem() error {
	if s.Inject == "" || s.Inject == "0" || s.Receives() {
		return nil
	}
	return problem.New("set it to 1 to receive", "%s is %q, so the server is send-only", EnvInject, s.Inject)
}

func findFolder(dir string) (inbox.Folder, error) {
	switch {
	case dir == "":
		if folder, ok := project.Folder(); ok {
			return folder, nil
		}
		return SharedFolder(), nil
	case strings.HasPrefix(dir, "$"):
		return "", errors.New("the variable in it was never expanded")
	case dir == "~" || strings.HasPrefix(dir, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(home, dir[1:])
	}
	abs, err := filepath.Abs(dir)
	return inbox.Folder(abs), err
}

// SharedFolder is the folder of last resort. It ignores TMPDIR, as the original
// does: hosts and sandboxes change that, and lanes must meet in one place.
func SharedFolder() inbox.Folder {
	if runtime.GOOS == "windows" {
		return inbox.Folder(os.TempDir())
	}
	return "/tmp"
}
