//go:build unix

package server_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/server"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// A host drives a server on the fake clock.
type host struct {
	*testing.T
	lane   *lane.Lane
	stdin  *io.PipeWriter
	lines  chan string
	slow   time.Duration // how long a write takes to return, once the host has its bytes
	signal func()
	exited chan struct{}
}

func (h *host) Write(line []byte) (int, error) {
	h.lines <- string(line)
	time.Sleep(h.slow)
	return len(line), nil
}

func serve(t *testing.T, slow time.Duration) *host {
	t.Helper()
	l, err := lane.New(lane.Settings{Name: "dev", Folder: inbox.Folder(t.TempDir()), Inject: "1", PollOnly: true})
	require.NoError(t, err)
	require.NoError(t, l.Box().Append([]byte("mail\n")))
	in, stdin := io.Pipe()
	ctx, signal := context.WithCancel(t.Context())
	h := &host{t, l, stdin, make(chan string, 10), slow, signal, make(chan struct{})}
	go func() {
		defer close(h.exited)
		assert.NoError(t, server.Run(ctx, server.Options{Lane: l, In: in, Out: h}))
	}()
	t.Cleanup(func() {
		_ = stdin.Close()
		time.Sleep(2 * time.Hour) // for what the end of a process would have ended
	})
	return h
}

// say returns at once, as a write to a real pipe does.
func (h *host) say(lines ...string) {
	go func() { _, _ = io.WriteString(h.stdin, strings.Join(lines, "\n")+"\n") }()
	synctest.Wait()
}

func (h *host) delivery() (d mailbox.Delivery) {
	m, err := mailbox.Open(h.lane.Box())
	require.NoError(h, err)
	defer m.Close()
	_, err = m.Scan(inbox.Cursor{}, func(e mailbox.Entry) bool {
		d = e.Delivery
		return false
	})
	require.NoError(h, err)
	return d
}

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize"}`
	check      = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"check_inbox"}}`
	cancel     = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	slowSend   = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"send_to_lane","arguments":{"target":"x,y,z","text":"t"}}}`
)

func TestACleanStopRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := serve(t, 30*time.Millisecond)
		h.say(initialize)
		<-h.lines
		require.Contains(t, <-h.lines, "claude/channel")
		h.signal() // while the server is still in that write
		<-h.exited
		assert.Equal(t, mailbox.Rung, h.delivery())
	})
}

func TestAStopDoesNotWaitForAHostThatIsNotReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := serve(t, time.Hour)
		h.say(initialize)
		start := time.Now()
		h.signal()
		<-h.exited
		assert.Less(t, time.Since(start), 100*time.Millisecond)
	})
}

// holdUp makes each send to these lanes take a second.
func (h *host) holdUp(names ...inbox.Name) {
	for _, name := range names {
		lock := flock.New(store.BoxOf(h.lane.Folder, name).Path)
		require.NoError(h, lock.Lock())
		h.Cleanup(func() { _ = lock.Close() })
	}
}

func TestACancellationThatCrossedItsResultPutsTheMailBack(t *testing.T) {
	for name, then := range map[string]func(*host){
		"alone":              func(h *host) { h.say(cancel) },
		"behind a slow send": func(h *host) { h.holdUp("x", "y", "z"); h.say(slowSend, cancel); <-h.lines; synctest.Wait() },
		"beside a pager": func(h *host) {
			pager, err := h.lane.Box().LockReading(h.Context())
			require.NoError(h, err)
			h.Cleanup(pager.Release)
			h.say(cancel)
		},
		"just after a signal":               func(h *host) { h.signal(); time.Sleep(10 * time.Millisecond); h.say(cancel); <-h.exited },
		"behind a slow send, then a signal": func(h *host) { h.holdUp("x"); h.say(slowSend, cancel); h.signal(); <-h.exited },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := serve(t, 0)
			h.say(check)
			require.Contains(t, <-h.lines, "1 message")
			synctest.Sleep(20 * time.Millisecond)
			require.Equal(t, mailbox.Read, h.delivery())
			then(h)
			assert.Equal(t, mailbox.Waiting, h.delivery(), name)
		})
	}
}

func TestALateCancellationIsNotBelieved(t *testing.T) {
	for after, want := range map[time.Duration]mailbox.Delivery{900 * time.Millisecond: mailbox.Waiting, 1100 * time.Millisecond: mailbox.Read} {
		synctest.Test(t, func(t *testing.T) {
			h := serve(t, 0)
			h.say(check)
			time.Sleep(after)
			h.say(cancel)
			assert.Equal(t, want, h.delivery(), fmt.Sprint(after))
		})
	}
}
