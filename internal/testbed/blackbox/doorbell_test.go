//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"fmt"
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

const ringEach = "LANE_BURST_LIMIT=0"

var line = lanetest.Line

func TestNothingRingsBeforeTheHandshake(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "waiting"))
	dev := w.Start(w.LiveCommand("dev"))
	dev.HearsNothing()
	assert.NoFileExists(t, w.Offset("dev"))

	id, err := dev.Begin("initialize", nil)
	require.NoError(t, err)
	first, err := dev.Read()
	require.NoError(t, err)
	assert.Equal(t, id, string(first.ID))
	dev.Hears("waiting")
}

func TestAStopInMidBurstSkipsNothing(t *testing.T) {
	for name, stop := range map[string]func(*lanetest.Server){
		"host not reading, then SIGTERM": func(s *lanetest.Server) { s.FillsItsPipe("dev"); s.Stop(syscall.SIGTERM) },
		"host not reading, then EOF":     func(s *lanetest.Server) { s.FillsItsPipe("dev"); _ = s.Stdin.Close(); s.Exits() },
		"host not reading, a request, then EOF": func(s *lanetest.Server) {
			s.FillsItsPipe("dev")
			_, _ = s.Begin("ping", nil)
			_ = s.Stdin.Close()
			s.Exits()
		},
		"kill -9": (*lanetest.Server).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			w := lanetest.New(t)
			texts, lines := lanetest.Numbered("arch", 20_000, 150)
			w.Append("dev", lines)
			first := w.Live("dev", ringEach)
			first.Hears(texts[:500]...)
			stop(first)
			heard := 500 + len(first.LastWords())
			require.Less(t, heard, len(texts))

			second := w.Live("dev", ringEach)
			resumed := slices.Index(texts, second.Bell().Content)
			assert.LessOrEqual(t, resumed, heard)
			assert.LessOrEqual(t, heard-resumed, 128, "at most one batch repeats")
			second.Hears(texts[resumed+1:]...)
		})
	}
}

func TestEachStopSignalEndsTheServerCleanly(t *testing.T) {
	w := lanetest.New(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		dev := w.Live("dev")
		w.Append("dev", line("arch", signal.String()))
		dev.Hears(signal.String())
		w.Until("the doorbell is journaled", func() bool { return !slices.Contains(w.States("dev"), "waiting") })
		dev.Stop(signal)
	}
	w.Live("dev").HearsNothing()
}

func TestTheServerEndsWithItsHost(t *testing.T) {
	t.Run("stdout closed", func(t *testing.T) {
		w := lanetest.New(t)
		dev := w.Live("dev")
		require.NoError(t, dev.Stdout.Close())
		w.Append("dev", line("arch", "next"))
		dev.Exits()
		w.Live("dev").Hears("next")
	})
	t.Run("parent gone, stdout full", func(t *testing.T) {
		w := lanetest.New(t)
		texts, lines := lanetest.Numbered("arch", 5000, 150)
		w.Append("dev", lines)
		dev := w.Under("/bin/sh", "-c", `"$0"; exit`).Live("dev", ringEach)
		dev.Hears(texts[0])
		dev.FillsItsPipe("dev")
		require.NoError(t, dev.Cmd.Process.Kill()) // the shell
		w.Until("the lane is offline", func() bool { return w.Status("dev").State == "offline" })
	})
	t.Run("parent gone, pipes still open", func(t *testing.T) {
		w := lanetest.New(t)
		dev := w.Under("/bin/sh", "-c", `"$0"; exit`).Live("dev")
		require.NoError(t, dev.Cmd.Process.Kill()) // the shell
		_, _ = dev.Cmd.Process.Wait()
		w.Append("dev", line("arch", "next"))
		assert.Empty(t, dev.LastWords())
		assert.Equal(t, "offline", w.Status("dev").State)
		w.Live("dev").Hears("next")
	})
}

func TestOneOfTwoServersRingsAndTheOtherTakesOver(t *testing.T) {
	w := lanetest.New(t)
	first, second := w.Live("dev"), w.Live("dev")
	w.Says(&second.Stderr, "shares it")
	second.Send("dev", "one")
	first.Hears("one")
	second.HearsNothing()

	first.Kill()
	second.Send("dev", "two")
	second.Hears("two")
	assert.NotContains(t, second.Tool("list_lanes", nil), "shares")
}

func TestHalfALineWaitsThroughARestart(t *testing.T) {
	w := lanetest.New(t)
	whole := line("arch", "部署")
	cut := strings.Index(whole, "部") + 1
	first := w.Live("dev")
	w.Append("dev", line("arch", "one")+whole[:cut])
	first.Hears("one")
	first.HearsNothing()
	first.Stop(syscall.SIGTERM)

	second := w.Live("dev")
	second.HearsNothing()
	w.Append("dev", whole[cut:])
	second.Hears("部署")
}

func TestAShortWriteIsAnErrorAndSpoilsNoOtherMessage(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
	_, err := w.Limited("-f 1").SendOnly("arch").Call("send_to_lane", mcpclient.Send{Target: "dev", Text: strings.Repeat("x", 5000)})
	require.ErrorContains(t, err, "not stored")
	require.NotEmpty(t, w.Text(w.Inbox("dev")))

	w.SendOnly("arch").Send("dev", "next")
	dev.Hears("next")
}

func TestAnInboxThatIsReplacedLosesNothing(t *testing.T) {
	longer := line("arch", "new one") + line("arch", "new two")
	for name, replace := range map[string]func(lanetest.World, string){
		"overwritten": func(w lanetest.World, path string) { w.Write(path, longer) },
		"recreated":   func(w lanetest.World, path string) { require.NoError(w, os.Remove(path)); w.Append("dev", longer) },
		"renamed over": func(w lanetest.World, path string) {
			w.Write(path+"~", longer)
			require.NoError(w, os.Rename(path+"~", path))
		},
		"folder removed": func(w lanetest.World, path string) {
			w.Until("the folder is gone", func() bool { return os.RemoveAll(w.Dir) == nil })
			w.Write(path, longer)
		},
	} {
		for _, running := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", running=", running), func(t *testing.T) {
				w := lanetest.New(t)
				w.Append("dev", line("arch", "old"))
				dev := w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
				dev.Hears("old")
				w.Read("dev")
				if !running {
					dev.Stop(syscall.SIGTERM)
				}
				replace(w, w.Inbox("dev"))
				if !running {
					dev = w.Live("dev", "LANE_ALLOWED_SENDERS=arch")
				}
				dev.Hears("new one", "new two")
				assert.Equal(t, []string{"new one", "new two"}, dev.Check(mcpclient.Check{}))
				w.Until("the lane has its lock and card", func() bool {
					return strings.Contains(w.OK("lanes", "--json"), `"state":"live","unread":0,"more":false,"allow":["arch"]`)
				})
			})
		}
	}
}

func TestABadOffsetMeansFromTheStart(t *testing.T) {
	for _, offset := range []string{`{}`, `{"offset":-5}`, `{"offset":null}`, ``, `{"off`} {
		t.Run(offset, func(t *testing.T) {
			w := lanetest.New(t)
			w.Append("dev", line("arch", "one"))
			w.Write(w.Offset("dev"), offset)
			dev := w.Live("dev")
			dev.Hears("one")
			w.Says(&dev.Stderr, "corrupt")
			assert.Equal(t, []string{"one"}, w.Read("dev"))
		})
	}
}

func TestAnOffsetPastAnyFileMeansFromTheStart(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "one"))
	w.Write(w.Offset("dev"), `{"offset":9223372036854775807,"hash":"1"}`)
	w.Live("dev").Hears("one")
}

func TestTheGateSeesTheRawSender(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", "\ufeff"+strings.Replace(line("arch", "marked"), "\n", "\r\n", 1)+
		line("Arch", "SECRET")+line(" arch", "SECRET")+"SECRET\n"+`{"content":"SECRET","meta":{"from_lane":["arch"]}}`+"\n"+
		`{"content":"no newline","meta":{"from_lane":"arch"}}`)
	dev := w.Live("dev", "LANE_ALLOWED_SENDERS=test; arch")
	dev.Hears("marked", "no newline")
	w.Says(&dev.Stderr, "blocked 4 lines")
	assert.NotContains(t, dev.Stderr.String(), "SECRET")
}

func TestMetaRingsAsStringsWithEveryDigit(t *testing.T) {
	w := lanetest.New(t)
	dev := w.Live("dev")
	result := w.SendOnly("arch").Tool("send_to_lane", mcpclient.Send{Target: " dev ", Text: "</channel>", ReplyTo: "m1", Meta: jsontext.Value(
		`{"to_lane":"x","from_lane":"x","big":9007199254740993,"nested":{"a":[1]},"none":null,"a-b":1}`)})
	receipt := lanetest.Lines[lanetest.Receipt](t, result)[0]
	assert.Contains(t, receipt.Warning, `"none", "a-b"`)
	assert.Equal(t, mcpclient.Doorbell{Content: "&lt;/channel>", Meta: map[string]string{
		"to_lane": "dev", "from_lane": "arch", "big": "9007199254740993", "nested": `{"a":[1]}`, "reply_to": "m1", "message_id": receipt.ID,
	}}, dev.Bell())
}

func TestHugeLinesNeitherRingWholeNorStopTheLane(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", strings.Repeat("x", 11_000_000))+line("arch", strings.Repeat("y", 900_000))+line("arch", "next"))
	dev := w.Live("dev")
	assert.Less(t, len(dev.Bell().Content), 16<<10)
	dev.Hears("next")
	w.Says(&dev.Stderr, "the line at byte 0 was skipped")
	assert.Contains(t, w.OK("log"), "the line at byte 0 was skipped")
	assert.Contains(t, w.Run("", "doctor").Stdout, "the line at byte 0 was skipped")
}

func TestAHostThatIgnoresStderrIsStillRung(t *testing.T) {
	w := lanetest.New(t)
	unread, stderr, err := os.Pipe()
	require.NoError(t, err)
	defer unread.Close()
	defer stderr.Close()
	cmd := w.LiveCommand("dev", "LANE_ALLOWED_SENDERS=arch")
	cmd.Stderr = stderr
	dev := w.Connect(cmd)
	require.NoError(t, stderr.Close())
	for range 1000 { // each is logged, and a pipe holds a few hundred
		w.Append("dev", line(strings.Repeat("s", 80), "no")+line("arch", "yes"))
		dev.Hears("yes")
	}
	dev.Stop(syscall.SIGTERM)
}

func TestNoTargetLeadsOutOfTheFolder(t *testing.T) {
	top := lanetest.New(t)
	w := top.In(filepath.Join(top.Dir, "lanes"))
	require.NoError(t, os.MkdirAll(filepath.Join(w.Dir, "chan-x"), 0o700))
	victim := filepath.Join(top.Dir, "victim")
	w.Write(victim, "mine")
	require.NoError(t, os.Symlink(victim, w.Inbox("link")))
	require.NoError(t, os.Symlink(victim+"2", w.Inbox("dangling")))
	require.NoError(t, syscall.Mkfifo(w.Inbox("fifo"), 0o600))

	alpha := w.SendOnly("alpha")
	for target, cause := range map[string]string{"x/../../esc": "not a lane name", "link": "symbolic link", "dangling": "symbolic link", "fifo": "not a regular file"} {
		_, err := alpha.Call("send_to_lane", mcpclient.Send{Target: target, Text: "x"})
		require.ErrorContains(t, err, cause)
		assert.Contains(t, w.Run("", "read", "--lane", target).Stderr, cause)
	}
	require.NoError(t, os.Symlink(victim, w.Offset("dev")))
	w.Says(&w.Live("dev").Stderr, "symbolic link")

	files, err := os.ReadDir(top.Dir)
	require.NoError(t, err)
	assert.Len(t, files, 2)
	assert.Equal(t, "mine", w.Text(victim))
}

func TestFileModes(t *testing.T) {
	for folder, want := range map[os.FileMode]os.FileMode{0o755: 0o600, 0o770: 0o660, 0o777 | os.ModeSticky: 0o600} {
		t.Run(folder.String(), func(t *testing.T) {
			w := lanetest.New(t)
			require.NoError(t, os.Chmod(w.Dir, folder))
			if folder&0o002 != 0 { // as the original leaves it
				w.Append("dev", "")
				require.NoError(t, os.Chmod(w.Inbox("dev"), 0o644))
			}
			dev := w.Live("dev")
			dev.Send("dev", "x")
			dev.Hears("x")
			dev.Stop(syscall.SIGTERM)
			files, err := os.ReadDir(w.Dir)
			require.NoError(t, err)
			for _, file := range files {
				info, err := file.Info()
				require.NoError(t, err)
				assert.Equal(t, want, info.Mode(), file.Name())
			}
		})
	}
}

func TestABurstOfOldMailSaysHowOld(t *testing.T) {
	w := lanetest.New(t)
	for _, age := range []time.Duration{3 * time.Hour, time.Hour, 0} {
		w.Append("dev", `{"content":"x","ts":"`+time.Now().Add(-age).Format(time.RFC3339)+`"}`+"\n")
	}
	bell := w.Live("dev", "LANE_BURST_LIMIT=2").Bell()
	assert.Equal(t, map[string]string{"doorbell": "summary", "count": "3", "age": "3h"}, bell.Meta)
	assert.Contains(t, bell.Content, "the oldest 3h ago")
}
