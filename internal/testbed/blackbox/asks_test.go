//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/mcpclient"
	"sidedoor/internal/testbed/lanetest"
)

type mail = mcpclient.Send

func ask(from *lanetest.Server, to, replyTo string) string {
	return from.Post(mail{Target: to, Text: "please", Kind: "ask", ReplyTo: replyTo}).ID
}

func TestABatonLeavesOneDebtAtEachStep(t *testing.T) {
	w := lanetest.New(t)
	lanes := map[string]*lanetest.Server{"arch": w.Live("arch"), "dev": w.Live("dev"), "test": w.Live("test")}
	route, id, first := []string{"arch", "dev", "test", "dev", "test"}, "", ""
	for i, to := range route[1:] {
		id = ask(lanes[route[i]], to, id)
		require.Equal(t, []lanetest.Debt{{Holder: to, ID: id, From: route[i]}}, w.Debts())
		assert.Contains(t, lanes[to].Tool("check_inbox", nil), "You owe "+route[i]+" an answer: reply_to="+id)
		if i == 0 {
			first = id
		}
	}
	assert.Empty(t, lanes["test"].Post(mail{Target: "arch", Text: "done", ReplyTo: id}).Warning)
	assert.Empty(t, w.Debts())
	assert.Contains(t, w.Text(w.Inbox("arch")), `"thread":"`+first+`"`)
}

func TestTheFirstAskerIsNotForgotten(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch"), w.Live("dev"), w.Live("test")
	id := ask(dev, "test", ask(arch, "dev", ""))
	assert.Contains(t, test.Tool("check_inbox", nil), "The work is for arch")
	ask(test, "human", id)
	assert.Len(t, w.Debts(), 2, "a question to the person hands nothing on")
	test.Send("dev", "passed")
	assert.Contains(t, dev.Tool("check_inbox", nil), "arch first asked for the work")
}

func TestWhatClosesAnAsk(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch"), w.Live("dev"), w.Live("test")
	id := ask(arch, "dev", "")
	assert.Empty(t, dev.Send("arch", "I have not read it yet").ReplyTo)
	dev.Check(now)
	test.Post(mail{Target: "arch", Text: "a third lane", ReplyTo: id})
	assert.Contains(t, test.Post(mail{Target: "dev", Text: "not mine", Kind: "cancel", ReplyTo: id}).Warning, "nothing was withdrawn")
	dev.Tool("send_to_lane", mail{Target: "*", Text: "main is red"})
	dev.Post(mail{Target: "arch", Text: "half done", Kind: "fyi", ReplyTo: id})
	question := ask(dev, "arch", id)
	require.Len(t, w.Debts(), 2)
	arch.Check(now)
	assert.Equal(t, question, arch.Send("dev", "blue").ReplyTo)
	assert.Equal(t, []lanetest.Debt{{Holder: "dev", ID: id, From: "arch"}}, w.Debts())
	assert.Contains(t, w.Run("", "prune", "dev").Stdout, "1 ask open")

	second := ask(arch, "dev", "")
	dev.Check(now)
	assert.Contains(t, dev.Send("arch", "which?").Warning, id+", "+second)
	assert.Empty(t, arch.Post(mail{Target: "dev", Text: "never mind", Kind: "cancel", ReplyTo: second}).Warning)
	assert.Contains(t, dev.Tool("check_inbox", nil), "kind=cancel")
	assert.Equal(t, id, dev.Send("arch", "done").ReplyTo)
	assert.Empty(t, w.Debts())

	// Neither an edit of the inbox, nor pruning the answers, nor losing the list opens one again.
	edited := strings.ReplaceAll(w.Text(w.Inbox("dev")), "please", "kindly do it")
	w.Write(w.Inbox("dev"), "")
	w.Debts()
	w.Write(w.Inbox("dev"), edited)
	assert.Empty(t, w.Debts())
	arch.Check(now)
	assert.Contains(t, w.OK("prune", "arch"), "set aside")
	require.NoError(t, os.Remove(w.Inbox("dev")+".dev.sidedoor-asks"))
	assert.Empty(t, w.Debts())
}

func TestScriptsAskAndAnswer(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=50ms")
	const asking = `{"content":"x","kind":"ask","id":7,"meta":{"from_lane":"ci"}}` + "\n"
	for range 2 { // with the same id
		w.Append("dev", asking)
		w.Until("it has stalled", func() bool {
			return assert.ObjectsAreEqual([]lanetest.Debt{{Holder: "dev", ID: "7", From: "ci", Stalled: "unread"}}, w.Debts())
		})
		assert.Contains(t, w.Run("", "forget", "dev").Stderr, "1 ask open")
		w.Append("ci", `{"content":"y","meta":{"from_lane":"dev","reply_to":7}}`+"\n")
		assert.Empty(t, w.Debts())
	}
	ask(w.SendOnly("omega"), "dev", "")
	w.Until("the relay sees its stall", func() bool { return strings.Contains(w.OK("lanes"), "omega 0s (stalled: unread)") })
}

func TestAnAskerIsToldOfEachStallOnce(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=2s")
	arch := w.Live("arch", "LANE_STALL_AFTER=0")
	hooked := func(lane string) session {
		s := session{World: w, lane: lane}
		server := w.Live(lane)
		ask(arch, lane, "")
		s.prompt("go")
		server.Check(now)
		w.Until("it is read", func() bool { return w.Status(lane).Unread == 0 })
		return s
	}
	hooked("needs-you").hook("PermissionRequest", "")
	hooked("failed").hook("StopFailure", "")
	idle := hooked("idle")
	assert.Contains(t, idle.hook("Stop", ""), "you still owe an answer")
	assert.Empty(t, idle.hook("Stop", `,"stop_hook_active":true`))
	w.Live("unread")
	w.Live("blocked", "LANE_ALLOWED_SENDERS=other")
	offline := w.Live("offline")
	for _, lane := range []string{"unread", "blocked", "offline"} {
		ask(arch, lane, "")
	}
	offline.Kill()
	arch.Kill()

	arch = w.Live("arch", "LANE_ALLOWED_SENDERS=nobody")
	for range 6 {
		bell := arch.Bell()
		assert.Equal(t, "notice", bell.Meta["doorbell"])
		assert.Equal(t, bell.Meta["lane"], bell.Meta["cause"])
	}
	assert.Equal(t, 6, strings.Count(arch.Tool("check_inbox", mcpclient.Check{WaitSeconds: 600}), "has stalled"))
	assert.NotContains(t, arch.Tool("check_inbox", nil), "has stalled")
	for _, debt := range w.Debts() {
		assert.Equal(t, debt.Holder, debt.Stalled)
	}
	assert.Empty(t, w.Text(w.Inbox("arch")))
	assert.Contains(t, w.Run("", "doctor").Stdout, "1 ask stalled")
	arch.Kill()
	w.Live("arch").HearsNothing()
}

func TestANewSessionGetsTheOpenAsksAgain(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.SendOnly("arch"), w.Live("dev")
	answered := ask(arch, "dev", "")
	arch.Post(mail{Target: "dev", Text: "the whole task", Kind: "ask"})
	arch.Send("dev", "no ask")
	dev.Hears("please", "the whole task", "no ask")
	dev.Check(now)
	dev.Post(mail{Target: "arch", Text: "done", ReplyTo: answered})
	dev.Stop(syscall.SIGTERM)
	dev = w.Live("dev")
	assert.Contains(t, dev.Bell().Content, "1 unread")
	assert.Equal(t, []string{"the whole task"}, dev.Check(now))
	w.Until("it is read", func() bool { return w.Status("dev").Unread == 0 })
	session{World: w, lane: "dev"}.hook("SessionStart", `,"source":"clear"`)
	assert.Equal(t, []string{"the whole task"}, dev.Check(now))
}

func TestAnFYIWakesNobody(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	w.OK("send", "--lane", "ci", "--fyi", "*", "main is red")
	dev.HearsNothing()
	assert.Empty(t, session{World: w, lane: "dev"}.hook("Stop", ""))
	assert.Equal(t, []string{"waiting"}, w.States("dev"))

	w.Append("dev", strings.Repeat(`{"content":"news","kind":"fyi"}`+"\n", 1500))
	waiting, err := dev.Begin("tools/call", mcpclient.ToolCall{Name: "check_inbox", Arguments: mcpclient.Check{WaitSeconds: 60}})
	require.NoError(t, err)
	dev.HearsNothing() // and the call has not returned
	w.Append("dev", `{"content":"old","ts":"`+time.Now().Add(-5*time.Minute).Format(time.RFC3339)+`"}`+"\n")
	result, err := dev.Await(waiting)
	require.NoError(t, err)
	assert.Contains(t, string(result), "main is red")
	assert.Equal(t, "5m", dev.Bell().Meta["age"])
	assert.Contains(t, session{World: w, lane: "dev"}.hook("Stop", ""), "unread", "no flood of them hides other mail")
}

func TestAnAskerSeesWhoHasYetToAnswer(t *testing.T) {
	w := lanetest.New(t)
	arch, lanes := w.Live("arch"), map[string]*lanetest.Server{}
	for _, name := range []string{"docs", "review", "test"} {
		lanes[name] = w.Live(name)
	}
	arch.Tool("send_to_lane", mail{Target: "docs,review,test", Text: "ready?", Kind: "ask"})
	for i, name := range []string{"docs", "test"} {
		lanes[name].Check(now)
		lanes[name].Send("arch", "yes")
		assert.Contains(t, arch.Tool("check_inbox", nil), fmt.Sprint(i+1, " of 3 answered; waiting for review"))
	}

	w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	lanes["review"].Check(now)
	lanes["review"].Send("arch", "yes")
	waiter := w.Spawn(w.Command("send", "--lane", "ci", "docs,review,test,dev", "green?", "--wait", "1m"))
	for _, server := range lanes {
		server.Check(mcpclient.Check{WaitSeconds: 20})
		server.Send("ci", "green")
	}
	require.Error(t, waiter.Wait())
	assert.Contains(t, waiter.Output.String(), "3 of 4; none from dev, which blocks ci")
}

func TestAWaitFollowsTheBaton(t *testing.T) {
	w := lanetest.New(t)
	dev, test := w.Live("dev"), w.Live("test")
	waiter := w.Spawn(w.Command("send", "--lane", "ci", "dev", "green?", "--wait", "1m"))
	id := dev.Bell().Meta["message_id"]
	test.Post(mail{Target: "ci", Text: "too early", ReplyTo: id})
	dev.Post(mail{Target: "ci", Text: "soon", Kind: "fyi", ReplyTo: id})
	dev.HearsNothing()
	test.Post(mail{Target: "ci", Text: "the answer", ReplyTo: ask(dev, "test", id)})
	require.NoError(t, waiter.Wait())
	assert.Regexp(t, "the answer\n$", waiter.Output.String())
	assert.NotRegexp(t, "soon|too early", waiter.Output.String())
}

func TestShellsThatWaitOnEachOtherAreToldSo(t *testing.T) {
	w := lanetest.New(t)
	var ring []*lanetest.Process
	for from, to := range map[string]string{"a": "b", "b": "c", "c": "a"} {
		ring = append(ring, w.Spawn(w.Command("send", "--lane", from, to, "well?", "--wait", "1m")))
	}
	for _, shell := range ring {
		require.Error(t, shell.Wait())
		assert.Contains(t, shell.Output.String(), "you wait on each other")
	}
}

func TestARingThatOnlyTalksIsBraked(t *testing.T) {
	w := lanetest.New(t)
	names := []string{"a", "b", "c"}
	ring := []*lanetest.Server{w.Live("a"), w.Live("b"), w.Live("c")}
	for hop := range 21 {
		ring[hop%3].Check(now)
		warning := ring[hop%3].Send(names[(hop+1)%3], "thanks").Warning
		require.Equal(t, hop == 20, strings.HasPrefix(warning, "Stop"), hop)
	}
	assert.Contains(t, w.Text(w.Inbox("a")), `"kind":"fyi","braked":"plain","hops":21`)
	assert.Equal(t, 1, strings.Count(w.Run("", "doctor").Stdout, "was braked"))
	w.OK("send", "--lane", "ci", "a", "other work")
	ring[0].Kill()
	ring[0] = w.Live("a")
	ring[0].Check(now)
	assert.Empty(t, ring[0].Send("b", "about other work").Warning)
	ring[2].Send("a", "thanks")
	ring[0].Check(now)
	w.OK("send", "--lane", "human", "a", "go on")
	ring[0].Check(now)
	assert.Empty(t, ring[0].Send("b", "as the person says").Warning)
}

func TestARelayBetweenWorkersIsNotBraked(t *testing.T) {
	w := lanetest.New(t)
	hooks, worker := hookedClaude(w, "worker")
	hooks.prompt("go")
	relay := w.Live("relay")
	for range lanetest.Size(30, 250) {
		require.Empty(t, relay.Send("worker", "next").Warning)
		worker.Check(now)
		hooks.hook("PostToolUse", `,"tool_name":"Bash"`)
		require.Empty(t, worker.Send("relay", "done").Warning)
		relay.Check(now)
	}
	assert.NotContains(t, w.Text(w.Inbox("worker")), `"hops":3`)
	relay.Send("worker", "thanks")
	worker.Check(now)
	hooks.hook("PostToolUse", `,"tool_name":"mcp__claude-channel__check_inbox"`)
	worker.Send("relay", "thanks")
	assert.Contains(t, w.Text(w.Inbox("relay")), `"hops":3`, "our own tools are no work")
}

func TestASendWarns(t *testing.T) {
	w := lanetest.New(t)
	arch := w.Live("arch")
	w.Live("dev")
	own := arch.Send("dev", "one").ID
	assert.Empty(t, arch.Post(mail{Target: "human", Text: "see my last", ReplyTo: own}).Warning)
	assert.Contains(t, arch.Post(mail{Target: "dev", Text: "x", ReplyTo: "nosuch"}).Warning, "no id that this lane has received or sent")
	assert.Contains(t, arch.Send("arch", "x").Warning, "yourself")
	assert.Regexp(t, `unknown.*in_reply_to.*urgent`, arch.Tool("send_to_lane", jsontext.Value(`{"target":"dev","text":"x","urgent":true,"in_reply_to":"y"}`)))
	for arguments, refusal := range map[string]string{`"text":" \n\t\u00a0"`: "blank", `"text":"x","kind":"urgent"`: "no kind", `"text":"x","kind":"cancel"`: "needs reply_to"} {
		_, err := arch.Call("send_to_lane", jsontext.Value(`{"target":"dev",`+arguments+`}`))
		require.ErrorContains(t, err, refusal)
	}
	arch.Send("dev", `\n`)

	for event, warning := range map[string]string{"PermissionRequest": "answer a dialog", "StopFailure": "API error"} {
		session{World: w, lane: "dev"}.hook(event, "")
		assert.Contains(t, arch.Send("dev", "x").Warning, warning)
	}
	w.Append("slow", `{"content":"x","ts":"`+time.Now().Add(-time.Hour).Format(time.RFC3339)+`"}`+"\n")
	w.Live("slow")
	assert.Contains(t, arch.Send("slow", "x").Warning, "unread for 1h")
}

// Whatever is killed, and when, the open asks are those that the inboxes hold no answer to.
func TestNoKillDropsAnAskOrOpensOneAgain(t *testing.T) {
	w := lanetest.New(t)
	random := rand.New(rand.NewPCG(3, 4))
	type stored struct{ ID string }
	w.Append("arch", "")
	for range lanetest.Size(25, 500) {
		w.OK("send", "--lane", "arch", "--ask", "dev", "one that is not killed")
		debts := w.Debts()
		var running []*lanetest.Process
		for _, args := range [][]string{
			{"send", "--lane", "arch", "--ask", "dev", "x"}, {"lanes"}, {"read", "--lane", "dev"},
			{"send", "--lane", "dev", "--reply-to", debts[random.IntN(len(debts))].ID, "arch", "y"},
		} {
			running = append(running, w.Spawn(w.Command(args...)))
		}
		for _, i := range random.Perm(len(running)) {
			time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
			running[i].Kill()
		}
		var want, got []string
		answers := w.Text(w.Inbox("arch"))
		for _, line := range lanetest.Lines[stored](t, w.Text(w.Inbox("dev"))) {
			if !strings.Contains(answers, `"reply_to":"`+line.ID) {
				want = append(want, line.ID)
			}
		}
		for _, debt := range w.Debts() {
			got = append(got, debt.ID)
		}
		require.Equal(t, want, got)
	}
}

func TestAnAnswerThatTheAskerBlocksClosesNothing(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=1s")
	arch, dev := w.Live("arch", "LANE_ALLOWED_SENDERS=human"), w.Live("dev")
	id := ask(arch, "dev", "")
	dev.Check(mcpclient.Check{})
	assert.Contains(t, dev.Post(mail{Target: "arch", Text: "SECRET", ReplyTo: id}).Warning, "blocks dev")
	require.Len(t, w.Debts(), 1)
	assert.NotContains(t, dev.Tool("check_inbox", nil), "You owe", "it has done what it can")
	bell := arch.Bell()
	assert.Equal(t, "unheard", bell.Meta["cause"])
	assert.NotContains(t, bell.Content, "SECRET")
	assert.Contains(t, w.Run("", "doctor", "--json").Stdout, "restart arch with dev in --allow")

	arch.Kill()
	w.Live("arch", "LANE_ALLOWED_SENDERS=dev").Hears("SECRET")
	assert.Empty(t, w.Debts())
}

func TestAWaitEndsWhenItsAskIsWithdrawn(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	waiting := w.Spawn(w.Command("send", "--lane", "ci", "dev", "ready?", "--wait", "10m"))
	w.OK("send", "--lane", "ci", "dev", "never mind", "--cancel", "--reply-to", dev.Bell().Meta["message_id"])
	w.Says(&waiting.Output, "it was withdrawn")
}
