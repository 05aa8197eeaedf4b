package server

import (
	"encoding/json/jsontext"
	"slices"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/jsonrpc"
	"sidedoor/internal/launch"
	"sidedoor/internal/store"
)

// revisions are those that allow an unasked notification, newest first. Later
// ones do not, so server/discover stays unknown and hosts fall back to initialize.
var revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

type request = jsonrpc.Request[params]

// params are the parameters of all methods together.
type params struct {
	ProtocolVersion string         `json:"protocolVersion"`
	RequestID       jsonrpc.ID     `json:"requestId"`
	Name            string         `json:"name"`
	Arguments       arguments      `json:"arguments"`
	Meta            jsontext.Value `json:"_meta"`
	Client          struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
}

type empty struct{}

type initializeResult struct {
	ProtocolVersion string `json:"protocolVersion"`
	Capabilities    struct {
		Experimental map[string]empty `json:"experimental,omitempty"`
		Tools        empty            `json:"tools"`
	} `json:"capabilities"`
	ServerInfo struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"serverInfo"`
	Instructions string `json:"instructions"`
}

// handle returns an error only if the host can no longer be written to.
func (s *server) handle(req request) error {
	if req.Err != nil {
		return s.out.Fail(req.ID, req.Err)
	}
	if req.Batch != nil {
		return s.batch(req.Batch)
	}
	if req.ID == "" {
		return nil
	}
	if req.Method == "tools/list" || req.Method == "tools/call" {
		if refusal := s.checkRevision(req); refusal != nil {
			return s.out.Fail(req.ID, refusal)
		}
	}
	switch req.Method {
	case "initialize":
		return s.initialize(req)
	case "ping":
		return s.out.Reply(req.ID, empty{})
	case "tools/list":
		return s.out.Reply(req.ID, s.tools())
	case "tools/call":
		return s.call(req)
	}
	return s.out.Fail(req.ID, &jsonrpc.Error{Code: jsonrpc.MethodNotFound, Message: "method not found"})
}

// unsupportedRevision is the error's code, in the revisions that have no handshake.
const unsupportedRevision = -32022

var noHandshake = agent.Trouble{Why: "its MCP client has made no handshake, which doorbells need (revision " + revisions[0] + " or earlier)", Remedy: store.Setting}

// checkRevision refuses a request of a revision that has no handshake. One that names
// none is served. Without a handshake nothing rings, and senders are told so.
func (s *server) checkRevision(req request) *jsonrpc.Error {
	if s.greeted {
		return nil
	}
	if !s.deaf {
		s.deaf = true
		s.link.SetTrouble(noHandshake)
	}
	meta, _ := host.Decode[struct {
		Revision string `json:"io.modelcontextprotocol/protocolVersion"`
	}](req.Params.Meta)
	if meta.Revision == "" || slices.Contains(revisions, meta.Revision) {
		return nil
	}
	return &jsonrpc.Error{Code: unsupportedRevision, Message: "unsupported protocol version; begin with initialize, and a supported one", Data: struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{revisions, meta.Revision}}
}

func (s *server) initialize(req request) error {
	first := s.session != nil && !s.greeted
	if first {
		client := host.Client{Name: req.Params.Client.Name, Version: req.Params.Client.Version, Stdin: s.In}
		if s.deaf {
			s.link.SetTrouble(agent.Trouble{})
		}
		h := launch.HostOf(client)
		s.link, s.limits, s.greeted = h.Link(s.open, s.Lane, s.session, client), h.LimitsOf(client), true
	}
	result := initializeResult{ProtocolVersion: revisions[0], Instructions: s.instructions()}
	result.ServerInfo.Name, result.ServerInfo.Version = "sidedoor", s.Version
	if slices.Contains(revisions, req.Params.ProtocolVersion) {
		result.ProtocolVersion = req.Params.ProtocolVersion
	}
	if s.session != nil {
		result.Capabilities.Experimental = map[string]empty{"claude/channel": {}}
	}
	err := s.out.Reply(req.ID, result)
	if err == nil && first {
		// Some hosts never send notifications/initialized, so the reply starts the clock.
		s.work.Go(s.ring)
	}
	return err
}
