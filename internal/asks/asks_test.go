//go:build unix

package asks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/disk"
	"sidedoor/internal/host"
	"sidedoor/internal/host/claude"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// An agent is a live lane on the fake clock, with the default stall time.
type agent struct {
	*testing.T
	*lane.Lane
	stop func()

	mu     sync.Mutex
	causes []string
}

// onFakeClock moves the clock past the real one, which files are stamped by.
func onFakeClock(t *testing.T, test func(t *testing.T, start func(inbox.Name) *agent)) {
	t.Setenv("CLAUDE_CODE_MESSAGING_SOCKET", "")
	folder, today := inbox.Folder(t.TempDir()), time.Now()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(today.Add(time.Hour)))
		test(t, func(name inbox.Name) *agent {
			l, err := lane.New(lane.Settings{Name: name, Folder: folder, StallAfter: 2 * time.Minute, PollOnly: true})
			require.NoError(t, err)
			session, err := l.Join()
			require.NoError(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			a, ended := &agent{T: t, Lane: l}, make(chan error)
			go func() { ended <- session.Ring(ctx, a) }()
			a.stop = sync.OnceFunc(func() {
				cancel()
				assert.NoError(t, <-ended)
				session.Leave()
			})
			t.Cleanup(a.stop)
			return a
		})
	})
}

func (a *agent) Listening() error { return nil }

func (a *agent) Push(bells []sanitize.Doorbell) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, bell := range bells {
		if bell.Kind == sanitize.Stall {
			a.causes = append(a.causes, bell.Meta[len(bell.Meta)-1].Value.String())
		}
	}
	return nil
}

func (a *agent) heard() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.causes
}

func (a *agent) ask(holder *agent) {
	_, err := a.Send(lane.Draft{To: []inbox.Name{holder.Lane.Name}, Text: sanitize.NewText("x"), Kind: inbox.Ask})
	require.NoError(a, err)
	holder.read()
}

func (a *agent) read() {
	a.hook(host.Event{Name: "UserPromptSubmit"})
	_, err := a.Read(a.Context(), lane.ReadOptions{}, func(lane.Page) error { return nil })
	require.NoError(a, err)
}

func (a *agent) hook(events ...host.Event) {
	for _, event := range events {
		require.NoError(a, claude.Host.Ring(a.Lane, event, io.Discard))
	}
}

func (a *agent) work(d time.Duration) {
	for range d / (10 * time.Minute) {
		time.Sleep(10 * time.Minute)
		a.hook(host.Event{Name: "PostToolUse", Tool: "Bash"})
	}
}

var stop = host.Event{Name: "Stop"}

func TestNoFalseAlarm(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev, test := start("arch"), start("dev"), start("test")
		arch.ask(dev)
		dev.work(time.Hour)

		dev.hook(stop, host.Event{Name: "Stop", BackgroundTasks: make([]struct{}, 1)})
		time.Sleep(10 * time.Minute)

		dev.stop()
		time.Sleep(110 * time.Second)
		dev = start("dev")
		time.Sleep(110 * time.Second)
		dev.read()

		dev.ask(test)
		dev.hook(stop, stop)
		test.work(40 * time.Minute)
		assert.Empty(t, arch.heard())
		assert.Empty(t, dev.heard())
	})
}

func TestAHolderThatHangsIsSilent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev := start("arch"), start("dev")
		arch.ask(dev)
		time.Sleep(29 * time.Minute)
		assert.Empty(t, arch.heard())
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"silent"}, arch.heard())

		dev.stop()
		time.Sleep(115 * time.Second)
		assert.Len(t, arch.heard(), 1)
		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"silent", "offline"}, arch.heard())

		dev = start("dev")
		time.Sleep(time.Minute)
		dev.stop()
		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"silent", "offline", "offline"}, arch.heard())
	})
}

func TestLanesThatWaitForEachOtherAreSilent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev := start("arch"), start("dev")
		arch.ask(dev)
		dev.ask(arch)
		dev.hook(stop)
		arch.hook(stop)
		time.Sleep(31 * time.Minute)
		assert.Equal(t, []string{"silent"}, arch.heard())
		assert.Equal(t, []string{"silent"}, dev.heard())
	})
}

func TestNothingAnswersASendThatFailed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		dev := start("dev")
		require.NoError(t, os.Mkdir(dev.Folder.Box("broken").Path, 0o700))
		for want, to := range map[string][]inbox.Name{"no message was stored": {"broken"}, "0 of 1; none from test": {"broken", "test"}} {
			wait, err := dev.NewWait()
			require.NoError(t, err)
			receipts, err := dev.Send(lane.Draft{To: to, Text: sanitize.NewText("ready?"), Kind: inbox.Ask})
			require.NoError(t, err)
			require.NoError(t, dev.Box().Append([]byte(`{"content":"something else","meta":{"from_lane":"broken"}}`+"\n")))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			wait.Answer = func(inbox.Message) error { return errors.New("taken for the answer") }
			answers, err := wait.For(ctx, receipts)
			assert.Contains(t, fmt.Sprint(answers.Missing, err), want)
		}
	})
}

func TestEachAskerFurtherUpIsToldInTurn(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev, test := start("arch"), start("dev"), start("test")
		arch.ask(dev)
		draft := lane.Draft{To: []inbox.Name{"test"}, Text: sanitize.NewText("x"), Kind: inbox.Ask, ReplyTo: asks.Look(dev.Folder, 0).Debts[0].ID}
		_, err := dev.Send(draft)
		require.NoError(t, err)
		test.stop()
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{"offline"}, dev.heard())
		assert.Empty(t, arch.heard())
		time.Sleep(2 * time.Minute)
		assert.Equal(t, []string{"offline"}, arch.heard())
	})
}

func TestAnOldAskThatGetsNowhereIsNoExcuse(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev := start("arch"), start("dev")
		_, err := dev.Send(lane.Draft{To: []inbox.Name{"tset"}, Text: sanitize.NewText("x"), Kind: inbox.Ask})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		arch.ask(dev)
		dev.hook(stop, stop)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{"idle"}, arch.heard())
	})
}

func TestAnUnknownKindIsNoAnswer(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev := start("arch"), start("dev")
		arch.ask(dev)
		_, err := dev.Send(lane.Draft{To: []inbox.Name{"arch"}, Text: sanitize.NewText("on it"), Kind: "progress", ReplyTo: asks.Look(dev.Folder, 0).Debts[0].ID})
		assert.ErrorContains(t, err, "no kind of message")
	})
}

func TestAnAskThatForgotItsParentIsNoExcuseOnceItStalls(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
		arch, dev, test := start("arch"), start("dev"), start("test")
		arch.ask(dev)
		dev.ask(test)
		dev.hook(stop)
		test.stop()
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{"offline"}, dev.heard())
		_, err := dev.Read(t.Context(), lane.ReadOptions{Standing: true}, func(lane.Page) error { return nil })
		require.NoError(t, err)
		dev.hook(stop, stop)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{"idle"}, arch.heard())
	})
}

func TestAClosingThatIsInterruptedIsFinishedByTheNextLook(t *testing.T) {
	for _, stuck := range []inbox.Name{"dev", "test"} {
		onFakeClock(t, func(t *testing.T, start func(inbox.Name) *agent) {
			arch, dev, test := start("arch"), start("dev"), start("test")
			arch.ask(dev)
			child, err := dev.Send(lane.Draft{To: []inbox.Name{"test"}, Text: sanitize.NewText("x"), Kind: inbox.Ask, ReplyTo: asks.Look(dev.Folder, 0).Debts[0].ID})
			require.NoError(t, err)
			test.read()
			for _, a := range []*agent{arch, dev, test} {
				a.stop()
			}

			journal, err := disk.Acquire(t.Context(), dev.Folder.Box(stuck).Beside("read"), os.O_RDWR, disk.Exclusive)
			require.NoError(t, err)
			_, err = test.Send(lane.Draft{To: []inbox.Name{"arch"}, Text: sanitize.NewText("done"), Kind: inbox.Answer, ReplyTo: child[0].ID})
			require.NoError(t, err)
			journal.Release()

			assert.Empty(t, asks.Look(dev.Folder, 0).Debts, stuck)
		})
	}
}
