package codex

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

// Codex starts a server for each conversation, and keeps the earlier ones. So the
// owner is not the server that holds the lane, but the thread that the state names.
// A relay knows that thread; without one, hooks and calls do.

// The instances of a Codex. Nothing tells two that have no relay apart.
const relayInstance, hookedInstance = "relay", "hooked"

// queueTime is how long "codex queue" may take, and then the turn to begin.
const queueTime = 20 * time.Second

// A queuer is the adapter in one conversation's server. With no relay, it wakes the owner by "codex queue".
type queuer struct {
	agent   *agent.Agent
	program string
}

func connect(a *agent.Agent, _ host.Client) agent.Host {
	q := queuer{a, os.Getenv(envCodex)}
	if s, _ := a.Load(); s.Instance == relayInstance && a.IsCurrent(s) {
		a.Instance = relayInstance
		return relayed{agent: a}
	}
	if a.Owns() {
		_, _ = a.Hear(agent.Event{Kind: agent.Restarted}) // the next hook or call tries again
	}
	q.hear(func(s agent.State) []agent.Event {
		// A conversation that starts in a turn is a guest's. So is one whose hook has beaten its server.
		if s.InTurn() && lastTurnOf(s.Transcript) == "" || time.Since(s.GuestCame) < 2*time.Second {
			return nil
		}
		return []agent.Event{{Kind: agent.Doubt}}
	})
	q.hear(q.Look)
	return q
}

// hear does nothing in a lane that another host holds.
func (q queuer) hear(translate func(agent.State) []agent.Event) {
	if s, ours := q.agent.Load(); q.agent.Owns() || ours && q.agent.IsCurrent(s) {
		_, _ = q.agent.HearFrom(translate) // the next hook or call tries again
	}
}

func (q queuer) Look(s agent.State) (events []agent.Event) {
	var trouble agent.Trouble
	if q.program == "" {
		trouble.Why = "its server is not told where Codex is"
	} else if s.Conversation == "" || s.Doubted {
		trouble.Why = "Codex has had no prompt in this conversation"
	}
	events = s.SetTrouble(trouble)
	if s.InTurn() {
		if end := lastTurnOf(s.Transcript); end != "" {
			events = append(events, agent.Event{Kind: agent.Doing, Activity: end, Stopped: true})
		}
	}
	return events
}

// Route leaves a turn to the hooks, until a reminder: the turn may have ended unseen.
func (q queuer) Route(s agent.State) (agent.Route, bool) {
	r := agent.Route{Joins: s.Reminded, Silence: agent.Trouble{Why: "codex queue fails, or begins no turn"}}
	if s.Heard {
		r.Patience = queueTime
	}
	return r, s.Trouble == agent.Trouble{}
}

func (q queuer) Wake(words agent.Words) error {
	ctx, cancel := context.WithTimeout(context.Background(), queueTime)
	defer cancel()
	s, _ := q.agent.Load()
	cmd := exec.CommandContext(ctx, q.program, "queue", "--thread", s.Conversation, "--message", words.Text)
	cmd.WaitDelay = time.Second
	host.AdaptToSystem(cmd)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("codex queue: %w: %.500s", err, bytes.TrimSpace(output))
	}
	return nil
}

type callMeta struct {
	Thread string `json:"threadId"`
	Turn   struct {
		Source string `json:"thread_source"`
	} `json:"x-codex-turn-metadata"`
}

func (q queuer) Caller(_ string, meta jsontext.Value) string {
	call, _ := host.Decode[callMeta](meta)
	if call.Thread != "" {
		q.hear(func(s agent.State) []agent.Event {
			if call.Thread == s.Conversation {
				return []agent.Event{{Kind: agent.Opened, Conversation: call.Thread, Transcript: s.Transcript}}
			} else if isPersons(call.Turn.Source) && (s.Conversation == "" || s.Doubted) && !slices.Contains(s.Guests, call.Thread) {
				return []agent.Event{{Kind: agent.Doing, Activity: store.Idle, Stopped: true}, {Kind: agent.Opened, Conversation: call.Thread}}
			}
			return []agent.Event{{Kind: agent.Guest, Conversation: call.Thread}}
		})
	}
	return call.Thread
}

// A relayed is the adapter in a server whose Codex has a relay.
type relayed struct {
	agent.Passive
	agent *agent.Agent
}

// Caller gives the relay a moment to mark read the mail that has led to this call.
func (r relayed) Caller(_ string, meta jsontext.Value) string {
	call, _ := host.Decode[callMeta](meta)
	for start := time.Now(); time.Since(start) < 100*time.Millisecond; time.Sleep(2 * time.Millisecond) {
		if s, _ := r.agent.Load(); s.Post == nil || s.Conversation != call.Thread {
			break
		}
	}
	return call.Thread
}
