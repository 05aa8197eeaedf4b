//go:build unix

package blackbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// A pair is two machines with their bridges: arch lives on the laptop, and test on the box.
type pair struct {
	laptop, box         lanetest.World
	server, left, right *service
	url                 string
}

func newPair(t *testing.T, config string) (p pair) {
	p.laptop, p.box = machines(t)
	p.server, p.url = newNATS(p.laptop, config)
	p.server.start().await()
	p.left, p.right = newBridge(p.laptop, p.url, "arch", "test").start(), newBridge(p.box, p.url, "test", "arch").start()
	p.left.await()
	p.right.await()
	return p
}

// shows waits until the lines to lane test are in some states.
func shows(w lanetest.World, states ...string) {
	w.Helper()
	var last []string
	defer func() { assert.Equal(w, states, last) }()
	w.Until("the log shows those states", func() bool {
		last = w.States("test")
		return slices.Equal(states, last)
	})
}

// finds waits until doctor has a finding with some words.
func finds(w lanetest.World, words string) {
	w.Helper()
	w.Until("doctor says "+words, func() bool {
		result := w.Run("", "doctor", "--json")
		return result.Code != 0 && strings.Contains(result.Stdout, words)
	})
}

// holds waits until an inbox has some words.
func holds(w lanetest.World, lane, words string) {
	w.Helper()
	w.Until(fmt.Sprintf("%.40s has arrived", words), func() bool {
		data, _ := os.ReadFile(w.Inbox(lane))
		return strings.Contains(string(data), words)
	})
}

func TestLogShowsTheStateAtTheFarEnd(t *testing.T) {
	p := newPair(t, "")
	laptop, box := p.laptop, p.box
	box.OK("run", "test", "--allow", "arch", "--", lanetest.True)
	p.right.Kill()
	following := laptop.Spawn(laptop.Command("log", "-f", "--json"))
	laptop.OK("send", "--lane", "arch", "test", "one")
	laptop.OK("send", "--lane", "arch", "test", "two", "--fyi")
	shows(laptop, "forwarded", "forwarded")
	p.right.start()
	shows(laptop, "waiting", "waiting")
	laptop.OK("send", "--lane", "stray", "test", "SECRET")
	test := box.Live("test", "LANE_ALLOWED_SENDERS=arch")
	shows(laptop, "rung", "waiting", "blocked")
	assert.NotContains(t, laptop.OK("log"), "SECRET")
	assert.Equal(t, []string{"one"}, box.Read("test", "-n", "1"))
	shows(laptop, "read", "waiting", "blocked")
	laptop.Says(&following.Output, `"state":"read"`)

	test.Stop(syscall.SIGTERM)
	box.OK("run", "test", "--allow", "*", "--", lanetest.True)
	assert.Equal(t, []string{"two", "SECRET"}, box.Read("test"))
	box.OK("prune", "test")
	p.right.Kill()
	p.right.start()
	shows(laptop, "read", "read", "read")
}

func TestTheSameWordsTwiceAreTwoMessages(t *testing.T) {
	p := newPair(t, "")
	same := `{"content":"tick","meta":{"from_lane":"arch"},"id":"1"}` + "\n"
	p.box.Append("test", same)
	p.laptop.Append("test", same+same+line("arch", "end"))
	holds(p.box, "test", "end")
	assert.Equal(t, []string{"tick", "tick", "tick", "end"}, p.box.Read("test"))
}

func TestALaneThatMovesTakesItsMailAlong(t *testing.T) {
	p := newPair(t, "")
	laptop, box := p.laptop, p.box
	send := func(text string, flags ...string) {
		laptop.OK(append([]string{"send", "--lane", "arch", "test", text}, flags...)...)
	}
	send("done with")
	send("open ask", "--ask")
	send("unread")
	holds(box, "test", "unread")
	box.Read("test", "-n", "2")
	shows(laptop, "read", "read", "waiting")

	p.left.Kill() // and so it does not hear of the next one
	p.right.Kill()
	p.left.start()
	send("stored, unheard of")
	shows(laptop, "read", "read", "waiting", "forwarded")
	p.left.Kill()
	p.right.start()
	holds(box, "test", "unheard of")
	p.right.Kill()
	p.left.start()
	send("in NATS")
	shows(laptop, "read", "read", "waiting", "forwarded", "forwarded")
	p.left.Kill()
	send("never left")

	left, right := newBridge(laptop, p.url, "arch,test", "x").start().await(), newBridge(box, p.url, "x", "arch,test").start()
	box.OK("send", "--lane", "x", "test", "after the move")
	holds(laptop, "test", "after the move")
	laptop.Until("the stream is empty", func() bool { return streamInfo(laptop, p.url).State.Msgs == 0 })
	assert.ElementsMatch(t, []string{"open ask", "unread", "stored, unheard of", "in NATS", "never left", "after the move"}, laptop.Read("test"))
	require.Len(t, laptop.Debts(), 1)
	assert.NotContains(t, laptop.States("test"), "answered")
	laptop.OK("send", "--lane", "test", "arch", "--answer", "the answer")
	assert.Empty(t, laptop.Debts())
	box.Until("the old machine knows that too", func() bool { return len(box.Debts()) == 0 })

	send("for the way back")
	left.Kill()
	right.Kill()
	p.left.start()
	p.right.start()
	holds(box, "test", "for the way back")
	assert.Equal(t, []string{"for the way back"}, box.Read("test"))
}

func TestWhatNATSLosesIsSentAgain(t *testing.T) {
	p := newPair(t, "")
	laptop, box := p.laptop, p.box
	p.right.Kill()
	laptop.OK("send", "--lane", "arch", "test", "lost with the store")
	shows(laptop, "forwarded")
	finds(laptop, "1 unread for a lane on another machine")
	p.server.Kill()
	p.server.wipe()
	p.server.start().await()
	laptop.Until("it is in the new stream", func() bool { return streamInfo(laptop, p.url).State.Msgs == 1 })

	js := jetStream(t, p.url)
	stream, err := js.Stream(t.Context(), "SIDEDOOR_default")
	require.NoError(t, err)
	require.NoError(t, stream.Purge(t.Context()))
	laptop.OK("send", "--lane", "arch", "test", "may not overtake")
	p.right.start()
	holds(box, "test", "may not overtake")
	assert.Equal(t, []string{"lost with the store", "may not overtake"}, box.Read("test"))
}

func TestNewMailInARestoredBackupIsNoRepeat(t *testing.T) {
	p := newPair(t, "")
	laptop, backup := p.laptop, p.laptop.In(filepath.Join(t.TempDir(), "backup"))
	laptop.Append("test", line("arch", "1"))
	shows(laptop, "waiting")
	p.box.Read("test")
	shows(laptop, "read")
	require.NoError(t, os.CopyFS(backup.Dir, os.DirFS(laptop.Dir)))
	laptop.Append("test", line("arch", "2"))
	holds(p.box, "test", `"2"`)
	p.left.Kill()

	backup.Append("test", line("arch", "3")+line("arch", "4"))
	newBridge(backup, p.url, "arch", "test").start()
	holds(p.box, "test", `"4"`)
	assert.Equal(t, []string{"2", "3", "4"}, p.box.Read("test"))
}

func TestAMachineThatBeginsAsACopyOfTheSenderGetsItsMail(t *testing.T) {
	p := newPair(t, "")
	p.right.Kill()
	p.laptop.Append("test", line("arch", "copied"))
	shows(p.laptop, "forwarded")
	clone := p.box.In(filepath.Join(t.TempDir(), "clone"))
	require.NoError(t, os.CopyFS(clone.Dir, os.DirFS(p.laptop.Dir)))
	newBridge(clone, p.url, "test", "arch").start()
	p.laptop.Append("test", line("arch", "new"))
	holds(clone, "test", "new")
	assert.Equal(t, []string{"copied", "new"}, clone.Read("test"))
}

func TestShellsOnTwoMachinesSeeThatTheyWaitOnEachOther(t *testing.T) {
	p := newPair(t, "")
	other := p.box.Spawn(p.box.Command("send", "--lane", "test", "arch", "you first", "--wait", "1m"))
	one := p.laptop.Spawn(p.laptop.Command("send", "--lane", "arch", "test", "no, you", "--wait", "1m"))
	p.laptop.Until("one of them gives up", func() bool {
		return strings.Contains(one.Output.String()+other.Output.String(), "you wait on each other")
	})
}

func TestALargeMessageCrossesASlowLink(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 900_000)
	for _, way := range []string{"down", "up", "down, published whole"}[:lanetest.Size(1, 3)] {
		t.Run(way, func(t *testing.T) {
			laptop, box := machines(t)
			server, url := newNATS(laptop, "")
			server.start().await()
			up, down := url, slowLink(box, url, 100_000)
			if way == "up" {
				up, down = down, up
			}
			left := newBridge(laptop, up, "arch", "test").start().await()
			if way == "down, published whole" {
				conn, err := nats.Connect(url)
				require.NoError(t, err)
				defer conn.Close()
				_, err = conn.Request("sidedoor.default.mail.arch.test", []byte(line("arch", large)), time.Minute)
				require.NoError(t, err)
			} else {
				laptop.Append("test", line("arch", large))
			}
			laptop.Append("test", line("arch", "behind it"))
			right := newBridge(box, down, "test", "arch").start()
			holds(box, "test", "behind it")
			assert.True(t, slices.Equal([]string{large, "behind it"}, box.Read("test")))
			assert.NotContains(t, left.Output.String()+right.Output.String(), "again")
		})
	}
}

func TestALineOverMaxPayloadCrossesInPieces(t *testing.T) {
	p := newPair(t, "max_payload: 2048")
	large := strings.Repeat("é", 400_000)
	texts, lines := lanetest.Numbered("dev", 100, 100)
	p.laptop.Append("test", line("部署", large)+lines+line("部署", "behind it"))
	holds(p.box, "test", "behind it")
	holds(p.box, "test", texts[99])
	got := slices.Sorted(slices.Values(p.box.Read("test")))
	assert.True(t, slices.Equal(slices.Concat([]string{"behind it"}, texts, []string{large}), got))
	p.laptop.Until("the reports fit too", func() bool { return slices.Equal([]string{"read"}, slices.Compact(p.laptop.States("test"))) })
}

func TestASenderThatNATSHoldsUpHoldsUpNoOther(t *testing.T) {
	laptop, box := machines(t)
	permissions := documentedPermissions(laptop)
	server, url := newNATS(laptop, strings.Replace(permissions, "mail.dev.*", "mail.not-yet.*", 1))
	server.start().await()
	laptop.Append("test", line("dev", "held")+line("arch", "free"))
	newBridge(laptop, url, "arch,dev", "test", as("laptop")...).start().await()
	newBridge(box, url, "test", "arch,dev", as("box")...).start()
	finds(laptop, "does not let this machine send as dev")
	laptop.Until("the far machine is heard from", func() bool { return laptop.Status("test").State == "offline" })
	assert.Contains(t, laptop.Run("", "send", "--lane", "dev", "test", "held too").Stderr, "is held up")
	laptop.OK("send", "--lane", "arch", "test", "free too")
	holds(box, "test", "free too")
	assert.Equal(t, []string{"free", "free too"}, box.Read("test"))
	shows(laptop, "waiting", "read", "waiting", "read")

	server.edit("not-yet", "dev")
	require.NoError(t, server.Process.Process.Signal(syscall.SIGHUP))
	holds(box, "test", "held too")
	assert.Equal(t, []string{"held", "held too"}, box.Read("test"))
}

func TestAReplyFindsItsWayBackOrIsWarned(t *testing.T) {
	p := newPair(t, "")
	laptop, box := p.laptop, p.box
	laptop.Until("the far machine is heard from", func() bool { return laptop.Status("test").State == "offline" })
	waited := make(chan lanetest.Result)
	go func() { waited <- laptop.Run("", "send", "--lane", "human", "test", "ready?", "--wait", "1m") }()
	holds(box, "test", "ready?")
	box.Read("test")
	refused := box.Run("", "send", "--lane", "test", "human", "yes", "--answer", "--strict")
	require.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "Add human to --remote")
	assert.Contains(t, box.Run("", "send", "--lane", "test", "human", "yes", "--answer").Stderr, "no bridge carries its mail")
	finds(box, "no bridge carries the answer there")
	result := <-waited
	assert.Contains(t, result.Stderr, "No answer from test can come back to human")
	assert.Contains(t, result.Stderr, "has answered, but")
	finds(laptop.With("LANE_STALL_AFTER=1ms"), "unheard")

	p.left.Kill()
	p.right.Kill()
	newBridge(laptop, p.url, "arch,human", "test").start()
	newBridge(box, p.url, "test", "arch,human").start()
	holds(laptop, "human", "yes")
	box.Until("the answer is known to have arrived", func() bool { return len(box.Debts()) == 0 })
	assert.Equal(t, []string{"yes"}, laptop.Read("human"))
	assert.Empty(t, laptop.Debts())
	assert.NotContains(t, box.OK("send", "--lane", "test", "*", "news"), "human")
}

func TestEachMachineKeepsItsOwnHuman(t *testing.T) {
	p := newPair(t, "")
	p.laptop.OK("send", "--lane", "human", "test", "from afar")
	holds(p.box, "test", "from afar")
	p.box.OK("send", "--lane", "human", "test", "from here")
	assert.Empty(t, p.box.Run("", "send", "--lane", "test", "human", "yes", "--strict").Stderr)
}

func TestALeafNodeWithItsOwnJetStreamGetsAStream(t *testing.T) {
	w := lanetest.New(t)
	leaves := freeAddress(w)
	hub, _ := newNATS(w, fmt.Sprintf("leafnodes { listen: %q }", leaves))
	hub.start().await()
	leaf, url := newNATS(w, fmt.Sprintf("server_name: leaf\nleafnodes { remotes: [{url: \"nats://%s\"}] }", leaves))
	leaf.start().await()
	newBridge(w, url, "arch", "test").start().await()
	assert.Equal(t, 1, streamInfo(w, url).Config.Replicas)
}

func TestDoctorNamesWhatNATSWillNotDo(t *testing.T) {
	t.Parallel()
	const newAcks = "feature_flags { js_ack_fc_v2: true }\n"
	start := func(t *testing.T, edit *strings.Replacer) (laptop, box lanetest.World, server *service, url string) {
		laptop, box = machines(t)
		server, url = newNATS(laptop, newAcks+edit.Replace(documentedPermissions(laptop)))
		server.start().await()
		newBridge(laptop, url, "arch", "test", as("laptop")...).start()
		newBridge(box, url, "test", "arch", as("box")...).start()
		laptop.OK("send", "--lane", "arch", "test", "hello")
		return laptop, box, server, url
	}
	t.Run("nothing, with the documented permissions", func(t *testing.T) {
		laptop, box, _, url := start(t, strings.NewReplacer())
		holds(box, "test", "hello")
		laptop.Until("it is acknowledged", func() bool {
			return streamInfo(laptop, url, nats.UserInfo("laptop", "change-me-laptop"), nats.CustomInboxPrefix("_INBOX_laptop")).State.Msgs == 0
		})
	})
	t.Run("acknowledge", func(t *testing.T) {
		laptop, box, _, _ := start(t, strings.NewReplacer("$JS.ACK.*.*.", "$JS.ACK."))
		finds(box, "cannot publish to $JS.ACK")
		finds(laptop, "cannot take mail in")
	})
	t.Run("make the stream", func(t *testing.T) {
		laptop, _, _, _ := start(t, strings.NewReplacer("STREAM.CREATE", "STREAM.NONE"))
		finds(laptop, "a bridge that may make the stream")
	})
}

func TestAsksStallAcrossMachinesAsOnOne(t *testing.T) {
	laptop, box := machines(t)
	laptop = laptop.With("LANE_STALL_AFTER=1500ms")
	server, url := newNATS(laptop, "")
	server.start()
	newBridge(laptop, url, "arch", "test,review").start()
	right := newBridge(box, url, "test,review", "arch").start()
	arch, test, review := laptop.Live("arch"), box.Live("test"), box.Live("review")
	stalls := func(holder, cause string) {
		t.Helper()
		bell := arch.Bell()
		require.Equal(t, []string{"notice", holder, cause}, []string{bell.Meta["doorbell"], bell.Meta["lane"], bell.Meta["cause"]})
	}
	hook := func(event string) {
		box.Run(`{"hook_event_name":"`+event+`"}`, "hook", "--lane", "test")
	}
	laptop.Until("test is live", func() bool { return laptop.Status("test").State == "live" })

	ask := arch.Post(mcpclient.Send{Target: "test", Text: "build it", Kind: "ask"})
	assert.Empty(t, ask.Warning)
	stalls("test", "unread")
	hook("UserPromptSubmit")
	test.Check(mcpclient.Check{})
	hook("PermissionRequest")
	stalls("test", "needs-you")
	assert.Equal(t, "needs-you", laptop.Status("test").Activity)
	assert.Contains(t, laptop.Run("", "send", "--lane", "arch", "test", "hello?").Stderr, "to answer a dialog")
	holds(box, "test", "hello?")
	test.Check(mcpclient.Check{})
	hook("Stop")
	hook("Stop")
	stalls("test", "idle")

	// No line of this crosses the bridge.
	handed := test.Post(mcpclient.Send{Target: "review", Text: "yours", Kind: "ask", ReplyTo: ask.ID})
	review.Hears("yours")
	review.Kill()
	for bell := arch.Bell(); bell.Meta["cause"] != "offline"; bell = arch.Bell() {
		require.Equal(t, []string{"review", handed.ID}, []string{bell.Meta["lane"], bell.Meta["id"]})
	}

	laptop.Until("test is still live", func() bool { return laptop.Status("test").State == "live" })
	right.Kill()
	assert.Contains(t, laptop.Run("", "send", "--lane", "arch", "test", "there?", "--wait", "1m").Stderr, "has ended since the send")
}

func TestChainsWorkAcrossMachines(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, "")
	server.start()
	newBridge(laptop, url, "arch,docs", "dev,test").start()
	newBridge(box, url, "dev,test", "arch,docs").start()
	dev, test, docs := box.Live("dev"), box.Live("test"), laptop.Live("docs")
	settled := func() {
		t.Helper()
		laptop.Until("nobody owes anything", func() bool { return len(laptop.Debts())+len(box.Debts()) == 0 })
	}
	wait := func() (*lanetest.Process, string) {
		return laptop.Spawn(laptop.Command("send", "--lane", "arch", "dev", "build it", "--wait", "1m")), dev.Bell().Meta["message_id"]
	}

	// The child lies beside its parent, and then back beside the first asker.
	for name, holder := range map[string]*lanetest.Server{"test": test, "docs": docs} {
		waiter, id := wait()
		child := ask(dev, name, id)
		holder.Hears("please")
		box.Until("arch is claimed", func() bool { return box.Status("arch").State == "offline" }) // mail can overtake that news
		assert.Empty(t, holder.Post(mail{Target: "arch", Text: "from " + name, Kind: "answer", ReplyTo: child}).Warning)
		require.NoError(t, waiter.Wait(), "%s", &waiter.Output)
		assert.Contains(t, waiter.Output.String(), "from "+name)
		settled()
	}

	waiter, id := wait()
	dev.Post(mail{Target: "arch", Text: "no", Kind: "decline", ReplyTo: id})
	assert.Equal(t, 4, exitCode(waiter))
	settled()

	// A withdrawal goes down the chain, there and back.
	waiter, id = wait()
	ask(dev, "docs", id)
	docs.Hears("please")
	laptop.OK("cancel", "--lane", "arch", id)
	assert.Equal(t, "cancel", docs.Bell().Meta["kind"])
	assert.Equal(t, "cancel", dev.Bell().Meta["kind"])
	assert.Equal(t, 3, exitCode(waiter))
	settled()

	waiter, id = wait()
	assert.Contains(t, box.Run("", "reassign", "--lane", "human", id, "test").Stderr, "reassign it there")
	laptop.OK("reassign", "--lane", "human", id, "test")
	test.Hears("build it")
	test.Post(mail{Target: "arch", Text: "from the new holder", Kind: "answer", ReplyTo: id})
	require.NoError(t, waiter.Wait(), "%s", &waiter.Output)
	settled()
}

func TestAChainAcrossTheBridge(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, "")
	server.start().await()
	left, right := newBridge(laptop, url, "arch,docs", "dev,test").start(), newBridge(box, url, "dev,test", "arch,docs").start()
	left.await()
	right.await()
	waiter := laptop.Spawn(laptop.Command("send", "--lane", "arch", "dev", "green?", "--wait", "1m"))
	holds(box, "dev", "green?")
	dev, first := box.SendOnly("dev"), box.Debts()[0].ID

	// A lane that no bridge carries, and that has no card, gets the answer to its own ask.
	helping := ask(dev, "helper", first)
	answer(box.SendOnly("lint"), "helper", ask(box.SendOnly("helper"), "lint", helping))
	assert.Equal(t, []string{"dev>arch", "helper>dev"}, owing(box))

	// The laptop cannot see that other child.
	manual := ask(dev, "docs", first)
	holds(laptop, "docs", manual)
	laptop.OK("send", "--lane", "docs", "arch", "--reply-to", manual, "a part")
	require.Equal(t, []string{"dev>arch"}, owing(laptop))

	box.Until("the box has heard of that answer", func() bool { return len(box.Debts()) == 2 })
	answer(box.SendOnly("helper"), "dev", helping)
	box.Append("arch", `{"content":"the result","meta":{"from_lane":"test","reply_to":"`+ask(dev, "test", first)+`"}}`+"\n")
	laptop.Says(&waiter.Output, "the result")
	require.NoError(t, waiter.Wait())
}
