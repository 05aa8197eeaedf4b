package host

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"path"

	"sidedoor/lane"
	"sidedoor/sanitize"
)

// A Link is what a live server does for its host, beyond speaking MCP.
type Link interface {
	// Rang follows each push. It does not block.
	Rang(sanitize.Kind)
	// Poll is called twice a second, from half a second after the handshake.
	Poll()
	// Caller says who makes a tool call, by the call's _meta. Given no tool, it
	// says who the server as a whole works for.
	Caller(tool string, meta jsontext.Value) Caller
	// Left reports whether the person has moved on from a caller that was the owner.
	Left(Caller) bool
	// Took takes the highest hops of the mail that a read has handed to the
	// agent. Hops returns the highest since the agent last did work.
	Took(hops int)
	Hops() int
}

const readTool = "check_inbox"

// A Caller is the conversation that a tool call comes from.
type Caller struct {
	Guest bool
	Name  string // tells apart the conversations that share one server
}

// A Client is the program that started a server.
type Client struct {
	Name, Version string // as it says in the handshake
	Stdin         io.Reader
}

// host returns the zero Host for a client that is not known.
func (c Client) host() Host {
	for _, h := range hosts {
		if matches, _ := path.Match(h.client, c.Name); matches && c.Name != "" {
			return h
		}
	}
	return Host{}
}

// Limits are what a server must allow for in its host.
type Limits struct {
	// Result is the most that a tool's result may cost, by mailbox.Cost, to reach the model whole.
	Result int
	// CancelsResults is set if the host cancels each call once it has the result.
	CancelsResults bool
}

const smallResult, largeResult = 18 << 10, 36 << 10

func large(Client) Limits { return Limits{Result: largeResult} }

// LimitsOf returns a client's limits.
func LimitsOf(client Client) Limits {
	if h := client.host(); h.limits != nil {
		return h.limits(client)
	}
	return Limits{Result: smallResult}
}

// Connect returns the link to a client, which works until ctx ends.
func Connect(ctx context.Context, l *lane.Lane, session *lane.Session, client Client) Link {
	base := plain{session, &ownHops{}}
	if h := client.host(); h.connect != nil {
		return h.connect(ctx, h, base, l, client)
	}
	return base
}

// Plain returns the link to a host that has nothing but the doorbell.
func Plain(session *lane.Session) Link { return plain{session, &ownHops{}} }

type plain struct {
	session *lane.Session
	hops    *ownHops
}

func (plain) Rang(sanitize.Kind) {}

func (plain) Poll() {}

func (plain) Left(Caller) bool { return false }

func (p plain) Caller(string, jsontext.Value) Caller { return Caller{Guest: !p.session.Owns()} }
