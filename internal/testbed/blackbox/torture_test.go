//go:build linux

package blackbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// A role is played by one process after another, each until it is killed.
type role struct{ process atomic.Pointer[os.Process] }

// host runs a server until it is killed or work returns.
func (r *role) host(t *testing.T, cmd *exec.Cmd, work func(*mcpclient.Client)) {
	t.Helper()
	client, err := mcpclient.Start(cmd)
	if !assert.NoError(t, err) {
		return
	}
	r.process.Store(cmd.Process)
	if _, err := client.Initialize(); err == nil {
		work(client)
	}
	_ = client.Close()
}

// numbered is a message that shows any tear: its filling follows from its number.
func numbered(sender, n int) string {
	size := 3
	if n%50 == 0 {
		size = 1500 // several pages, so that a kill can land inside the write
	}
	return strings.Repeat(fmt.Sprintf("%d:%d;", sender, n), size)
}

func TestNoAcknowledgedMessageIsLostThroughKills(t *testing.T) {
	w := lanetest.New(t)
	const senders = 16
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var cast sync.WaitGroup
	var roles []*role
	play := func(act func(*role)) {
		r := &role{}
		roles = append(roles, r)
		cast.Go(func() {
			for ctx.Err() == nil {
				act(r)
			}
		})
	}

	var acknowledged [senders][]string
	for s := range senders {
		n := 0
		play(func(r *role) {
			r.host(t, w.LiveCommand("sender", "CHANNEL_INJECT=0"), func(c *mcpclient.Client) {
				for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
					n++
					if _, err := c.Call("send_to_lane", mcpclient.Send{Target: "dev", Text: numbered(s, n)}); err != nil {
						return
					}
					acknowledged[s] = append(acknowledged[s], numbered(s, n))
				}
			})
		})
	}

	// The allowlist keeps out what a killed sender left half written.
	env := []string{ringEach, "LANE_ALLOWED_SENDERS=sender"}
	w.Live("dev", env...).Kill()
	var rung, read [][]string // by each process in turn
	var reading sync.Mutex
	play(func(r *role) {
		r.host(t, w.LiveCommand("dev", env...), func(c *mcpclient.Client) {
			defer context.AfterFunc(ctx, func() { _ = c.Stdin.Close() })()
			var texts []string
			for bell, err := c.Doorbell(); err == nil; bell, err = c.Doorbell() {
				texts = append(texts, bell.Content)
			}
			rung = append(rung, texts)
		})
	})
	killedReads := map[string]int{}
	for range 2 {
		play(func(r *role) {
			var out bytes.Buffer
			cmd := w.Command("read", "--lane", "dev", "--json", "--wait", "1s")
			cmd.Stdout = &out
			if assert.NoError(t, cmd.Start()) {
				r.process.Store(cmd.Process)
				killed := cmd.Wait() != nil
				texts := lanetest.Contents(t, out.String()[:bytes.LastIndexByte(out.Bytes(), '\n')+1])
				reading.Lock()
				defer reading.Unlock()
				for read = append(read, texts); killed && len(texts) > 0; texts = texts[1:] {
					killedReads[texts[0]]++
				}
			}
		})
	}

	random := rand.New(rand.NewPCG(1, 0))
	for kills := 0; kills < lanetest.Size(150, 1000); {
		time.Sleep(time.Duration(random.IntN(80_000)) * time.Microsecond)
		if p := roles[random.IntN(len(roles))].process.Load(); p != nil && p.Kill() == nil {
			kills++
		}
	}
	stop()
	cast.Wait()

	w.Append("dev", "\n"+line("sender", numbered(senders, 1)))
	last, final := w.Live("dev", env...), []string(nil)
	for len(final) == 0 || final[len(final)-1] != numbered(senders, 1) {
		final = append(final, last.Bell().Content)
	}
	rung, read = append(rung, final), append(read, w.Read("dev"))

	// The file: whole, in each sender's order, and with all that was acknowledged.
	var stored []string
	place, latest := map[string]int{}, map[int]int{}
	for text := range strings.Lines(w.Text(w.Inbox("dev"))) {
		var m struct{ Content string }
		if lanetest.Decode(text, &m) != nil {
			continue
		}
		var s, n int
		_, _ = fmt.Sscanf(m.Content, "%d:%d;", &s, &n)
		require.Equal(t, numbered(s, n), m.Content)
		require.Greater(t, n, latest[s])
		latest[s], place[m.Content], stored = n, len(stored), append(stored, m.Content)
	}
	for _, texts := range acknowledged {
		require.NotEmpty(t, texts)
		for _, text := range texts {
			_, found := place[text]
			require.True(t, found, "%.20s", text)
		}
	}

	// Doorbells: each ringer goes on where the one before stopped, or one batch earlier.
	next, repeats := 0, 0
	for _, texts := range rung {
		if len(texts) > 0 {
			from := place[texts[0]]
			require.LessOrEqual(t, from, next)
			require.LessOrEqual(t, next-from, 128)
			require.Equal(t, stored[from:from+len(texts)], texts)
			next, repeats = max(next, from+len(texts)), repeats+min(next-from, len(texts))
		}
	}
	assert.Equal(t, len(stored), next)

	// Reads: each message once, apart from those shown by a reader that was then killed.
	times := map[string]int{}
	for _, texts := range read {
		for _, text := range texts {
			times[text]++
		}
	}
	for _, text := range stored {
		require.Positive(t, times[text])
		require.LessOrEqual(t, times[text]-killedReads[text], 1)
	}
	t.Logf("%d messages, %d ringers, %d doorbells repeated", len(stored), len(rung), repeats)
}

// usage returns a process's peak memory in MB, and how many files it has open.
func usage(w lanetest.World, pid int) (megabytes, files int) {
	peak := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(w.Text(fmt.Sprintf("/proc/%d/status", pid)))
	kilobytes, err := strconv.Atoi(peak[1])
	require.NoError(w, err)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	require.NoError(w, err)
	return kilobytes >> 10, len(open)
}

func withoutRace(t *testing.T) lanetest.World {
	t.Helper()
	if lanetest.Race {
		t.Skip("the race detector's own memory would drown the product's")
	}
	return lanetest.New(t)
}

func TestManyMessagesLeaveMemoryAndOpenFilesFlat(t *testing.T) {
	w := withoutRace(t)
	dev := w.Live("dev", ringEach)
	_, lines := lanetest.Numbered("arch", 100_000, 30)
	var firstPeak, firstFiles int
	for round := range lanetest.Size(3, 10) {
		w.Append("dev", lines)
		for range 100_000 {
			if _, err := dev.ReadLine(); err != nil {
				t.Fatal(err)
			}
		}
		for range 20 {
			dev.Send("other", "x")
			dev.Tool("check_inbox", nil)
		}
		if round == 0 {
			firstPeak, firstFiles = usage(w, dev.Cmd.Process.Pid)
		}
	}
	peak, _ := usage(w, dev.Cmd.Process.Pid)
	assert.Less(t, peak, 32)
	assert.InDelta(t, firstPeak, peak, 6)
	w.Until("it has no more files open than at first", func() bool { // a look at the asks opens some for a moment
		_, files := usage(w, dev.Cmd.Process.Pid)
		return files <= firstFiles
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte{'x'}, len(p))), nil }

func TestInputFarPastALimitFitsUnderAMemoryCap(t *testing.T) {
	w := withoutRace(t).Limited("-s 512 && ulimit -d 200000") // KB; thread stacks count too
	const far = 300 << 20

	send := w.Command("send", "--lane", "arch", "dev", "-")
	send.Stdin = endless{}
	said, _ := send.CombinedOutput()
	assert.Contains(t, string(said), "over the limit")

	dev := w.Live("dev")
	_, err := io.CopyN(dev.Stdin, endless{}, far)
	require.NoError(t, err)
	require.NoError(t, dev.WriteLine(""))
	answer, err := dev.Read()
	require.NoError(t, err)
	assert.Contains(t, answer.Error.Message, "over the limit")

	require.NoError(t, os.Truncate(w.Inbox("dev"), far)) // one line, of zeros
	dev.Send("dev", "next")
	dev.Hears("next")
	assert.Equal(t, []string{"next"}, w.Read("dev", "--last", "5"))
	assert.Contains(t, w.OK("log"), "over the limit")

	hook := w.Command("hook", "--lane", "dev", "--wake")
	hook.Stdin = io.MultiReader(strings.NewReader(`{"hook_event_name":"UserPromptSubmit","prompt":"`), endless{})
	said, _ = hook.CombinedOutput()
	assert.Equal(t, 1, hook.ProcessState.ExitCode(), "%.300s", said)
}

func TestTwoHundredLiveLanesAllRing(t *testing.T) {
	w := withoutRace(t)
	var lanes []*lanetest.Server
	for i := range 200 {
		lanes = append(lanes, w.Live(fmt.Sprint("lane", i)))
	}
	assert.Equal(t, 200, strings.Count(w.OK("send", "--lane", "omega", "*", "to all"), "(live)"))
	for _, l := range lanes {
		l.Hears("to all")
	}
}
