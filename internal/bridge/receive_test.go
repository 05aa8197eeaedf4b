package bridge

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/store"
)

const (
	source   = "aaaaaaaaaaaa"
	fromArch = "sidedoor.default.mail.arch.test"
)

func line(from, text string) string {
	return fmt.Sprintf(`{"content":%q,"meta":{"from_lane":%q}}`+"\n", text, from)
}

// stamped returns the lines that arch's texts make on their way out of one file.
func stamped(texts ...string) []outgoing {
	var file string
	for _, text := range texts {
		file += line("arch", text)
	}
	var bun bundle
	for l := range inbox.Split(0, []byte(file)) {
		bun.add(l, inbox.Parse(l.Text), source)
	}
	return bun.lines
}

func newReceiver(t *testing.T) *receiver {
	box := store.BoxOf(inbox.Folder(t.TempDir()), "test")
	return &receiver{lane: &arrivals{box: box}, partials: map[string]*partial{}}
}

// take stores what one message from arch holds.
func take(t *testing.T, r *receiver, data []byte) {
	require.NoError(t, r.lane.put(r.appendLines(nil, fromArch, data, stamp{}), true))
}

func stored(t *testing.T, r *receiver) (texts []string) {
	data, err := os.ReadFile(r.lane.box.Path)
	require.NoError(t, err)
	for l := range inbox.Split(0, data) {
		texts = append(texts, inbox.Parse(l.Text).Content.String())
	}
	return texts
}

func TestEachLineIsStoredOnceAndInOrder(t *testing.T) {
	lines := stamped("one", "same", "same")
	for name, c := range map[string]struct {
		come []int
		want []string
	}{
		"the same words twice arrive twice": {[]int{0, 1, 2}, []string{"one", "same", "same"}},
		"a repeat is dropped":               {[]int{0, 1, 0, 1}, []string{"one", "same"}},
		"no line overtakes a lost one":      {[]int{0, 2}, []string{"one"}},
		"nor a lost first one":              {[]int{1, 0}, []string{"one"}},
		"both are taken when sent again":    {[]int{0, 2, 1, 2}, []string{"one", "same", "same"}},
	} {
		for how, between := range map[string]func(*receiver){
			"running":    func(*receiver) {},
			"killed":     func(r *receiver) { r.lane = &arrivals{box: r.lane.box} },
			"restarting": func(r *receiver) { require.NoError(t, r.lane.look()); r.lane = &arrivals{box: r.lane.box} },
		} {
			t.Run(name+", "+how, func(t *testing.T) {
				r := newReceiver(t)
				for _, i := range c.come {
					take(t, r, lines[i].line)
					between(r)
				}
				assert.Equal(t, c.want, stored(t, r))
			})
		}
	}
}

func TestALineWithNoStampIsARepeatOnlyIfItHasAnID(t *testing.T) {
	r := newReceiver(t)
	withID := func(text string) string { return strings.Replace(line("arch", text), "}}", `},"id":"1"}`, 1) }
	for range 2 {
		take(t, r, []byte(withID("first")+withID("first")+withID("other")+line("arch", "no id")))
		r.lane = &arrivals{box: r.lane.box}
	}
	assert.Equal(t, []string{"first", "other", "no id", "no id"}, stored(t, r))
}

func TestALineIsRefusedUnlessItsSenderIsItsSubjectsAndItsStamps(t *testing.T) {
	r := newReceiver(t)
	inDevsFlow := strings.Replace(line("arch", "stamp"), "}}", `},"via":"`+source+`:0:1:0:dev"}`, 1)
	take(t, r, []byte(line("dev", "subject")+"no sender\n"+inDevsFlow+line("arch", "honest")))
	assert.Equal(t, []string{"honest"}, stored(t, r))
}

func TestAMessageHoldsAsManyWholeLinesAsFit(t *testing.T) {
	lines := stamped("a", "b", "c")
	two := slices.Concat(lines[0].line, lines[1].line)
	messages, n := nextMessages(lines, len(two))
	assert.Equal(t, 2, n)
	assert.Equal(t, []*nats.Msg{{Data: two}}, messages)
}

func TestALongLineIsJoinedOnlyFromAllItsPieces(t *testing.T) {
	long := stamped(strings.Repeat("x", 2500))
	pieces, _ := nextMessages(long, 1000)
	require.Len(t, pieces, 3)
	assert.Equal(t, fmt.Sprint(long[0].via, " 1000 ", len(long[0].line)), pieces[1].Header.Get("Sidedoor-Piece"))
	for name, c := range map[string]struct {
		come         []int
		whole, spent int
	}{
		"in order":                    {[]int{0, 1, 2}, 1, 3},
		"unfinished, so kept in NATS": {[]int{0, 1}, 0, 0},
		"one is missing":              {[]int{0, 2}, 0, 2},
		"begun again":                 {[]int{0, 1, 0, 1, 2}, 1, 5},
	} {
		t.Run(name, func(t *testing.T) {
			r, whole, spent := newReceiver(t), 0, 0
			for _, i := range c.come {
				joined, done := r.join(pieces[i])
				if spent += len(done); bytes.Equal(joined.data, long[0].line) {
					whole++
				}
			}
			assert.Equal(t, []int{c.whole, c.spent}, []int{whole, spent})
		})
	}
}

// reportOf returns a lane's report as the other machine gets it.
func reportOf(t *testing.T, a *arrivals, limit int) (data []byte, got report) {
	require.NoError(t, a.look())
	var r report
	r.describe(a.box, asks.Look(a.box.Folder, 0))
	data = a.report(r, nil, limit)
	require.NoError(t, json.Unmarshal(data, &got))
	return data, got
}

func TestAReportSaysHowFarMailHasComeAndHoldsNoneOfItsText(t *testing.T) {
	r := newReceiver(t)
	lines := stamped("SECRET", "SECRET")
	take(t, r, slices.Concat(lines[0].line, lines[1].line))
	data, got := reportOf(t, r.lane, maxPayload)
	assert.NotContains(t, string(data), "SECRET")
	assert.Equal(t, 2, got.Unread)
	assert.True(t, got.Drained)
	require.Len(t, got.Flows, 1)
	assert.Equal(t, lines[1].via.Offset+1, got.Flows[0].Stored)
	assert.Equal(t, "waiting", got.Flows[0].States.At(lines[1].via.Offset))
}

func TestFlowsThatDoNotFitOneReportTakeTurns(t *testing.T) {
	const flows, limit = 40, 2000
	r := newReceiver(t)
	var data []byte
	for i := range flows {
		data = append(data, bytes.Replace(stamped("x")[0].line, []byte(source), fmt.Appendf(nil, "%012d", i), 1)...)
	}
	take(t, r, data)
	told := map[flowKey]bool{}
	for range flows {
		data, got := reportOf(t, r.lane, limit)
		require.LessOrEqual(t, len(data), limit)
		for _, flow := range got.Flows {
			told[flow.flowKey] = true
		}
		require.True(t, !got.Drained || len(told) == flows, "or the sender would take the rest for lost")
	}
	assert.Len(t, told, flows)
}

func TestATroubleIsToldWhileItLasts(t *testing.T) {
	ago := func(d time.Duration) setback { return setback{errors.New("it broke"), time.Now().Add(-d)} }
	for name, c := range map[string]struct {
		failure, denial setback
		told            bool
	}{
		"a failure as short as a restart": {failure: ago(0)},
		"a longer one":                    {failure: ago(2 * stuckAfter), told: true},
		"a fresh refusal":                 {denial: ago(0), told: true},
		"an old one":                      {denial: ago(2 * deniedFor)},
	} {
		t.Run(name, func(t *testing.T) {
			a := newReceiver(t).lane
			a.failure, a.denial = c.failure, c.denial
			_, got := reportOf(t, a, maxPayload)
			assert.Equal(t, c.told, got.Stuck)
			forDoctor, _ := store.Arrivals[store.Intake](a.box).Load()
			assert.Equal(t, c.told, forDoctor.Trouble == "it broke")
		})
	}
}
