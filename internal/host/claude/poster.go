package claude

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"os"
	"syscall"
	"time"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

const (
	// receiptTime is how long an idle Claude Code may take to act on a post.
	receiptTime = 2500 * time.Millisecond
	// promptTime is how long a "claude -p" is given to begin on its own prompt.
	promptTime = 5 * time.Second
	// stopTime is how long after the Stop hook the host may still call itself busy.
	stopTime = 500 * time.Millisecond
	// statusLag is how long the status file may be behind the hooks.
	statusLag = 2 * time.Second
)

var (
	errNoSocket = errors.New("it has no inbox socket, so a hook wakes it")
	parked      = agent.Trouble{Why: "its conversation has moved to Claude Code's agent view", Remedy: store.Relaunch}
)

// A poster is the adapter in a server that Claude Code has started.
type poster struct {
	agent     *agent.Agent
	socket    socket
	status    status
	clientPID int // zero if unknown
	// promptDue is until when a prompt is expected. A post before it would add a turn to the output.
	promptDue time.Time
	// unheard is what a lost post means, if there are no hooks.
	unheard agent.Trouble

	// What Look saw last.
	shows  store.Activity
	hooked bool
}

func connect(a *agent.Agent, client host.Client) agent.Host {
	p := &poster{agent: a, socket: inheritedSocket(), unheard: agent.Trouble{Why: "Claude Code takes no posts from its server, and has no hooks"}}
	if stdin, ok := client.Stdin.(syscall.Conn); ok {
		p.clientPID = host.PeerPID(stdin)
	}
	if os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli" {
		p.promptDue = time.Now().Add(promptTime)
	}
	p.status = statusOf(cmp.Or(p.clientPID, os.Getppid()), p.socket)
	if cause := loadPolicy().dropsHooks(); cause != "" {
		p.unheard = agent.Trouble{Why: "Claude Code takes no posts from its server, and " + cause + " turns its hooks off", Remedy: store.Setting}
	}
	if !a.Owns() {
		releaseLaunch(a)
		return p
	}
	_, _ = a.HearFrom(p.Look) // the first poll tries again
	return p
}

func (p *poster) Look(s agent.State) (events []agent.Event) {
	file := p.status.load()
	p.shows, p.hooked = file.activity(), s.Heard
	since := time.UnixMilli(file.Updated)
	var trouble agent.Trouble
	if file.Parked != "" {
		trouble = parked
	} else if isSet(os.Getenv(envBare)) && p.socket.path == "" && !s.Heard {
		trouble = bare
	}
	events = s.SetTrouble(trouble)
	if !s.Heard && file.Conversation != "" && file.Conversation != s.Conversation {
		events = append(events, agent.Event{Kind: agent.Opened, Conversation: file.Conversation, Blank: s.Conversation != ""})
	}
	if !s.Heard && !s.Due.IsZero() && !since.Before(s.Told.At.Truncate(time.Millisecond)) { // a turn has come and gone
		events = append(events, agent.Event{Kind: agent.Arrived})
	}
	lags := p.shows != "" && s.Heard && !since.After(s.Since) && time.Since(s.Since) < statusLag
	isKnown := s.Watched == (p.shows != "") && (p.shows == "" || p.shows == s.Activity || p.shows == store.Idle && s.Activity == store.Failed)
	if !lags && !isKnown {
		events = append(events, agent.Event{Kind: agent.Showing, Activity: p.shows})
	}
	return events
}

// Route never joins a turn, where a post would speak in the system's voice.
func (p *poster) Route(s agent.State) (agent.Route, bool) {
	idle := p.shows == store.Idle || p.shows == "" && s.Heard
	r := agent.Route{Echoes: s.Heard}
	if s.Heard || idle {
		r.Patience = receiptTime
	}
	if !s.Heard {
		r.Silence = p.unheard
	} else if idle {
		r.Carries = func(mail *agent.Parcel) bool { return mail.FromPeers && sanitize.IsPlain(mail.Text) }
	}
	switch {
	case s.InTurn() && p.shows == store.Idle: // the file lags, or the turn has just been stopped
		r.Wait = 50 * time.Millisecond
	case p.shows == store.NeedsYou, !s.HadTurn && time.Now().Before(p.promptDue) && (s.Heard || p.shows != store.Busy):
		r.Wait = 250 * time.Millisecond
	case s.Heard && !idle && !s.InTurn() && time.Since(s.Since) < stopTime:
		r.Wait = 5 * time.Millisecond
	}
	return r, s.Trouble != parked
}

func (p *poster) Wake(words agent.Words) error {
	switch {
	case p.socket.path == "" && p.hooked:
		return errNoSocket
	case p.socket.path == "": // the doorbell may do
		return nil
	case words.Mail != nil:
		return p.socket.post(agent.Prefix+"replies go by send_to_lane.\n"+words.Text, p.clientPID)
	}
	// A notice needs the mark also because Claude Code drops a post that repeats the last.
	return p.socket.post(words.Text+" ["+words.Mark+"]", p.clientPID)
}

func (p *poster) Caller(tool string, meta jsontext.Value) string {
	call, _ := host.Decode[struct {
		ToolUse string `json:"claudecode/toolUseId"`
	}](meta)
	if tool != agent.ReadTool || call.ToolUse == "" {
		return ""
	}
	if by, found := p.agent.Claim(call.ToolUse); found {
		return by
	}
	return p.status.subagentOf(call.ToolUse)
}
