//go:build unix

package blackbox

import (
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

func TestNoResultIsLargerThanItsHostTakes(t *testing.T) {
	for client, limit := range map[string]struct{ bytes, lines int }{"pi": {20_000, 1000}, "never-heard-of": {20_000, 1000}, "opencode": {40_000, 2000}} {
		t.Run(client, func(t *testing.T) {
			w := lanetest.New(t)
			random := rand.New(rand.NewPCG(3, 4))
			var want, got []string
			for i := range 40 {
				piece := []string{"x", "\n", "é😀", "a line\n", `\n`}[random.IntN(5)]
				want = append(want, fmt.Sprint(i, strings.Repeat(piece, 1<<random.IntN(16)), "."))
				w.Append("dev", line("arch", want[i]))
			}
			dev := liveAs(w, client, "dev")
			for len(got) < len(want) {
				parts := dev.Parts(now)
				for _, part := range parts {
					require.True(t, utf8.ValidString(part))
					require.Less(t, len(part), limit.bytes-500)
					require.Less(t, strings.Count(part, "\n"), limit.lines-10)
				}
				page := lanetest.Unframe(strings.Join(parts, ""))
				require.NotEmpty(t, page)
				got = append(got, page...)
			}
			assert.True(t, assert.ObjectsAreEqual(want, got))
		})
	}
}

func TestALongMessageIsReadOnlyOnceItsLastPartIsOut(t *testing.T) {
	w := lanetest.New(t)
	text := strings.Repeat("0123456789", 3500)
	w.Append("dev", line("arch", text))
	dev := w.Live("dev")
	assert.Regexp(t, `(?s)^\[\w+\] part 1 of 3\n.*Give it page=2\.$`, dev.Tool("check_inbox", nil))

	id := begin(w, dev, now)
	finish(w, dev, id)
	cancel(w, dev, id)
	assert.Contains(t, dev.Tool("check_inbox", nil), "part 1 of 3", "the host threw a part away")
	assert.Contains(t, dev.Tool("check_inbox", map[string]int{"page": 2}), "Give it page=3.")
	dev.Kill()

	dev = w.Live("dev")
	assert.Equal(t, []string{text}, dev.Check(now))
	assert.Empty(t, dev.Check(now))
	assert.Equal(t, []string{text}, dev.Check(mcpclient.Check{Last: 1}))
}

func TestMailStaysReadOnAHostThatCancelsEveryResult(t *testing.T) {
	for client, staysRead := range map[string]bool{`"opencode","version":"1.19.5"`: true, `"kilo"`: true, `"opencode","version":"2.2.5"`: false} {
		t.Run(client, func(t *testing.T) {
			w := lanetest.New(t)
			dev := w.Start(w.LiveCommand("dev"))
			_, err := dev.Request("initialize", jsontext.Value(`{"clientInfo":{"name":`+client+`}}`))
			require.NoError(t, err)
			cancel(w, dev, begin(w, dev, mcpclient.Check{WaitSeconds: 20}))
			dev.Tool("list_lanes", nil)
			w.Append("dev", line("arch", "one"))

			id := begin(w, dev, now)
			require.Equal(t, []string{"one"}, finish(w, dev, id), "a wait that was cancelled took nothing")
			cancel(w, dev, id)
			assert.Equal(t, staysRead, len(dev.Check(now)) == 0)
		})
	}
}
