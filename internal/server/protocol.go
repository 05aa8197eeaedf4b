package server

import (
	"encoding/json/jsontext"
	"slices"

	"sidedoor/internal/host"
	"sidedoor/internal/jsonrpc"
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

func (s *server) initialize(req request) error {
	first := s.session != nil && !s.greeted
	if first {
		client := host.Client{Name: req.Params.Client.Name, Version: req.Params.Client.Version, Stdin: s.In}
		s.link, s.limits, s.greeted = host.Connect(s.open, s.Lane, s.session, client), host.LimitsOf(client), true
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
