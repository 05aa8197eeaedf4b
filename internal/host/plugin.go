package host

import (
	"context"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"sidedoor/internal/errlog"
	"sidedoor/internal/frame"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

//go:embed plugins
var plugins embed.FS

// envPlugin holds a pluginSettings. So the plugins' files are the same for every lane.
const envPlugin = "SIDEDOOR_PLUGIN"

type pluginSettings struct {
	Command      []string `json:"command"` // that runs Follow
	Instructions string   `json:"instructions"`
	Server       *server  `json:"server,omitzero"` // for a plugin that adds it
}

// addPlugins writes the plugins out, and returns their folder.
func (l *Launch) addPlugins(h Host, w Wiring, s *server) (dir string, err error) {
	settings, err := compactJSON(pluginSettings{append([]string{w.Program}, append(w.hookArgs(h), "--follow")...), frame.Instructions(w.Lane), s})
	if err != nil {
		return "", err
	}
	l.setenv(envPlugin, settings)
	files := map[string]string{}
	_ = fs.WalkDir(plugins, "plugins", func(path string, _ fs.DirEntry, _ error) error {
		if content, err := plugins.ReadFile(path); err == nil {
			files[strings.TrimPrefix(path, "plugins/")] = string(content)
		}
		return nil
	})
	return keepFiles(files)
}

// Follow serves a plugin until its input ends: it takes reports on in, and writes
// each notice that falls due to out. Both are lines of JSON. Only names the
// plugin's conversation, if the host runs a plugin for each.
func (h Host) Follow(l *lane.Lane, only string, in io.Reader, out io.Writer) error {
	watcher, err := l.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	f := &follower{visitor: h.visitor(l), only: only, out: out}
	ctx, stop := context.WithCancelCause(context.Background())
	go func() { stop(f.listen(in)) }()
	err = watcher.Follow(ctx, func(bool) error { return f.ring() })
	if only != "" { // the conversation is closed, whatever it was doing
		_ = f.visit(func(s *session) { s.hearReport(l, report{What: doing, Conversation: only, Activity: store.Idle}) })
	}
	if err = errors.Join(context.Cause(ctx), err); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type follower struct {
	notifier
	only    string
	mu      sync.Mutex
	out     io.Writer
	ringing errlog.Step
}

func (f *follower) listen(in io.Reader) error {
	for dec := jsontext.NewDecoder(in, sanitize.Lenient); ; {
		var r report
		if err := json.UnmarshalDecode(dec, &r); err != nil {
			return fmt.Errorf("cannot read the plugin's report: %w", err)
		}
		_ = f.visit(func(s *session) { // the next report tries again
			s.hearReport(f.lane, r)
			if r.What == broken {
				s.Deaf = "its plugin fails to start a turn"
			}
		})
		if err := f.ring(); err != nil {
			return err
		}
	}
}

// ring returns an error only if the plugin no longer listens.
func (f *follower) ring() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.only != "" && f.only != loadSession(f.lane.Box()).Screen {
		return nil
	}
	notice, err := f.due()
	f.ringing.Log(f.lane.Log, err, "trying again")
	if notice.Text == "" {
		return nil
	}
	line, err := compactJSON(notice)
	if err == nil {
		_, err = fmt.Fprintln(f.out, line)
	}
	return err
}
