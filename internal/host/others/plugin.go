package others

import (
	"context"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sidedoor/internal/agent"
	"sidedoor/internal/errlog"
	"sidedoor/internal/frame"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

//go:embed plugins
var plugins embed.FS

// envPlugin holds a pluginSettings.
const envPlugin = "SIDEDOOR_PLUGIN"

type pluginSettings struct {
	Command      []string     `json:"command"`             // that runs Follow
	Instructions string       `json:"instructions"`        // with the role, for a host that has no better place
	Server       *host.Server `json:"server,omitzero"`     // for a plugin that adds it
	AskFirstIn   string       `json:"askFirstIn,omitzero"` // a conversation that is to lose its leave to run any tool
}

// addPlugins writes the plugins out, and returns their folder.
func addPlugins(c *host.Command, h host.Host, w host.Wiring, s pluginSettings) (dir string) {
	s.Command = slices.Concat([]string{w.Program}, w.HookArgs(h), []string{"--follow"})
	s.Instructions = strings.TrimSpace(frame.Instructions(w.Lane) + "\n\n" + c.Role())
	c.Setenv(envPlugin, host.JSON(s))
	_ = fs.WalkDir(plugins, "plugins", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := plugins.ReadFile(name); err == nil { // so it is no folder
			dir = strings.TrimSuffix(c.Keep(name, string(content)), filepath.FromSlash(name))
		}
		return nil
	})
	return filepath.Join(dir, "plugins")
}

// A report is one thing that has happened, in a plugin's words.
type report struct {
	What         agent.Kind     `json:"what"`
	Conversation string         `json:"conversation"`
	Transcript   string         `json:"transcript"`
	New          bool           `json:"new"`
	Activity     store.Activity `json:"activity"`
	Stopped      bool           `json:"stopped"`
	Tool         string         `json:"tool"`
	Text         string         `json:"text"`
}

var (
	noTurn  = agent.Trouble{Why: "its plugin fails to start a turn", Remedy: store.Relaunch}
	noLabel = agent.Trouble{Why: "its plugin cannot read which agent is chosen, and a turn might leave plan mode", Remedy: store.Prompt}
)

func (r report) event() agent.Event {
	e := agent.Event{Kind: r.What, Conversation: r.Conversation, Transcript: r.Transcript, Blank: r.New, Activity: r.Activity, Stopped: r.Stopped, Tool: r.Tool, Text: r.Text, Trouble: noTurn}
	if r.Text == "no label" {
		e.Trouble = noLabel
	}
	return e
}

// Follow serves a plugin until its input ends: it takes reports on in, and writes
// each notice that falls due to out. Both are lines of JSON. Only names the
// plugin's conversation, if the host runs a plugin for each.
func Follow(a *agent.Agent, only string, in io.Reader, out io.Writer) error {
	watcher, err := a.Lane.Watch()
	if err != nil {
		return err
	}
	defer watcher.Close()
	f := &follower{agent: a, only: only, out: out}
	ctx, stop := context.WithCancelCause(context.Background())
	go func() { stop(f.listen(in)) }()
	err = watcher.Follow(ctx, func(bool) error { f.try(); return nil })
	if only != "" { // the conversation is closed, whatever it was doing
		_, _ = a.Hear(agent.Event{Kind: agent.Doing, Conversation: only, Activity: store.Idle})
	}
	if err = errors.Join(context.Cause(ctx), err); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A follower is the adapter in a plugin's command.
type follower struct {
	agent.Passive
	agent *agent.Agent
	only  string

	mu     sync.Mutex
	out    io.Writer
	waking errlog.Step
}

func (f *follower) listen(in io.Reader) error {
	for dec := jsontext.NewDecoder(in, sanitize.Lenient); ; f.try() {
		var r report
		if err := json.UnmarshalDecode(dec, &r); err != nil {
			return fmt.Errorf("cannot read the plugin's report: %w", err)
		}
		_, _ = f.agent.Hear(agent.Event{Kind: agent.Sign}, r.event()) // the next report tries again
	}
}

func (f *follower) try() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := f.agent.Try(f)
	f.waking.Log(f.agent.Lane.Log, err, "trying again")
}

// Route joins a turn only once another request is certain.
func (f *follower) Route(s agent.State) (agent.Route, bool) {
	return agent.Route{Joins: s.AtWork, Patience: wakeTime, Silence: noTurn}, s.Own() != "" && (f.only == "" || f.only == s.Conversation)
}

func (f *follower) Wake(words agent.Words) error {
	return host.WriteLine(f.out, struct {
		Text   string `json:"text"`
		InTurn bool   `json:"inTurn"`
	}{words.Text, words.InTurn})
}
