// Package host holds what the adapters for agent hosts share: how one is described,
// wired to a lane, and answered when it runs a hook. The adapters are the packages
// below it. They only translate: package agent decides.
//
// A peer's words go only where a host has a place for them. Hooks and prompts
// carry fixed words and a count, since hosts show those to the model unescaped,
// and in the system's or the user's voice.
package host

import (
	"context"
	"io"
	"os"
	"sync"

	"sidedoor/internal/agent"
	"sidedoor/lane"
)

// EnvLaunch tells one run from another, to the plugins, hooks and servers that it leads to.
const EnvLaunch = "SIDEDOOR_LAUNCH"

// A Host describes one program. Only Name and Config must be set.
type Host struct {
	Name string
	// Aliases are its npm packages, and the other names of its program.
	Aliases []string
	// Client is a pattern for its name in an MCP handshake. ShellVariable is what it sets in its agent's shell.
	Client, ShellVariable string
	// Commands are its subcommands that start no agent, and get no wiring.
	Commands []string
	// NeedsRun is set if nothing in the host's own files can wake it.
	NeedsRun bool
	// HasDaemon is set if its sessions share a process, and so the first one's environment.
	HasDaemon bool
	// ServerEach is set if it starts a server for each conversation, and keeps the earlier ones.
	ServerEach bool
	// Limits is nil for the smallest.
	Limits func(Client) Limits
	Hooks  []Hook

	// Config writes the wiring in the form of the host's files, and says where it goes.
	Config func(Host, Wiring) (text, where string)
	// Launch adds the wiring to a command line, or makes that fail.
	Launch func(Host, Wiring, *Command)
	// Instance tells this run of the host from another. It is nil for EnvLaunch.
	Instance func() string
	// Hear translates a hook's event, and Rewake that of a hook which can start a turn.
	Hear, Rewake func(agent.State, Event) []agent.Event
	// Connect returns a server's adapter.
	Connect func(*agent.Agent, Client) agent.Host
}

// A Client is the program that started a server.
type Client struct {
	Name, Version string // as it says in the handshake
	Stdin         io.Reader
}

// Limits are what a server must allow for in its host.
type Limits struct {
	// Result is the most that a tool's result may cost, by mailbox.Cost, to reach the model whole.
	Result int
	// CancelsResults is set if the host cancels each call once it has the result.
	CancelsResults bool
}

// The two sizes of a result.
const (
	smallResult = 18 << 10
	LargeResult = 36 << 10
)

// Large gives the limits of most hosts.
func Large(Client) Limits { return Limits{Result: LargeResult} }

// LimitsOf returns the host's limits.
func (h Host) LimitsOf(client Client) Limits {
	if h.Limits == nil {
		return Limits{Result: smallResult}
	}
	return h.Limits(client)
}

// Agent returns this process's view of the lane's agent. The session may be nil.
func (h Host) Agent(l *lane.Lane, session *lane.Session) *agent.Agent {
	a := &agent.Agent{Lane: l, Host: h.Name, Instance: os.Getenv(EnvLaunch), Session: session}
	if h.Instance != nil {
		a.Instance = h.Instance()
	}
	return a
}

// Link returns a server's link to the host, which works until ctx ends. The zero
// Host has nothing but the doorbell.
func (h Host) Link(ctx context.Context, l *lane.Lane, session *lane.Session, client Client) *agent.Link {
	a := h.Agent(l, session)
	if h.Connect == nil {
		return agent.NewLink(a, nil, false)
	}
	link := agent.NewLink(a, h.Connect(a, client), h.ServerEach)
	go link.Run(ctx, new(sync.Mutex))
	return link
}
