//go:build unix

package blackbox

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// A plugin stands for one in a host: it reports, and is handed notices.
type plugin struct {
	lanetest.World
	in      io.WriteCloser
	notices *lanetest.Buffer
	server  *lanetest.Server
}

func startPlugin(w lanetest.World) plugin {
	w = w.With("SIDEDOOR_LAUNCH=one")
	p := plugin{World: w, notices: &lanetest.Buffer{}, server: liveAs(w, "kilo", "dev")}
	w.Until("it is known to be deaf", func() bool { return strings.Contains(w.Status("dev").Deaf, "sidedoor run") })
	cmd := w.Command("hook", "--host=kilo", "--lane=dev", "--follow")
	in, err := cmd.StdinPipe()
	require.NoError(w, err)
	p.in, cmd.Stdout = in, p.notices
	require.NoError(w, cmd.Start())
	w.Cleanup(func() {
		_ = in.Close()
		assert.NoError(w, cmd.Wait(), "it ends with its input")
	})
	p.report("screen", "main", "")
	p.becomes("idle")
	return p
}

func (p plugin) report(what, conversation, more string) {
	_, err := fmt.Fprintf(p.in, `{"what":%q,"conversation":%q%s}`+"\n", what, conversation, more)
	require.NoError(p, err)
}

func (p plugin) is(conversation, activity string) {
	p.report("activity", conversation, `,"activity":"`+activity+`"`)
}

func (p plugin) becomes(activity string) {
	p.Helper()
	p.Until("it is "+activity, func() bool { return p.Status("dev").Activity == activity })
}

func TestAPluginGetsOneNoticeAndNoneBehindADialog(t *testing.T) {
	p := startPlugin(lanetest.New(t))
	assert.Empty(t, p.Status("dev").Deaf)
	p.report("tool", "main", `,"tool":"bash"`)
	p.is("main", "needs-you")
	p.becomes("needs-you")
	p.OK("send", "--lane", "arch", "--ask", "dev", "SECRET")
	p.server.Hears("SECRET")
	assert.Empty(t, p.notices.String())

	p.is("main", "busy")
	const notice = `{"text":"Sidedoor: 1 unread; check_inbox returns them.","inTurn":true}` + "\n"
	p.Says(p.notices, notice)
	p.OK("send", "--lane", "arch", "dev", "more")
	p.server.Hears("more")
	assert.Equal(t, []string{"SECRET", "more"}, p.server.Check(now))
	assert.Equal(t, notice, p.notices.String())

	p.is("main", "idle")
	p.Says(p.notices, "you still owe an answer")
	p.is("main", "failed")
	p.is("main", "idle")
	p.report("broken", "", "")
	p.Until("senders are told", func() bool { return p.Status("dev").Deaf != "" })
	assert.Equal(t, "failed", p.Status("dev").Activity)
}

func TestAPluginTellsWhoseACallIs(t *testing.T) {
	p := startPlugin(lanetest.New(t))
	p.OK("send", "--lane", "arch", "--fyi", "dev", "for the parent")
	p.is("child", "busy")
	p.is("main", "busy")
	p.becomes("busy")
	for _, by := range []string{"child", "", "main"} {
		if by != "" {
			p.report("tool", by, `,"tool":"claude-channel_check_inbox"`)
		}
		result, err := p.server.Request("tools/call", map[string]any{"name": "check_inbox", "_meta": map[string]int{"progressToken": 1}})
		require.NoError(t, err)
		assert.Contains(t, string(result), "for the parent")
		assert.Equal(t, by != "main", strings.Contains(string(result), "you are a guest"), by)
	}
}

func TestAConversationThatThePersonHasLeftNeitherTakesMailNorHoldsItUp(t *testing.T) {
	p := startPlugin(lanetest.New(t))
	id := begin(p.World, p.server, mcpclient.Check{WaitSeconds: 20})
	p.server.Tool("list_lanes", nil)
	p.report("screen", "next", "")
	p.is("main", "needs-you")
	p.becomes("needs-you")
	p.OK("send", "--lane", "arch", "dev", "for the next")
	result, err := p.server.Await(id)
	require.NoError(t, err)
	assert.Contains(t, string(result), "another conversation")
	p.Says(p.notices, "1 unread")
	assert.Equal(t, 1, p.Status("dev").Unread)
}

func TestEscEndsSubagentsThatSayNothingOfIt(t *testing.T) {
	p := startPlugin(lanetest.New(t))
	p.is("main", "busy")
	p.is("child", "needs-you")
	p.becomes("needs-you")
	p.report("activity", "main", `,"activity":"idle","stopped":true`)
	p.becomes("idle")
}

func TestAClosedConversationNoLongerNeedsThePerson(t *testing.T) {
	p := startPlugin(lanetest.New(t))
	result := p.Run(`{"what":"activity","conversation":"other","activity":"needs-you"}`, "hook", "--host=kilo", "--lane=dev", "--follow", "--conversation=other")
	require.Zero(t, result.Code, result.Stderr)
	assert.Equal(t, "idle", p.Status("dev").Activity)
}

func TestOnAFullDiskANoticeIsNotRepeated(t *testing.T) {
	w := lanetest.New(t)
	p := startPlugin(w)
	require.NoError(t, p.in.Close())
	p.OK("send", "--lane", "arch", "dev", "zero")
	p.server.Hears("zero")
	p.server.Check(now)

	full := p.Limited("-f 0").Command("hook", "--host=kilo", "--lane=dev", "--follow")
	_, err := full.StdinPipe()
	require.NoError(t, err)
	follower := p.Spawn(full)
	p.OK("send", "--lane", "arch", "dev", "one")
	p.Says(&follower.Output, "1 unread")
	p.server.Hears("one")
	p.server.HearsNothing()
	assert.Equal(t, 1, strings.Count(follower.Output.String(), "unread"))
}

func TestGeminisNewConversationGetsAnOpenAskFromItsStart(t *testing.T) {
	w := lanetest.New(t).With("SIDEDOOR_LAUNCH=one")
	dev := liveAs(w, "gemini-cli-mcp-client", "dev")
	start := func(id string) {
		source := map[bool]string{false: "clear", true: "resume"}[id == "c"]
		w.Run(`{"hook_event_name":"SessionStart","source":"`+source+`","session_id":"`+id+`"}`, "hook", "--host=gemini", "--lane=dev")
	}
	start("a")
	text := strings.Repeat("0123456789", 4000)
	w.OK("send", "--lane", "arch", "--ask", "dev", text)
	require.Equal(t, []string{text}, dev.Check(now))
	for _, id := range []string{"b", "c"} {
		start(id)
		assert.Contains(t, dev.Tool("check_inbox", nil), "part 1 of 2")
	}
}

func TestAPluginIsToldToGoOnAfterAnAPIError(t *testing.T) {
	p := startPlugin(lanetest.New(t).With("LANE_STALL_AFTER=1s"))
	p.is("main", "busy")
	p.becomes("busy")
	p.OK("send", "--lane", "arch", "--ask", "dev", "SECRET")
	assert.Equal(t, []string{"SECRET"}, p.server.Check(now))
	p.is("main", "failed")
	p.Says(p.notices, "an API error stopped your last turn")
	assert.NotContains(t, p.notices.String(), "SECRET")
}
