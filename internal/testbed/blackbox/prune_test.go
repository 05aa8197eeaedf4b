//go:build linux

package blackbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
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

func TestAWriterThatKeepsTheInboxOpenIsHeardAfterPruning(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	script, err := os.OpenFile(w.Inbox("dev"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer script.Close()
	for range 3 {
		_, err = script.WriteString(line("ci", "the same words"))
		require.NoError(t, err)
		dev.Hears("the same words")
		assert.Equal(t, []string{"the same words"}, dev.Check(now))
		assert.Contains(t, w.OK("prune", "--keep", "0"), "set aside")
	}
	assert.Contains(t, w.Run("", "forget", "dev").Stderr, "is live")
	dev.Kill()
	assert.Contains(t, w.Run("", "forget", "dev").Stderr, "still has its inbox open")
	require.NoError(t, script.Close())
	w.OK("forget", "dev")
	files, err := os.ReadDir(w.Dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestAReadThatIsCancelledAfterAPruneIsPutBack(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Start(w.LiveCommand("dev"))
	w.Until("a cancellation comes within its second", func() bool {
		w.Append("dev", line("arch", "one"))
		start, id := time.Now(), begin(w, dev, now)
		require.Equal(t, []string{"one"}, finish(w, dev, id))
		require.Contains(t, w.OK("prune"), "set aside")
		cancel(w, dev, id)
		got := dev.Check(now)
		return len(got) > 0 || time.Since(start) < time.Second && assert.Fail(t, "the mail was not put back")
	})
}

func TestPruningKeepsTheBodiesOfUnreadMailAndTheMemoryOfDeliveries(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	large := strings.Repeat("x", 9000)
	require.Equal(t, 200, h.post(large, bearer, "Idempotency-Key: first"))
	w.Read("dev")
	assert.NotContains(t, w.OK("prune"), "deleted")
	h.Kill()

	h = startWebhook(w)
	require.Equal(t, 200, h.post(large, bearer, "Idempotency-Key: first"))
	require.Equal(t, 200, h.post(large, bearer, "Idempotency-Key: second"))
	require.Len(t, h.bodies(), 2)
	assert.Contains(t, w.OK("prune", "--keep", "0"), "deleted 1 body file")
	unread := w.Read("dev")
	require.Len(t, unread, 1)
	assert.Contains(t, unread[0], h.bodies()[0])
}

// The lanes share one survey, which an ask that comes later must not slip past.
func TestAnAskThatComesDuringAPruneKeepsItsInbox(t *testing.T) {
	w := lanetest.New(t)
	for _, name := range []string{"first", "slow", "then"} {
		w.Append(name, line("arch", "one"))
		w.Read(name)
	}
	lock := flock.New(w.Inbox("slow") + ".slow.sidedoor-read-lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()
	prune := w.Spawn(w.Command("prune"))
	w.Until("the prune is under way", func() bool {
		info, err := os.Stat(w.Inbox("first"))
		return err == nil && info.Size() == 0
	})
	require.NoError(t, prune.Process.Signal(syscall.SIGSTOP))
	if w.Text(w.Inbox("then")) == "" {
		t.Skip("the machine is too slow to get in between")
	}
	w.OK("send", "--lane", "arch", "--ask", "then", "two")
	w.Read("then")
	require.NoError(t, lock.Close())
	require.NoError(t, prune.Process.Signal(syscall.SIGCONT))
	require.NoError(t, prune.Wait())
	assert.Contains(t, prune.Output.String(), "then: left its inbox, as it has 1 ask open")
}

// Servers and scripts write while one process reads and others prune and are killed.
func TestPruningThroughKillsLosesNothing(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev", ringEach)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writing sync.WaitGroup
	sent := make([][]string, 4)
	for s := range sent {
		write := func(text string) { w.Append("dev", line("script", text)) }
		if s%2 == 0 {
			server := w.SendOnly("server")
			write = func(text string) { server.Send("dev", text) }
		}
		writing.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				text := fmt.Sprint(s, ":", n)
				write(text)
				sent[s] = append(sent[s], text)
				time.Sleep(rand.N(40 * time.Millisecond))
			}
		})
	}
	var got []string
	writing.Go(func() {
		for ctx.Err() == nil {
			result := dev.Tool("check_inbox", mcpclient.Check{WaitSeconds: 0.2})
			assert.NotContains(t, result, "vanished")
			got = append(got, lanetest.Unframe(result)...)
		}
	})

	random, pruned, killed := rand.New(rand.NewPCG(1, 0)), 0, 0
	for life := 5 * time.Millisecond; pruned < lanetest.Size(15, 200) || killed < lanetest.Size(100, 500); {
		start, p := time.Now(), w.Spawn(w.Command("prune"))
		kill := time.AfterFunc(time.Duration(random.Int64N(int64(life*3/2))), func() { _ = p.Process.Kill() })
		_ = p.Wait()
		if kill.Stop() {
			life = time.Since(start)
			require.Zero(t, p.ProcessState.ExitCode(), "%s", &p.Output)
		} else {
			killed, life = killed+1, life+life/20
		}
		pruned += strings.Count(p.Output.String(), "set aside")
	}
	stop()
	writing.Wait()
	got = append(got, w.Read("dev")...)

	logged := lanetest.Contents(t, w.OK("log", "--json", "-n", "1000000"))
	repeats := len(got)
	for s, texts := range sent {
		require.NotEmpty(t, texts)
		assert.Empty(t, missingFrom(got, texts))
		assert.Empty(t, missingFrom(logged, texts))
		repeats -= len(texts)
		if s%2 == 0 {
			assert.Equal(t, texts, slices.DeleteFunc(slices.Clone(got), func(text string) bool { return text[0] != texts[0][0] }), "once, and in order")
		}
	}
	assert.Contains(t, w.OK("doctor"), "Nothing is wrong")
	t.Logf("%d messages, %d repeated; %d prunes, %d killed", len(got), repeats, pruned, killed)
}

func TestTheLogOfManyLargeMessagesFitsInLittleMemory(t *testing.T) {
	w := withoutRace(t)
	large := line("arch", strings.Repeat("x", 990_000))
	for i := range 150 {
		w.Append(fmt.Sprint("lane", i), large)
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer out.Close()
	cmd := w.Command("log", "-n", "300", "-f", "--json")
	cmd.Stdout = out
	log := w.Spawn(cmd)
	for round := range 2 { // the past, and then as many that it follows
		w.Until("all is shown", func() bool {
			info, err := out.Stat()
			return err == nil && info.Size() > int64((round+1)*150*len(large))
		})
		peak, _ := usage(w, log.Process.Pid)
		assert.Less(t, peak, 64)
		for i := range 150 * (1 - round) {
			w.Append(fmt.Sprint("lane", i), large)
		}
	}
}

func TestMailThatIsReadWhileALaneIsForgottenComesOnce(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "old"))
	w.Read("dev")
	forget := w.Spawn(w.Command("forget", "dev"))
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(w.Inbox("dev")); err != nil {
			break
		}
	}
	w.Append("dev", line("arch", "new"))
	first := w.Run("", "read", "--json", "--lane", "dev") // which on a slow machine may find the lane still busy
	require.NoError(t, forget.Wait())
	assert.Equal(t, []string{"new"}, append(lanetest.Contents(t, first.Stdout), w.Read("dev")...))
}

func TestASkippedLineDoesNotGoWithoutAWord(t *testing.T) {
	w := lanetest.New(t)
	for _, lane := range []string{"told", "untold"} {
		w.Append(lane, "h\x00i\x00\n")
	}
	assert.Contains(t, w.Run("", "read", "--lane", "told").Stderr, "was skipped")
	w.OK("forget", "told")
	assert.Regexp(t, "1 line had to be skipped.*--force", w.Run("", "forget", "untold").Stderr)
	assert.Contains(t, w.OK("prune"), "left its inbox, as 1 line had to be skipped")
	assert.Contains(t, w.Run("", "read", "--lane", "untold").Stderr, "was skipped")
	assert.Contains(t, w.OK("prune"), "set aside")
}

func TestOldMailKeepsItsOrderWhenTheClockGoesBack(t *testing.T) {
	w := lanetest.New(t)
	later := time.Now().Add(time.Hour).UTC()
	w.Append("dev", `{"content":"first","ts":"`+later.Format(time.RFC3339)+`"}`+"\n")
	w.Read("dev")
	w.OK("prune")
	olds, _ := filepath.Glob(w.Inbox("dev") + "*-old-*")
	require.NotEmpty(t, olds)
	for _, old := range olds {
		require.NoError(t, os.Rename(old, regexp.MustCompile(`old-\d+T\d+`).ReplaceAllString(old, "old-"+later.Format("20060102T150405"))))
	}
	for _, text := range []string{"second", "third"} {
		w.OK("send", "--lane", "arch", "dev", text)
		w.Read("dev")
		w.OK("prune")
	}
	assert.Equal(t, []string{"first", "second", "third"}, w.Read("dev", "--last", "5"))
	assert.Equal(t, []string{"first", "second", "third"}, lanetest.Contents(t, w.OK("log", "--json")))
}
