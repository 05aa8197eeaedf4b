// Package others has the adapters for the hosts that get a notice, and no mail, from
// Sidedoor: by a plugin, an input file or their hooks.
package others

import (
	"cmp"
	"encoding/json/jsontext"
	"os"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// Hosts describes them.
var Hosts = []host.Host{pi, opencode, kilo, qwen, copilot, gemini, cursor, crush}

// wakeTime is how long a host is given to begin a turn for a notice.
const wakeTime = 10 * time.Second

var notRun = agent.Trouble{Why: "it was not started with 'sidedoor run', or its plugins or hooks are turned off", Remedy: store.Relaunch}

// A reported is the adapter in the server of a host whose plugin or hooks tell what happens.
type reported struct {
	agent.Passive
	agent *agent.Agent
	// conversation is the one that this server works for, if the host starts one for each.
	conversation string
	// unheard is why nothing wakes the lane, for as long as nothing has told.
	unheard agent.Trouble
}

func connect(a *agent.Agent, _ host.Client) agent.Host { return reported{agent: a, unheard: notRun} }

func (r reported) Look(s agent.State) []agent.Event {
	if s.Heard {
		return nil
	}
	return s.SetTrouble(r.unheard)
}

func (r reported) Caller(tool string, meta jsontext.Value) string {
	named, _ := host.Decode[struct {
		Conversation string `json:"ai.opencode/sessionID"`
	}](meta)
	switch s, ours := r.agent.Load(); {
	case !ours || !s.Heard:
		return ""
	case named.Conversation == "" && s.Background && tool == agent.ReadTool:
		return r.agent.AwaitClaim()
	}
	return cmp.Or(named.Conversation, r.conversation)
}

// unwakeable completes a host that nothing outside can wake. Its hooks, if it has any,
// ring in a turn and at its end, and tell of no approval and no Esc.
func unwakeable(h host.Host, title string) host.Host {
	deaf := agent.Trouble{Why: title + " reads mail only in a turn, so an idle one reads it at its next", Remedy: store.Prompt}
	h.Connect = func(a *agent.Agent, _ host.Client) agent.Host { return reported{agent: a, unheard: deaf} }
	h.Hear = func(_ agent.State, e host.Event) []agent.Event {
		if isNested(h.ShellVariable) {
			return nil
		}
		events := append(e.Usual(agent.Unsure), agent.Event{Kind: agent.Troubled, Trouble: deaf})
		if e.Moment == host.Start && h.Hooks[0].Say != nil {
			return append(events, agent.Event{Kind: agent.CanTell})
		}
		return events
	}
	return h
}

// isNested reports whether a hook is that of a host which the lane's agent has started.
func isNested(shellVariable string) bool { return os.Getenv(shellVariable) != "" }
