//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

type mail = mcpclient.Send

func ask(from *lanetest.Server, to, replyTo string) string {
	return from.Post(mail{Target: to, Text: "please", Kind: "ask", ReplyTo: replyTo}).ID
}

func answer(from *lanetest.Server, to, replyTo string) lanetest.Receipt {
	return from.Post(mail{Target: to, Text: "done", Kind: "answer", ReplyTo: replyTo})
}

func exitCode(p *lanetest.Process) int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// owing returns who owes whom, as "dev>arch".
func owing(w lanetest.World) (pairs []string) {
	w.Helper()
	for _, debt := range w.Debts() {
		pairs = append(pairs, debt.Holder+">"+debt.From)
	}
	return pairs
}

func TestAFailedTestLeavesTheFirstAskOpen(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch"), w.Live("dev"), w.Live("test")
	first := ask(arch, "dev", "")
	child := ask(dev, "test", first)
	assert.Equal(t, []string{"dev>arch", "test>dev"}, owing(w))
	assert.Empty(t, answer(test, "dev", child).Warning)
	assert.Equal(t, []string{"dev>arch"}, owing(w))
	assert.Contains(t, dev.Tool("check_inbox", nil), "You owe arch an answer: reply_to="+first)

	assert.Empty(t, answer(test, "arch", ask(dev, "test", first)).Warning)
	assert.Empty(t, owing(w))
	assert.Contains(t, w.Text(w.Inbox("arch")), `"thread":"`+first+`"`)
	assert.Equal(t, []string{"answered", "answered"}, w.States("test"))
	assert.Empty(t, w.Read("test"), "an ask that is answered counts as read")
}

func TestAnAnswerFurtherUpStopsAtAnotherOpenChild(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test, docs := w.Live("arch"), w.Live("dev"), w.Live("test"), w.Live("docs")
	first := ask(arch, "dev", "")
	tests, manual := ask(dev, "test", first), ask(dev, "docs", first)
	answer(test, "arch", tests)
	assert.Equal(t, []string{"dev>arch", "docs>dev"}, owing(w))
	answer(docs, "arch", manual)
	assert.Empty(t, owing(w))
}

func TestAQuestionBackIsAChild(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.Live("arch"), w.Live("dev")
	first := ask(arch, "dev", "")
	dev.Check(now)
	question := ask(dev, "arch", first)
	assert.Empty(t, session{World: w, lane: "dev"}.hook("Stop", ""), "it waits")
	arch.Check(now)
	assert.Contains(t, session{World: w, lane: "arch"}.hook("Stop", ""), "you still owe", "its own ask is no excuse")
	assert.Equal(t, question, answer(arch, "dev", "").ReplyTo)
	dev.Check(now)
	assert.Contains(t, session{World: w, lane: "dev"}.hook("Stop", ""), "you still owe")
	assert.Equal(t, []string{"dev>arch"}, owing(w))
}

func TestNoSlipPassesForAnAnswer(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch"), w.Live("dev"), w.Live("test")
	refusal := func(message mail) string {
		t.Helper()
		before := w.Text(w.Inbox("arch"))
		message.Target, message.Text = "arch", "on it"
		_, err := dev.Call("send_to_lane", message)
		require.Error(t, err)
		assert.Equal(t, before, w.Text(w.Inbox("arch")))
		return err.Error()
	}
	id := ask(arch, "dev", "")
	assert.Contains(t, refusal(mail{Kind: "answer"}), "you have read no open ask")
	dev.Check(now)
	assert.Regexp(t, "kind answer.*kind fyi", refusal(mail{ReplyTo: id}))
	for _, slip := range []mail{
		{Target: "arch"}, {Target: "arhc", Kind: "answer", ReplyTo: id}, {Target: "test", Kind: "answer", ReplyTo: id}, {Target: "arch", Kind: "answer", ReplyTo: id[1:]},
	} {
		slip.Text = "on it"
		assert.Contains(t, dev.Post(slip).Warning, "reply_to="+id, slip)
	}
	assert.Empty(t, dev.Post(mail{Target: "arch", Text: "half done", Kind: "fyi", ReplyTo: id}).Warning)
	answer(test, "arch", id)
	assert.Contains(t, test.Post(mail{Target: "dev", Text: "not mine", Kind: "cancel", ReplyTo: id}).Warning, "nothing was withdrawn")
	assert.Equal(t, []lanetest.Debt{{Holder: "dev", ID: id, From: "arch"}}, w.Debts())
	assert.Contains(t, w.Run("", "prune", "dev").Stdout, "1 ask open")

	second := ask(arch, "dev", "")
	dev.Check(now)
	assert.Regexp(t, id+".*"+second, refusal(mail{Kind: "decline"}))
	answer(dev, "arch", id)
	assert.Regexp(t, "closed already.*reply_to="+second, answer(dev, "arch", id).Warning)
	assert.Equal(t, second, answer(dev, "arch", "").ReplyTo)
	assert.Empty(t, w.Debts())
}

func TestOnlyAnAnswerEndsAWait(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=300ms")
	dev := w.Live("dev")
	wait := func() (waiter *lanetest.Process, stdout *lanetest.Buffer, id string) {
		cmd, stdout := w.Command("send", "--lane", "ci", "dev", "green?", "--wait", "1m"), &lanetest.Buffer{}
		cmd.Stdout = stdout
		waiter = w.Spawn(cmd)
		id = dev.Bell().Meta["message_id"]
		dev.Check(now)
		return waiter, stdout, id
	}
	waiter, stdout, id := wait()
	dev.Post(mail{Target: "ci", Text: "I could not", Kind: "decline", ReplyTo: id})
	assert.Equal(t, 4, exitCode(waiter))
	assert.Contains(t, stdout.String(), "I could not")
	assert.Equal(t, []string{"declined"}, w.States("dev"))

	waiter, stdout, id = wait()
	dev.Send("ci", "on it")
	dev.Post(mail{Target: "ci", Text: "half done", Kind: "fyi", ReplyTo: id})
	dev.Kill()
	assert.Equal(t, 3, exitCode(waiter))
	assert.Empty(t, stdout.String())
	assert.Regexp(t, "(?s)on it.*half done.*has ended.*sidedoor cancel "+id, waiter.Output.String())
	assert.Equal(t, []string{"dev>ci"}, owing(w))
}

func TestThePersonsOtherWordsAreNoAnswer(t *testing.T) {
	w := lanetest.New(t)
	id := ask(w.Live("dev"), "human", "")
	w.Read("human")
	assert.Contains(t, w.Run("", "send", "--lane", "human", "dev", "yes, tabs are fine").Stderr, "reply_to="+id)
	assert.NotContains(t, w.Text(w.Inbox("dev")), id)
	assert.Regexp(t, "waiting +dev waits for your answer.*"+id, w.OK("alerts"))
	w.OK("send", "--lane", "human", "dev", "--reply-to", id, "no")
	assert.Contains(t, w.Text(w.Inbox("dev")), `"kind":"answer"`)
	assert.Equal(t, 3, w.Run("", "alerts").Code)
}

func TestNothingOpensAnAskAgain(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.Live("arch"), w.Live("dev")
	stayClosed := func() {
		t.Helper()
		assert.Empty(t, w.Debts())
		for _, lane := range []string{"arch", "dev"} {
			_ = os.Remove(w.Inbox(lane) + "." + lane + ".sidedoor-asks")
		}
		assert.Empty(t, w.Debts())
	}
	answer(dev, "arch", ask(arch, "dev", ""))
	w.Write(w.Inbox("arch"), "")
	stayClosed()

	answer(dev, "arch", ask(arch, "dev", ""))
	w.Read("arch")
	assert.Contains(t, w.OK("prune", "arch", "--keep", "0"), "deleted")
	stayClosed()

	edited := strings.ReplaceAll(w.Text(w.Inbox("dev")), "please", "kindly do it")
	w.Write(w.Inbox("dev"), "")
	w.Debts()
	w.Write(w.Inbox("dev"), edited)
	stayClosed()
}

func TestAnIDCanBeUsedEachNight(t *testing.T) {
	for _, looks := range []bool{true, false} {
		w := lanetest.World{T: t, Dir: t.TempDir()}
		line := func(from, rest string, hour int) string {
			return fmt.Sprintf(`{"content":"x","ts":"2020-01-01T%02d:00:00Z","meta":{"from_lane":%q%s}`+"\n", hour, from, rest)
		}
		for night, hour := range []int{1, 11} {
			w.Append("dev", line("ci", `},"kind":"ask","id":"nightly"`, hour))
			for again := range 2 - 2*night {
				w.Append("ci", line("dev", `,"reply_to":"nightly"}`, hour+1+again))
			}
			if looks {
				w.Debts()
			}
		}
		assert.Equal(t, []string{"dev>ci"}, owing(w))
		require.NoError(t, os.Remove(w.Inbox("ci")+".ci.sidedoor-asks"))
		assert.Equal(t, []string{"answered", "waiting"}, w.States("dev"))

		w.Append("ci", line("dev", `,"reply_to":"nightly"}`, 12))
		assert.Contains(t, w.OK("prune", "dev"), "set aside")
		w.Append("ci", line("dev", `,"reply_to":"nightly"}`, 13))
		w.Append("dev", line("ci", `},"kind":"ask","id":"nightly"`, 21))
		assert.Equal(t, []string{"dev>ci"}, owing(w))
	}
}

func TestAnAnswerClosesItsAskThoughTheClockWentBack(t *testing.T) {
	w := lanetest.New(t)
	ahead := time.Now().Add(time.Hour).Format(time.RFC3339)
	w.Append("dev", `{"content":"x","kind":"ask","id":"1","ts":"`+ahead+`","meta":{"from_lane":"ci"}}`+"\n")
	w.Append("ci", `{"content":"y","ts":"`+time.Now().Add(-time.Hour).Format(time.RFC3339)+`","meta":{"from_lane":"dev","reply_to":"1"}}`+"\n")
	assert.Empty(t, w.Debts())
}

func TestAnAskOutlastsItsLine(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.SendOnly("arch"), w.Live("dev")
	id := ask(arch, "dev", "")
	dev.Check(now)
	dev.Stop(syscall.SIGTERM)
	w.Write(w.Inbox("dev"), "")
	arch.Send("dev", "other mail")
	assert.Equal(t, []string{"other mail"}, w.Read("dev"))
	dev = w.Live("dev")
	assert.Regexp(t, "^No unread messages.\nYou owe arch", dev.Tool("check_inbox", nil))
	answer(dev, "arch", id)
	assert.Empty(t, w.Debts())
}

func TestABlockedAskDoesNotHoldUpAPrune(t *testing.T) {
	w := lanetest.New(t)
	stray, dev := w.Live("stray"), w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	_, err := dev.Call("send_to_lane", mail{Target: "stray", Text: "on it", ReplyTo: ask(stray, "dev", "")})
	require.ErrorContains(t, err, "nothing was stored")
	assert.Contains(t, w.OK("prune", "dev"), "set aside")
	assert.Empty(t, w.Debts())
	assert.Equal(t, "decline", stray.Bell().Meta["kind"])
}

func TestAWithdrawalGoesDownTheChain(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch"), w.Live("dev"), w.Live("test")
	for _, withdraw := range []func(id string){
		func(id string) { arch.Post(mail{Target: "dev", Text: "stop", Kind: "cancel", ReplyTo: id}) },
		func(id string) {
			w.Append("dev", `{"content":"stop","kind":"cancel","meta":{"from_lane":"arch","reply_to":"`+id+`"}}`+"\n")
		},
		func(id string) {
			assert.Contains(t, w.Run("", "cancel", "--lane", "test", id).Stderr, "does not wait for that ask")
			w.OK("cancel", "--lane", "human", id, "stop")
			assert.Regexp(t, "human has withdrawn your ask "+id+".*stop", arch.Bell().Content)
		},
	} {
		id := ask(arch, "dev", "")
		child := ask(dev, "test", id)
		test.Hears("please")
		withdraw(id)
		bell := test.Bell()
		assert.Equal(t, []string{"cancel", child}, []string{bell.Meta["kind"], bell.Meta["reply_to"]})
		assert.Empty(t, w.Debts())
	}
	assert.Contains(t, w.Run("", "cancel", "--lane", "human", "nosuch").Stderr, "no open ask has the id")

	// Each end hears of it, though neither admits the person.
	w.Live("w1", "LANE_ALLOWED_SENDERS=boss").Kill()
	boss := w.Live("boss", "LANE_ALLOWED_SENDERS=w1")
	w.OK("cancel", "--lane", "human", ask(boss, "w1", ""), "SECRET")
	assert.NotContains(t, boss.Bell().Content, "SECRET")
	assert.Equal(t, []string{"Withdrawn by human."}, w.Read("w1"))

	id := ask(arch, "dev", "")
	w.Live("w2", "LANE_ALLOWED_SENDERS=dev").Kill()
	ask(dev, "w2", id)
	w.OK("cancel", "--lane", "arch", id, "SECRET")
	assert.Equal(t, []string{"Withdrawn, with the work that it was part of."}, w.Read("w2"))
}

func TestAnAskThatWasWithdrawnInTimeIsNoWork(t *testing.T) {
	w := lanetest.New(t)
	w.OK("cancel", "--lane", "arch", ask(w.SendOnly("arch"), "dev", ""), "never mind")
	w.Append("dev", `{"content":"by a script","kind":"ask","id":"1","meta":{"from_lane":"ci"}}
{"content":"nor that","kind":"cancel","meta":{"from_lane":"ci","reply_to":"1"}}
`)
	dev := w.Live("dev")
	dev.Hears("never mind", "nor that")
	assert.Equal(t, []string{"never mind", "nor that"}, dev.Check(now))
}

func TestWorkCanBeGivenToAnotherLane(t *testing.T) {
	w := lanetest.New(t)
	w1, w2 := w.Live("w1"), w.Live("w2")
	waiter := w.Spawn(w.Command("send", "--lane", "ci", "w1", "the job", "--meta", "round=3", "--wait", "1m"))
	id := w1.Bell().Meta["message_id"]
	w1.Check(now)
	w1.Post(mail{Target: "ci", Text: "the schema is done", Kind: "fyi", ReplyTo: id})
	w1.Kill()
	assert.Contains(t, w.Run("", "reassign", "--lane", "human", id, "w22").Stderr, "Did you mean w2?")
	w.OK("reassign", "--lane", "human", id, "w2")
	assert.Equal(t, []lanetest.Debt{{Holder: "w2", ID: id, From: "ci"}}, w.Debts())
	assert.Regexp(t, `(?s)from=ci .*"round":"3".*the schema is done.*\nthe job\n`, w2.Tool("check_inbox", nil))

	w1 = w.Live("w1")
	assert.Equal(t, []string{"Lane w2 has this work now: stop work on it."}, w1.Check(now))
	assert.Contains(t, w1.Post(mail{Target: "ci", Text: "too late", Kind: "answer", ReplyTo: id}).Warning, "closed already")
	w2.Post(mail{Target: "ci", Text: "the result", Kind: "answer"})
	require.NoError(t, waiter.Wait(), "%s", &waiter.Output)
	assert.Regexp(t, "the result\n$", waiter.Output.String())
	assert.Empty(t, w.Debts())

	id = ask(w.Live("boss", "LANE_ALLOWED_SENDERS=w1"), "w1", "")
	assert.Contains(t, w.Run("", "reassign", "--lane", "human", id, "w2").Stderr, "For the asker, boss: Your own allowlist blocks w2")
}

func TestAnyAsksTheFreestLane(t *testing.T) {
	w := lanetest.New(t)
	arch := w.Live("arch")
	for _, name := range []string{"busy", "idle", "stopped"} {
		w.Live(name)
	}
	w.Live("closed", "LANE_ALLOWED_SENDERS=other")
	w.Live("ended").Kill()
	session{World: w, lane: "busy"}.prompt("go")
	session{World: w, lane: "idle"}.hook("Stop", "")
	session{World: w, lane: "stopped"}.hook("StopFailure", "")
	for _, want := range []string{"idle", "busy", "idle"} {
		assert.Equal(t, want, arch.Post(mail{Target: "*", Text: "work", Any: true}).To)
	}
	assert.Contains(t, w.OK("send", "--lane", "arch", "idle,busy", "--ask", "--any", "work"), "stored for busy")
	assert.Contains(t, w.Run("", "send", "--lane", "arch", "ended,stopped", "--any", "work").Stderr, "ended is offline, stopped is stopped (failed)")
	assert.Len(t, w.Debts(), 4)

	w.OK("run", "script", "--", lanetest.True)
	assert.NotContains(t, w.OK("send", "--lane", "arch", "*", "--ask", "x"), "script")
	assert.Contains(t, w.OK("send", "--lane", "arch", "*", "x"), "script")
}

func TestABrakedAskStaysOpenAndTheNextAskerUpIsTold(t *testing.T) {
	w := lanetest.New(t).With("LANE_LOOP_LIMIT=1")
	arch, dev := w.Live("arch", "LANE_STALL_AFTER=500ms"), w.Live("dev")
	w.Live("test")
	id := ask(arch, "dev", "")
	dev.Check(now)
	assert.Contains(t, dev.Post(mail{Target: "test", Text: "yours", Kind: "ask", ReplyTo: id}).Warning, "Stop")
	assert.Equal(t, []string{"dev>arch", "test>dev"}, owing(w))
	bell := arch.Bell()
	assert.Equal(t, []string{"test", "braked"}, []string{bell.Meta["lane"], bell.Meta["cause"]})
	assert.Regexp(t, "Wait.*cancel.*reassign", bell.Content)
	assert.Empty(t, answer(dev, "arch", id).Warning, "an answer is never braked")
	arch.Hears("done")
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
	open := arch.Post(mail{Target: "dev", Text: "the whole task", Kind: "ask"}).ID
	arch.Send("dev", "no ask")
	dev.Hears("please", "the whole task", "no ask")
	dev.Check(now)
	answer(dev, "arch", answered)
	dev.Post(mail{Target: "arch", Text: "step one is done", Kind: "fyi", ReplyTo: open})
	dev.Stop(syscall.SIGTERM)
	dev = w.Live("dev")
	assert.Contains(t, dev.Bell().Content, "1 unread")
	again := dev.Tool("check_inbox", nil)
	assert.Equal(t, []string{"the whole task"}, lanetest.Unframe(again))
	assert.Regexp(t, `"begun":.*"progress":"step one is done"`, again)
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
		answer(lanes[name], "arch", "")
		assert.Contains(t, arch.Tool("check_inbox", nil), fmt.Sprint("waits for ", 2-i, " of 3: review"))
	}

	w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	lanes["review"].Check(now)
	answer(lanes["review"], "arch", "")
	waiter := w.Spawn(w.Command("send", "--lane", "ci", "docs,review,test,dev", "green?", "--wait", "1m"))
	for _, server := range lanes {
		server.Check(mcpclient.Check{WaitSeconds: 20})
		answer(server, "ci", "")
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
	test.Post(mail{Target: "ci", Text: "the answer", Kind: "answer", ReplyTo: ask(dev, "test", id)})
	require.NoError(t, waiter.Wait())
	assert.Regexp(t, "the answer\n$", waiter.Output.String())
	assert.NotRegexp(t, "too early", waiter.Output.String())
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
	sent := arch.Post(mail{Target: "dev", Text: "please", Kind: "ask"})
	assert.Contains(t, sent.Warning, "Your own allowlist blocks dev")
	id := sent.ID
	dev.Check(mcpclient.Check{})
	assert.Contains(t, dev.Post(mail{Target: "arch", Text: "SECRET", Kind: "answer", ReplyTo: id}).Warning, "blocks dev")
	require.Len(t, w.Debts(), 1)
	assert.NotContains(t, dev.Tool("check_inbox", nil), "You owe", "it has done what it can")
	bell := arch.Bell()
	assert.Equal(t, "unheard", bell.Meta["cause"])
	assert.NotContains(t, bell.Content, "SECRET")
	assert.Contains(t, w.Run("", "doctor", "--json").Stdout, "restart arch with dev in --allow")
	assert.Contains(t, w.OK("prune", "--keep", "0"), "holds an answer")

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

func TestAScriptsChildCountsAtOnce(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.SendOnly("arch"), w.Live("dev")
	parent := ask(arch, "dev", "")
	dev.Check(now)
	child := ask(dev, "docs", parent)
	dev.Kill()
	w.Append("lint", `{"content":"x","kind":"ask","id":"1","meta":{"from_lane":"dev","reply_to":"`+parent+`"}}`+"\n")
	answer(w.SendOnly("docs"), "arch", child)
	arch.Post(mail{Target: "dev", Text: "stop", Kind: "cancel", ReplyTo: parent})
	assert.Equal(t, []string{"withdrawn", "waiting"}, w.States("lint"))
}

func TestAnAnswerThatIsBlockedFurtherUpIsStillOwed(t *testing.T) {
	w := lanetest.New(t)
	arch, dev, test := w.Live("arch", "LANE_ALLOWED_SENDERS=dev"), w.Live("dev"), w.Live("test")
	child := ask(dev, "test", ask(arch, "dev", ""))
	test.Check(now)
	assert.Contains(t, answer(test, "arch", child).Warning, "blocks test")
	assert.Contains(t, session{World: w, lane: "test"}.hook("Stop", ""), "you still owe")
	assert.Equal(t, child, answer(test, "dev", "").ReplyTo)
	assert.Equal(t, []string{"dev>arch"}, owing(w))
}

func TestAQuestionFromAnywhereInTheChainEndsAWait(t *testing.T) {
	t.Parallel()
	for _, asking := range []string{"dev", "test"} {
		w := lanetest.World{T: t, Dir: t.TempDir()}
		waiter := w.Spawn(w.Command("send", "--lane", "ci", "dev", "green?", "--wait", "1m"))
		w.Says(&waiter.Output, "waiting for the reply")
		id := w.Debts()[0].ID
		if asking == "test" {
			id = ask(w.SendOnly("dev"), "test", id)
		}
		ask(w.SendOnly(asking), "ci", id)
		w.Says(&waiter.Output, "something first")
		assert.Contains(t, waiter.Output.String(), asking+", which asks")
	}
}

func TestWorkThatEndsDuringAReassignmentIsNotDoneAgain(t *testing.T) {
	w := lanetest.New(t)
	w.Live("w2").Kill()
	w1, id := w.SendOnly("w1"), ask(w.SendOnly("arch"), "w1", "")
	held, err := os.Open(w.Inbox("w2"))
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(held.Fd()), syscall.LOCK_EX))
	moving := w.Spawn(w.Command("reassign", "--lane", "arch", id, "w2"))
	w.Until("it has that inbox open for writing, or has ended", func() bool {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", moving.Process.Pid))
		return links == nil || slices.ContainsFunc(links, func(link string) bool {
			target, _ := os.Readlink(link)
			info, err := os.Lstat(link)
			return err == nil && target == w.Inbox("w2") && info.Mode()&0o200 != 0
		})
	})
	answer(w1, "arch", id)
	require.NoError(t, held.Close())
	if exitCode(moving) != 0 { // on a slow machine, it gives up on the lock and wins
		assert.Empty(t, w.Debts())
	} else {
		assert.Equal(t, []string{"withdrawn"}, w.States("w1")[:1])
	}
}
