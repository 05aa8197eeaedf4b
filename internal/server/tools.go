package server

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/agent"
	"sidedoor/internal/asks"
	"sidedoor/internal/jsonrpc"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/project"
	"sidedoor/internal/words"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// arguments are those of all tools together.
type arguments struct {
	Target      string        `json:"target"`
	Text        sanitize.Text `json:"text"`
	Meta        inbox.Meta    `json:"meta"`
	ReplyTo     string        `json:"reply_to"`
	Kind        string        `json:"kind"`
	Any         bool          `json:"any"`
	WaitSeconds float64       `json:"wait_seconds"`
	Last        float64       `json:"last"` // JSON has no integers: 3.0 is 3
	// Page only makes one call differ from the last, since some hosts stop a turn that repeats a call.
	Page    float64                   `json:"page"`
	Unknown map[string]jsontext.Value `json:",embed"`
}

// A toolResult is only ever text: given structuredContent, Claude Code shows
// the model that instead.
type toolResult struct {
	Content [1]textBlock `json:"content"`
	IsError bool         `json:"isError,omitzero"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textResult(text string) toolResult { return toolResult{Content: [1]textBlock{{"text", text}}} }

func errorResult(err error) toolResult {
	result := textResult("Error: " + err.Error())
	result.IsError = true
	return result
}

func (s *server) call(req request) error {
	var result toolResult
	switch name, bad := req.Params.Name, req.BadParams; {
	case bad != nil && jsontext.Pointer("/params/arguments").Contains(bad.JSONPointer):
		result = errorResult(wrongType(bad.JSONPointer.LastToken()))
	case bad != nil || name == "":
		return s.out.Fail(req.ID, &jsonrpc.Error{Code: jsonrpc.InvalidParams, Message: "tools/call takes an object with the tool's name and arguments"})
	case name == "send_to_lane":
		s.link.Caller(name, req.Params.Meta) // from which an adapter may learn
		result = s.send(req.Params.Arguments)
	case name != "check_inbox" && name != "list_lanes":
		return s.out.Fail(req.ID, &jsonrpc.Error{Code: jsonrpc.InvalidParams, Message: fmt.Sprintf("there is no tool %.80q; tools/list names the tools", name)})
	case s.session == nil:
		return s.out.Fail(req.ID, &jsonrpc.Error{Code: jsonrpc.InvalidParams, Message: fmt.Sprintf("this server only sends; start it with %s=1 to have %s", lane.EnvInject, name)})
	case name == "list_lanes":
		result = s.listLanes(s.link.Caller(req.Params.Name, req.Params.Meta))
	default:
		return s.checkInbox(req.ID, req.Params.Arguments, s.link.Caller(req.Params.Name, req.Params.Meta))
	}
	return s.out.Reply(req.ID, result)
}

func wrongType(argument string) error {
	switch argument {
	case "arguments", "meta":
		return errors.New(argument + ` must be a JSON object, such as {"key":"value"}`)
	case "wait_seconds", "last", "page":
		return errors.New(argument + " must be a number")
	case "any":
		return errors.New("any must be true or false")
	}
	return errors.New(argument + " must be a string")
}

// other returns the first few arguments that no tool takes, or that were given though they are another tool's.
func (a arguments) other(given map[string]bool) []string {
	maps.DeleteFunc(given, func(_ string, is bool) bool { return !is })
	names := slices.AppendSeq(slices.Sorted(maps.Keys(a.Unknown)), maps.Keys(given))
	return names[:min(len(names), 20)]
}

type severalResult struct {
	OK      bool           `json:"ok"`
	Results []lane.Receipt `json:"results"`
}

func (s *server) send(args arguments) toolResult {
	targets, err := lane.ParseTargets(args.Target)
	if err != nil {
		return errorResult(err)
	}
	// This may answer what the agent has just read.
	s.marking.take()
	s.marking.release()
	hops := s.link.Hops() + 1
	if s.Lane.Name == lane.Human {
		hops = 0
	}
	receipts, err := s.Lane.Send(lane.Draft{To: targets, Text: args.Text, Meta: args.Meta, ReplyTo: args.ReplyTo, Kind: inbox.Kind(args.Kind), Any: args.Any, Explicit: true, Hops: hops})
	if err != nil {
		return errorResult(err)
	}
	if names := args.other(map[string]bool{"wait_seconds": args.WaitSeconds != 0, "last": args.Last != 0, "page": args.Page != 0}); names != nil {
		warning := fmt.Sprintf("These arguments are unknown, and were ignored: %.80q. The tool takes target, text, kind, reply_to, any and meta.", names)
		for i := range receipts {
			receipts[i].Warning = strings.TrimSpace(receipts[i].Warning + " " + warning)
		}
	}
	failed := slices.ContainsFunc(receipts, func(r lane.Receipt) bool { return !r.OK })
	var body any = &receipts[0]
	if strings.ContainsAny(args.Target, ",*") && !args.Any { // written as a list, however many lanes that came to
		for i := range receipts {
			receipts[i].Inbox, receipts[i].From = "", "" // which no model needs
		}
		body = severalResult{!failed, receipts}
	} else if failed {
		return errorResult(errors.New(receipts[0].Error))
	}
	text, err := json.Marshal(body, sanitize.Lenient)
	if err != nil {
		return errorResult(err)
	}
	result := textResult(string(text))
	result.IsError = failed
	return result
}

func (s *server) listLanes(caller agent.Caller) toolResult {
	roster, err := mailbox.Roster(s.Lane.Folder)
	if err != nil {
		return errorResult(err)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "You are lane %s, in the folder %s.", s.Lane.Name, s.Lane.Folder)
	if caller.Guest {
		text.WriteString(guestInstructions)
	}
	survey := asks.Look(s.Lane.Folder, s.Lane.StallAfter)
	for _, status := range roster {
		fmt.Fprintf(&text, "\n%s: %s, ", status.Lane, status.State)
		if status.Err != nil {
			fmt.Fprintf(&text, "cannot be read: %v", status.Err)
			continue
		}
		if p := status.Presence; p.Activity != "" {
			fmt.Fprintf(&text, "%s for %s, ", p.Activity, words.Age(p.Since))
		}
		fmt.Fprintf(&text, "%s unread", status.Unread)
		if status.Unread.Count > 0 {
			fmt.Fprintf(&text, ", age of oldest %s", status.Unread.Age())
		}
		if owes := asks.Summary(survey.Owed(status.Lane)); owes != "" {
			text.WriteString("; owes " + owes)
		}
		if status.Presence.Deaf != "" {
			text.WriteString("; cannot be woken: " + status.Presence.Deaf)
		}
		role, _, _ := strings.Cut(status.Launch.Role, "\n")
		for _, fact := range [][2]string{{"dir", status.Launch.Dir}, {"branch", project.Branch(status.Launch.Dir)}, {"role", role}} {
			if fact[1] != "" {
				fmt.Fprintf(&text, "; %s %q", fact[0], words.Brief(fact[1], 200))
			}
		}
	}
	return textResult(text.String())
}
