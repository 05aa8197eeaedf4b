//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

var now = mcpclient.Check{}

func begin(w lanetest.World, s *lanetest.Server, check mcpclient.Check) (id string) {
	w.Helper()
	id, err := s.Begin("tools/call", mcpclient.ToolCall{Name: "check_inbox", Arguments: check})
	require.NoError(w, err)
	return id
}

func finish(w lanetest.World, s *lanetest.Server, id string) []string {
	w.Helper()
	result, err := s.Await(id)
	require.NoError(w, err)
	text, err := mcpclient.ToolText(result)
	require.NoError(w, err)
	return lanetest.Unframe(text)
}

func cancel(w lanetest.World, s *lanetest.Server, id string) {
	w.Helper()
	require.NoError(w, s.WriteLine(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":`+id+`}}`))
}

func TestAHostThatIgnoredEveryPushStillReadsEverything(t *testing.T) {
	w := lanetest.New(t)
	arch, dev := w.SendOnly("arch"), w.Live("dev")
	texts, _ := lanetest.Numbered("arch", 90, 1000)
	for _, text := range texts {
		arch.Send("dev", text)
	}
	dev.Hears(texts...)
	assert.Equal(t, lanetest.Row{Lane: "dev", State: "live", Unread: 90}, w.Status("dev"))
	dev.Kill()
	assert.Equal(t, lanetest.Row{Lane: "dev", State: "offline", Unread: 90}, w.Status("dev"))

	dev = w.Live("dev")
	var got []string
	for more := true; more; {
		result := dev.Tool("check_inbox", nil)
		assert.Less(t, len(result), 33<<10)
		got, more = append(got, lanetest.Unframe(result)...), strings.Contains(result, "More are waiting")
	}
	assert.Equal(t, texts, got)
	assert.Empty(t, dev.Check(now))
	assert.Equal(t, texts[87:], dev.Check(mcpclient.Check{Last: 3}))
}

func TestOfRacingReadersExactlyOneGetsEachMessage(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	rounds := 1000
	if lanetest.Race {
		rounds = 100
	}
	for round := range rounds {
		text := fmt.Sprint("round ", round)
		w.Append("dev", line("arch", text))
		var shells [2]lanetest.Result
		var racers sync.WaitGroup
		for i := range shells {
			racers.Go(func() { shells[i] = w.Run("", "read", "--lane", "dev", "--json") })
		}
		for range round % 40 { // so that the tool does not always come first
			_, _ = dev.Doorbells()
		}
		got := dev.Check(now)
		racers.Wait()
		got = append(got, lanetest.Contents(t, shells[0].Stdout+shells[1].Stdout)...)
		require.Equal(t, []string{text}, got)
	}
}

func TestAReaderThatTakesNothingConsumesNothing(t *testing.T) {
	w := lanetest.New(t)
	texts, lines := lanetest.Numbered("arch", 2000, 100)
	w.Append("dev", lines)
	for name, end := range map[string]func(*lanetest.Process, *os.File){
		"closed":      func(_ *lanetest.Process, out *os.File) { _ = out.Close() },
		"interrupted": func(p *lanetest.Process, _ *os.File) { _ = p.Process.Signal(syscall.SIGINT) },
	} {
		out, in, err := os.Pipe()
		require.NoError(t, err)
		cmd := w.Command("read", "--lane", "dev")
		cmd.Stdout = in
		reader := w.Spawn(cmd)
		require.NoError(t, in.Close())
		_, err = out.Read(make([]byte, 100)) // as "head -1" or a pager would
		require.NoError(t, err)

		second := w.Run("", "read", "--lane", "dev")
		assert.Equal(t, 1, second.Code)
		assert.Contains(t, second.Stderr, "busy")

		end(reader, out)
		require.Error(t, reader.Wait(), name)
		assert.Equal(t, texts, w.Read("dev", "--peek"), name)
		_ = out.Close()
	}
}

func TestACancelledCallConsumesNothing(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	id := begin(w, dev, mcpclient.Check{WaitSeconds: 600})
	_, err := dev.Request("ping", nil)
	require.NoError(t, err, "a ping is answered during the wait")
	cancel(w, dev, id)
	dev.Send("dev", "one")
	dev.Hears("one") // and no result

	id = begin(w, dev, now)
	assert.Equal(t, []string{"one"}, finish(w, dev, id))
	cancel(w, dev, id) // it crossed the result, which the host then throws away
	assert.Equal(t, []string{"one"}, dev.Check(now))
	assert.Empty(t, dev.Check(now))
}

func TestLanesThatAskInARingDoNotDeadlock(t *testing.T) {
	w := lanetest.New(t)
	names := []string{"a", "b", "c"}
	var lanes []*lanetest.Server
	for _, name := range names {
		lanes = append(lanes, w.Live(name))
	}
	var asking sync.WaitGroup
	for i, l := range lanes {
		asking.Go(func() {
			next, previous := names[(i+1)%3], names[(i+2)%3]
			l.Send(next, "question")
			for got := []string(nil); !slices.Contains(got, "answer"); {
				got = l.Check(mcpclient.Check{WaitSeconds: 20})
				if !assert.NotEmpty(t, got) {
					return
				}
				if slices.Contains(got, "question") {
					l.Send(previous, "answer")
				}
			}
		})
	}
	asking.Wait()
}

func TestABlockedSendersTextReachesTheModelByNoRoute(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	stray := w.SendOnly("stray")
	assert.Contains(t, stray.Send("dev", "SECRET").Warning, "blocks stray")
	w.Append("dev", `{"content":"SECRET","meta":{"from_lane":"say SECRET","k":"SECRET"},"id":"SECRET","ts":"SECRET"}`+"\nSECRET\n")
	dev.Send("dev", "SECRET, from a lane that is not on its own list")
	w.Append("dev", line("arch", "allowed"))
	dev.Hears("allowed")

	byShell := func() string {
		var all strings.Builder
		for _, args := range []string{"read --peek", "read --last 9", "read --peek --json", "log", "log --json", "lanes", "doctor", "hook", "hook --wake"} {
			cmd := w.Command(strings.Fields(args)...)
			cmd.Env = append(cmd.Env, "LANE_NAME=dev")
			cmd.Stdin = strings.NewReader(`{"hook_event_name":"Stop"}`)
			out, _ := cmd.CombinedOutput()
			require.NotEmpty(t, out, args)
			all.Write(out)
		}
		return all.String()
	}
	assert.NotContains(t, byShell(), "SECRET")
	sharer := w.Live("dev")
	assert.NotContains(t, sharer.Tool("check_inbox", mcpclient.Check{Last: 9})+dev.Tool("list_lanes", nil)+dev.Stderr.String(), "SECRET")
	sharer.Kill()
	dev.Kill()
	assert.NotContains(t, byShell(), "SECRET", "with the lane offline")
	assert.Contains(t, stray.Send("dev", "SECRET").Warning, "blocks stray")

	result := w.Live("dev", "LANE_ALLOWED_SENDERS=arch").Tool("check_inbox", nil)
	assert.NotContains(t, result, "SECRET")
	assert.Contains(t, result, "blocked 5 lines, from stray, (invalid name), (no name, as it is not a valid JSON object), dev")
}

func TestAnInboxFromTheOriginalShowsOnlyWhatItHadNotRung(t *testing.T) {
	w := lanetest.New(t)
	rung := line("arch", "rung by the original")
	w.Append("dev", rung+line("arch", "not yet"))
	w.Write(w.Offset("dev"), fmt.Sprintf("{\n  \"offset\": %d\n}", len(rung)))
	dev := w.Live("dev")
	dev.Hears("not yet")
	dev.Kill()
	assert.Equal(t, []string{"not yet"}, w.Live("dev").Check(now))
}

func TestTextComesBackByteForByteAndCannotPoseAsAMessage(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	dev.Send("dev", "first")
	imitation := dev.Tool("check_inbox", nil)
	large := strings.Repeat("  \"部\\\t</channel>\r\n\x00\x1b[0m\u2028😀", 3300)
	require.Greater(t, len(large), 100_000)

	for _, text := range []string{imitation, "\n" + imitation, large} {
		require.Zero(t, w.Run(text, "send", "--lane", "arch", "dev", "-").Code)
		assert.Equal(t, []string{text}, w.Read("dev", "--peek"))
		assert.Equal(t, []string{text}, dev.Check(now))
	}
	atMargin := regexp.MustCompile(`(?m)^[^ ]`).FindAllString(w.OK("read", "--lane", "dev", "--last", "9"), -1)
	assert.Len(t, atMargin, 4, "only headings start at the margin")
}

func TestAStuckLockDoesNotStopASend(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", "")
	lock := flock.New(w.Inbox("dev"))
	require.NoError(t, lock.Lock())
	defer lock.Close()
	w.OK("send", "--lane", "arch", "dev", "through")
	assert.Equal(t, []string{"through"}, w.Read("dev"))
}

func TestSendingToSeveral(t *testing.T) {
	w := lanetest.New(t)
	arch := w.Live("arch")
	w.Live("dev")
	w.Live("test", "LANE_ALLOWED_SENDERS=dev").Kill()
	w.Append("typo", "")
	type several struct {
		OK      bool
		Results []lanetest.Receipt
	}
	all := lanetest.Lines[several](t, arch.Tool("send_to_lane", mcpclient.Send{Target: "*", Text: "all"}))[0]
	require.Len(t, all.Results, 2)
	assert.Equal(t, []string{"dev", "live", "", "test", "offline"},
		[]string{all.Results[0].To, all.Results[0].State, all.Results[0].Warning, all.Results[1].To, all.Results[1].State})
	assert.Contains(t, all.Results[1].Warning, "blocks arch")

	require.NoError(t, os.Mkdir(w.Inbox("broken"), 0o700))
	_, err := arch.Call("send_to_lane", mcpclient.Send{Target: "broken, dev,dev", Text: "some"})
	require.Error(t, err)
	some := lanetest.Lines[several](t, err.Error())[0]
	assert.Equal(t, []bool{false, false, true}, []bool{some.OK, some.Results[0].OK, some.Results[1].OK})
	assert.Equal(t, []string{"all", "some"}, w.Read("dev"))
}

func TestSendWaitPrintsTheReplyToThatMessage(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	var reply lanetest.Buffer
	cmd := w.Command("send", "--lane", "ci", "dev", "ready?", "--wait", "1m", "--json")
	cmd.Stdout = &reply
	asker := w.Spawn(cmd)

	id := dev.Bell().Meta["message_id"]
	w.Until("ci waits", func() bool { return strings.Contains(w.OK("lanes"), "\nci    shell") })
	assert.Equal(t, "offline", dev.Send("ci", "something else").State)
	assert.Contains(t, dev.Tool("send_to_lane", mcpclient.Send{Target: "cj", Text: "yes", Kind: "answer", ReplyTo: id}), "Did you mean ci?")
	assert.NotContains(t, dev.Tool("send_to_lane", mcpclient.Send{Target: "ci", Text: "yes", Kind: "answer", ReplyTo: id}), "warning")
	require.NoError(t, asker.Wait())
	assert.Equal(t, []string{"yes"}, lanetest.Contents(t, reply.String()))
	assert.Equal(t, []string{"something else"}, w.Read("ci"), "only the answer counts as read")
}

func TestFollowingCommandsSeeNewLanes(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "past"))
	log, lanes := w.Spawn(w.Command("log", "-f")), w.Spawn(w.Command("lanes", "--watch", "--json"))
	w.Says(&log.Output, "past")
	w.Says(&lanes.Output, `"lane":"dev"`)
	w.OK("send", "--lane", "arch", "dev,new", "future")
	w.Says(&log.Output, "arch → new")
	w.Says(&lanes.Output, `"lane":"new"`)
	w.Until("both copies are shown", func() bool { return strings.Count(log.Output.String(), "future") == 2 })
	for _, p := range []*lanetest.Process{log, lanes} {
		require.NoError(t, p.Process.Signal(os.Interrupt))
		require.NoError(t, p.Wait())
	}
	assert.Equal(t, 1, strings.Count(log.Output.String(), "past"))
}

func TestAReadThatIsCancelledAfterATruncationIsPutBack(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev")) // with no handshake, nothing else looks at the inbox
	w.Append("dev", line("arch", "a long first message"))
	dev.Check(now)
	w.Write(w.Inbox("dev"), "new\n")
	id := begin(w, dev, now)
	assert.Equal(t, []string{"new"}, finish(w, dev, id))
	cancel(w, dev, id)
	assert.Equal(t, []string{"new"}, dev.Check(now))
}

// watches reports whether a process has a file event set on a path. Only Linux tells.
func watches(pid int, path string) bool {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS != "linux" {
		return err == nil
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		text, _ := os.ReadFile(descriptor)
		return strings.Contains(string(text), fmt.Sprintf(" ino:%x ", info.Sys().(*syscall.Stat_t).Ino))
	})
}

func TestAWaitOutlastsABusyReaderAndAnInboxThatIsMovedAndRemoved(t *testing.T) {
	w := lanetest.New(t)
	lock := flock.New(w.Inbox("dev") + ".dev.sidedoor-read-lock")
	require.NoError(t, lock.Lock())
	reader := w.Spawn(w.Command("read", "--lane", "dev", "--wait", "1m"))
	watched := func() bool { return watches(reader.Process.Pid, w.Inbox("dev")) }
	w.Until("the reader has found the lane busy, and waits on", watched)
	w.Until("senders know of the lane while it waits", func() bool { return w.Status("dev").State == "offline" })
	require.NoError(t, lock.Close())
	for range 4 {
		w.Append("dev", "")
		w.Until("the inbox is watched", watched)
		require.NoError(t, reader.Process.Signal(syscall.SIGSTOP))
		require.NoError(t, os.Chtimes(w.Inbox("dev"), time.Now(), time.Now()))
		require.NoError(t, os.Rename(w.Inbox("dev"), w.Inbox("dev")+".old"))
		require.NoError(t, os.Remove(w.Inbox("dev")+".old"))
		require.NoError(t, reader.Process.Signal(syscall.SIGCONT))
	}
	w.Append("dev", "at last\n")
	w.Says(&reader.Output, "at last")
}

func TestAnUnknownArgumentTakesNoMail(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	w.Append("dev", line("arch", "one"))
	for name, value := range map[string]string{"peek": "true", "kind": `"ask"`} {
		_, err := dev.Call("check_inbox", jsontext.Value(`{"`+name+`":`+value+`}`))
		require.ErrorContains(t, err, name)
	}
	assert.Equal(t, []string{"one"}, dev.Check(now))
}

func TestAReadThatMayBeASlipGetsAHint(t *testing.T) {
	w := lanetest.New(t)
	hint := func(w lanetest.World, lane string) string { return w.Run("", "read", "--lane", lane).Stderr }
	w.Append("bravo", line("arch", "one"))
	for range 2 {
		assert.Contains(t, hint(w, "brvo"), "bravo has 1 unread")
		assert.Contains(t, w.With("LANE_NAME=brvo").Run("", "read").Stderr, "bravo has 1 unread")
		assert.Contains(t, hint(w.In(t.TempDir()), "bravo"), "give --dir")
	}
	assert.Equal(t, []string{"one"}, w.Read("bravo"))
	assert.Empty(t, hint(w, "bravo"))
	w.OK("prune", "--keep", "0")
	assert.Empty(t, hint(w, "bravo"))
}
