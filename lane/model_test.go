//go:build unix

package lane_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/lane"
)

// runs returns the short count, or the full one when SIDEDOOR_TORTURE is set.
func runs(short, full int) int {
	if os.Getenv("SIDEDOOR_TORTURE") != "" {
		return full
	}
	return short
}

func TestRandomHistoriesWithThePollAlone(t *testing.T) {
	t.Parallel()
	for seed := range runs(300, 10_000) {
		synctest.Test(t, func(t *testing.T) { playHistory(t, seed, false) })
	}
}

func TestRandomHistoriesWithTheWatcher(t *testing.T) {
	t.Parallel()
	const atOnce = 40 // they run on the real clock, and mostly sleep
	var players sync.WaitGroup
	for first := range atOnce {
		players.Go(func() {
			for seed := first; seed < runs(atOnce, 2000); seed += atOnce {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { playHistory(t, seed, true) })
			}
		})
	}
	players.Wait()
}

// A history does random things to a real inbox, and to a model of it: a string.
// In the model a cursor is all the text before it.
type history struct {
	*testing.T
	rand    *rand.Rand
	lane    *lane.Lane
	watched bool
	host    *listener // nil while stopped
	steps   []string
	serial  int

	data, rung, read string
	rest             string   // of a line that is half written
	bells            []string // that this run of the host must get
}

func playHistory(t *testing.T, seed int, watched bool) {
	t.Helper()
	h := &history{T: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), watched: watched, steps: []string{fmt.Sprint("seed ", seed)}}
	h.lane = newLane(t.TempDir(), "dev", "")
	h.lane.PollOnly, h.lane.BurstLimit = !watched, 0
	steps := []struct {
		name string
		do   func()
	}{
		{"send", h.send}, {"echo", h.echo}, {"echo", h.echo}, {"half", h.half}, {"half", h.half}, {"truncate", h.truncate}, {"edit", h.edit},
		{"rotate", h.rotate}, {"delete", h.delete}, {"read", h.readMail}, {"read", h.readMail}, {"stop or start", h.stopOrStart},
	}
	h.stopOrStart()
	for range 16 {
		step := steps[h.rand.IntN(len(steps))]
		h.steps = append(h.steps, step.name)
		step.do()
		h.settle()
	}
	h.readMail()
}

// line is unlike any other from its first bytes to its last.
func (h *history) line() string {
	h.serial++
	word := fmt.Sprintf("%04d部", h.serial)
	return `{"content":"` + strings.Repeat(word, []int{1, 3, 200}[h.rand.IntN(3)]) + `"}` + "\n"
}

const distinct = len(`{"content":"0000`)

func (h *history) write(text string) {
	file, err := os.OpenFile(h.lane.Box().Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(h, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(h, err)
	h.data += text
}

func (h *history) send() {
	line := h.line()
	require.NoError(h, h.lane.Box().Append([]byte(line)))
	if h.data != "" && !strings.HasSuffix(h.data, "\n") {
		h.data += "\n"
	}
	h.data, h.rest = h.data+line, ""
}

// echo finishes the half line, or writes some whole ones.
func (h *history) echo() {
	for n := []int{1, 1, 30}[h.rand.IntN(3)]; h.rest == "" || n > 1; n-- {
		h.rest += h.line()
	}
	h.write(h.rest)
	h.rest = ""
}

func (h *history) half() {
	if h.rest != "" {
		h.echo()
		return
	}
	line := h.line()
	if h.rand.IntN(4) == 0 { // all but the newline, which whoever reads next adds
		h.write(line[:len(line)-1])
		h.settle()
		if h.host == nil {
			h.readMail()
		}
		return
	}
	cut := distinct + h.rand.IntN(len(line)-1-distinct)
	h.write(line[:cut])
	h.rest = line[cut:]
}

func (h *history) truncate() {
	if h.data == "" {
		return
	}
	size := strings.LastIndexByte(h.data[:h.rand.IntN(len(h.data))], '\n') + 1
	require.NoError(h, os.Truncate(h.lane.Box().Path, int64(size)))
	h.data, h.rest = h.data[:size], ""
	if h.host != nil && !strings.HasPrefix(h.data, h.rung) { // what is left may as well have been written anew
		h.read = ""
	}
}

func (h *history) replace(data string) {
	path := h.lane.Box().Path
	require.NoError(h, os.WriteFile(path+".new", []byte(data), 0o600))
	require.NoError(h, os.Rename(path+".new", path))
	h.data, h.rest = data, ""
	if h.host != nil { // which sees that it is another file, and no line here has stamps to prove otherwise
		h.rung, h.read = "", ""
	}
}

// edit saves by rename, with a line added at the top or at the end.
func (h *history) edit() {
	whole := h.data[:strings.LastIndexByte(h.data, '\n')+1]
	h.replace([]string{whole + h.line(), h.line() + whole}[h.rand.IntN(2)])
}

// rotate renames the inbox away just after a write.
func (h *history) rotate() {
	h.send()
	h.settle()
	h.write(h.line())
	require.NoError(h, os.Rename(h.lane.Box().Path, h.lane.Box().Path+".old"))
	if h.host != nil {
		h.bells = append(h.bells, h.pass(&h.rung)...)
	}
	h.data = ""
	h.write(h.line())
}

func (h *history) delete() {
	_ = os.Remove(h.lane.Box().Path)
	h.data, h.rest = "", ""
}

func (h *history) readMail() {
	h.forgetMisfit(&h.rung)
	texts, _ := read(h.T, h.lane, lane.ReadOptions{})
	require.Equal(h, h.pass(&h.read), texts, h.steps)
}

func (h *history) stopOrStart() {
	if h.host == nil {
		h.host, h.bells = listen(h.T, h.lane), nil
		return
	}
	h.host.stop()
	require.Equal(h, h.bells, h.host.texts(), h.steps)
	h.host = nil
}

// settle waits for the doorbells that the model calls for.
func (h *history) settle() {
	if h.host == nil {
		return
	}
	h.bells = append(h.bells, h.pass(&h.rung)...)
	if !h.watched {
		time.Sleep(tick + tick/2)
	}
	for start := time.Now(); h.watched && len(h.host.texts()) < len(h.bells) && time.Since(start) < 20*time.Second; {
		time.Sleep(5 * time.Millisecond)
	}
	require.Equal(h, h.bells, h.host.texts(), h.steps)
}

// pass moves a model cursor to the end, and returns the messages on the way.
func (h *history) pass(cursor *string) (texts []string) {
	end := strings.LastIndexByte(h.data, '\n') + 1
	if jsontext.Value(h.data[end:]).IsValid() {
		h.data += "\n"
		end = len(h.data)
	}
	h.forgetMisfit(cursor)
	for line := range strings.Lines(h.data[len(*cursor):end]) {
		m := struct {
			Content string `json:"content"`
		}{string([]rune(strings.TrimSpace(line)))}
		if jsontext.Value(line).IsValid() {
			_ = json.Unmarshal([]byte(line), &m)
		}
		texts = append(texts, m.Content)
	}
	*cursor = h.data[:end]
	return texts
}

func (h *history) forgetMisfit(cursor *string) {
	if !strings.HasPrefix(h.data, *cursor) {
		*cursor = ""
	}
}
