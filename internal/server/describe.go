package server

import (
	"encoding/json/jsontext"
	"fmt"

	"sidedoor/internal/frame"
	"sidedoor/sanitize"
)

// These words are the interface for a model, and stand in every prompt of its
// session: together they stay under 3,000 bytes.

const (
	guestInstructions = ` You are a guest: another session, which shares this lane, owns its mail.`
	guestNote         = `you are a guest on this lane, so this mail stays unread for the session that owns it, which will act on it`
)

const sendOnlyInstructions = `You are lane %s, and send mail to other agents ("lanes") with send_to_lane. ` +
	`Nothing wakes you: read replies with the shell command "sidedoor read --lane %s --dir %s". ` +
	`If a sandbox refuses that, add --last 10, which writes nothing. ` +
	`"sidedoor lanes --dir %[3]s" shows who owes you an answer, and why it has stalled. ` + frame.Weight

const sendTool = `{
	"name": "send_to_lane",
	"description": "Store a message in another lane's inbox. ok means stored, not read; state says if that lane is running (live). Heed any warning.",
	"inputSchema": {
		"type": "object",
		"properties": {
			"target": {"type": "string", "description": "A lane, several as a,b or * for all agents"},
			"text": {"type": "string", "description": "The message. Send large files by path"},
			"meta": {"type": "object", "description": "Extra keys of your own"},
			"kind": {"type": "string", "enum": ["ask", "answer", "decline", "fyi", "cancel"], "description": "ask: work or a question; the target owes an answer. answer: the result of an ask. decline: you cannot do it. fyi: progress or news; wakes nobody. cancel: withdraw your ask"},
			"reply_to": {"type": "string", "description": "The id of the ask or message that this is about"},
			"any": {"type": "boolean", "description": "Ask only the freest of the targets"}
		},
		"required": ["target", "text"]
	},
	"annotations": {"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false},
	"_meta": {"anthropic/alwaysLoad": true}
}`

const checkTool = `{
	"name": "check_inbox",
	"description": "Return your unread messages, oldest first, and mark them read. Also lists the answers that you owe and await.",
	"inputSchema": {
		"type": "object",
		"properties": {
			"wait_seconds": {"type": "number", "description": "If there are none, wait this long for any mail (at most 600)"},
			"last": {"type": "integer", "description": "Instead show the last N messages again"},
			"page": {"type": "integer", "description": "Only as a result says"}
		}
	},
	"annotations": {"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false},
	"_meta": {"anthropic/alwaysLoad": true}
}`

const listTool = `{
	"name": "list_lanes",
	"description": "List the lanes: who is live or busy, has unread mail, or owes answers.",
	"inputSchema": {"type": "object", "properties": {}},
	"annotations": {"readOnlyHint": true, "openWorldHint": false},
	"_meta": {"anthropic/alwaysLoad": true}
}`

func (s *server) instructions() string {
	switch {
	case s.session == nil:
		return fmt.Sprintf(sendOnlyInstructions, s.Lane.Name, sanitize.ShellWord(string(s.Lane.Name)), sanitize.ShellWord(string(s.Lane.Folder)))
	case s.link.Caller("", nil).Guest:
		return frame.Instructions(s.Lane.Name) + guestInstructions
	}
	return frame.Instructions(s.Lane.Name)
}

func (s *server) tools() jsontext.Value {
	if s.session == nil {
		return jsontext.Value(`{"tools":[` + sendTool + `]}`)
	}
	return jsontext.Value(`{"tools":[` + sendTool + `,` + checkTool + `,` + listTool + `]}`)
}
