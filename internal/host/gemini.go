package host

import (
	"cmp"
	"context"
	"os"

	"sidedoor/internal/store"
	"sidedoor/lane"
)

// Nothing outside Gemini CLI can wake it, and no flag wires it. Its hooks ring
// during a turn and at its end.
var gemini = Host{
	name: "gemini", aliases: []string{"@google/gemini-cli"}, client: "gemini-cli-mcp-client", shellVariable: "GEMINI_CLI", limits: large,
	hooks: []hook{
		{event: "SessionStart"},
		{event: "BeforeAgent", say: asContext},
		{event: "AfterTool", say: asContext},
		{event: "AfterAgent", say: byDecision("deny")},
	},
	config: func(h Host, w Wiring) (text, where string, err error) {
		s := w.serverExpanding("${%s}")
		s.Timeout, s.Trust = callTimeoutSeconds*1000, true
		text, err = indentedJSON(settingsFile{servers{ServerKey: s}, everyHook(h, w, handler{Type: "command", Command: w.hookLine(h)})})
		return text, "Put this in .gemini/settings.json.", err
	},
	hear: geminiHear,
	connect: func(_ context.Context, h Host, base plain, l *lane.Lane, _ Client) Link {
		link := newReportedLink(h, base, l)
		link.deaf, link.remedy = geminiDeaf, store.Prompt
		return link
	},
}

const geminiDeaf = "Gemini CLI reads mail only in a turn, so an idle one reads it at its next"

func geminiHear(h Host, l *lane.Lane, e Event) (notice string, err error) {
	if os.Getenv(h.shellVariable) != "" { // a Gemini CLI that the agent has started
		return "", nil
	}
	switch e.Name {
	case "SessionStart":
		if e.Source == "clear" {
			l.Redeliver()
		}
	case "AfterAgent":
		notice, err = lastWord(l, e)
	case "BeforeAgent", "AfterTool":
		notice, err = unreadNotice(l, e)
	}
	return notice, cmp.Or(err, h.visitor(l).visit(func(s *session) {
		s.Hooked, s.Deaf, s.Remedy, s.Screen = true, geminiDeaf, store.Prompt, e.Session
		s.noteSign()
		if e.Name == "AfterTool" && !isOurTool(e.Tool) || e.Name == "BeforeAgent" && !isOurNotice(e.Prompt) {
			s.Hops = hops{}
		}
		// No hook tells of an approval or of Esc, so in a turn the activity is not known.
		if e.Name == "SessionStart" || e.Name == "AfterAgent" && notice == "" {
			s.setActivity(store.Idle)
		} else {
			s.setActivity("")
		}
	}))
}
