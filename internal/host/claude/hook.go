package claude

import (
	"slices"

	"sidedoor/internal/agent"
	"sidedoor/internal/host"
	"sidedoor/internal/store"
)

func hear(s agent.State, e host.Event) []agent.Event {
	events := e.Usual(store.Busy)
	switch {
	case e.Name == "PermissionRequest":
		return []agent.Event{{Kind: agent.Showing, Activity: store.NeedsYou}}
	case e.Name == "PreToolUse": // the server cannot tell a subagent's call from the lane's own
		return []agent.Event{{Kind: agent.Calling, Conversation: e.Subagent, Tool: tools + "__" + agent.ReadTool, CallID: e.ToolUse}}
	case e.Subagent != "":
		if e.Moment == host.ToolEnd && s.Shown == store.NeedsYou {
			return append(events, agent.Event{Kind: agent.Showing, Activity: store.Busy})
		}
	case e.Name == "StopFailure":
		return []agent.Event{{Kind: agent.Doing, Activity: store.Failed}}
	case e.Moment == host.Stop:
		return slices.Insert(events, 0, agent.Event{Kind: agent.Tasks, Running: len(e.BackgroundTasks)+len(e.Crons) > 0})
	case e.Moment == host.Start && inheritedSocket().path == "": // or else the server's post would be a second notice
		return append(events, agent.Event{Kind: agent.CanTell})
	}
	for i := range events {
		events[i].Route.Briefs = true // Claude Code gives a server's instructions only with a typed prompt, or a tool's result
	}
	return events
}

// rewake is the spare route, for when posts do not arrive, or the server cannot see a turn end.
func rewake(s agent.State, _ host.Event) []agent.Event {
	events := []agent.Event{{Kind: agent.Hooked}}
	if s.Live() && inheritedSocket().path != "" && s.Misses == 0 && (s.Watched || !s.InTurn()) {
		return events
	}
	return append(events, agent.Event{Kind: agent.CanWake, Route: agent.Route{Spare: true}})
}
