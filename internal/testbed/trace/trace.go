// Package trace is the format of testdata/traces: what real hosts have said to
// Sidedoor, and what it did. The end-to-end tests record them, and the black-box
// tests replay them with no host.
//
// Each line is a word and the rest. "=>" is followed by the Gist of Sidedoor's answer.
//
//	send ARGS          a peer runs "sidedoor send"
//	serve CLIENT       the host starts a server
//	call PARAMS =>     it calls a tool
//	hook EVENT =>      it runs a hook; "rewake" is the one with --wake
//	status WORD        Claude Code's status file changes
//	report JSON        a plugin reports
//	terminal JSON      Codex's terminal writes to its app server; "server" is the other way
//	woken GIST         Sidedoor wakes the host
//	lane ACTIVITY N    "sidedoor lanes" comes to show this, with N unread
package trace

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Woken stands in a host's event for the text of the last wake-up, and Ours for
// the id of the request that the app server answers.
const (
	Woken = "$WOKEN"
	Ours  = "$OURS"
)

// Path is where a lab's processes write their trace.
func Path() string { return filepath.Join(os.Getenv("HOME"), "trace") }

// Note adds a line to the trace.
func Note(kind, rest string) {
	if file, err := os.OpenFile(Path(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintln(file, kind, strings.TrimSpace(rest))
		_ = file.Close()
	}
}

var telling = regexp.MustCompile(`thread/(inject_items|revert)|turn/start|mail-[a-z0-9-]+|Sidedoor: \d+ unread|still owe an answer|API error|are a guest|one of several agents`)

// Gist returns the words that tell what Sidedoor has said, so that a trace outlasts a change of wording.
func Gist(text string) string {
	return strings.Join(telling.FindAllString(text, -1), ", ")
}

var (
	// facts are the keys that are kept, and methods the messages of Codex.
	facts = strings.Fields(`hook_event_name session_id agent_id stop_hook_active source prompt submitted_prompt tool_name tool_use_id notification_type
		what conversation new activity stopped tool text name version _meta claudecode/toolUseId threadId ai.opencode/sessionID x-codex-turn-metadata thread_source
		id method params result error turnTrigger status type activeFlags item server output turn codexErrorInfo
		thread ephemeral parentThreadId threadSource`)
	methods = regexp.MustCompile(`"method":"(thread/(start|resume|fork|unsubscribe|compact/start|status/changed|tokenUsage/updated)|turn/(start|started|steer|completed)|item/(started|completed))"`)
	ids     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w+`)
	ourID   = regexp.MustCompile(`"id":"sidedoor-[\w-]+"`)
	anyID   = regexp.MustCompile(`^\{"id":("[^"]*"|\d+)`)
)

// Scrub leaves of a recording only the facts that Sidedoor may go by, with short ids.
func Scrub(recording string) string {
	var out strings.Builder
	var seen, asked []string
	last := ""
	for line := range strings.Lines(recording) {
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if at := strings.LastIndex(rest, "}"); strings.HasPrefix(rest, "{") {
			var value any
			_ = json.Unmarshal([]byte(rest[:at+1]), &value, jsontext.AllowInvalidUTF8(true))
			kept, _ := json.Marshal(keepFacts("", value), json.Deterministic(true))
			rest = ourID.ReplaceAllLiteralString(string(kept), `"id":"`+Ours+`"`) + rest[at+1:]
		}
		if kind == "terminal" || kind == "server" {
			id := anyID.FindString(rest)
			if kind == "terminal" && methods.MatchString(rest) {
				asked = append(asked, id)
			}
			answers := !strings.Contains(rest, `"method":`) && (strings.Contains(rest, Ours) || kind == "server" && slices.Contains(asked, id))
			if !answers && !methods.MatchString(rest) {
				continue
			}
		}
		line = kind + " " + ids.ReplaceAllStringFunc(rest, func(id string) string {
			if !slices.Contains(seen, id) {
				seen = append(seen, id)
			}
			return fmt.Sprint("id", slices.Index(seen, id))
		})
		if line != last || kind == "woken" {
			out.WriteString(strings.TrimSpace(line) + "\n")
		}
		last = line
	}
	return postSeenLate.ReplaceAllString(out.String(), "$2$1")
}

// postSeenLate matches a post, which the tap sees only after the status that it leads to.
var postSeenLate = regexp.MustCompile(`(status busy\n)(woken .*\n)`)

func keepFacts(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, each := range v {
			if v[name] = keepFacts(name, each); !slices.Contains(facts, name) || each == nil || each == "" || each == false {
				delete(v, name)
			}
		}
	case string:
		if slices.Contains([]string{"prompt", "submitted_prompt", "text", "output"}, key) {
			if Gist(v) != "" {
				return Woken
			}
			return "words"
		}
	}
	return value
}
