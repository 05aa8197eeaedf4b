package bridge

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

func FuzzALineSaysTheSameAfterEachCrossing(f *testing.F) {
	for _, line := range []string{
		`{"content":"x","meta":{"from_lane":"dev:部署"},"id":7,"kind":"ask","mine":1}`, `{"meta":{"from_lane":"dev"},"id":"a"}`, `{}`, `raw`,
		`{"content":"ha{"content":"after a fragment"}`, `{"content":"x","via":"aaaaaaaaaaaa:1:2:3"}`, `raw ,"via":"aaaaaaaaaaaa:1:2:3"}`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for line := range inbox.Split(0, data) {
			text, want := line.Text, inbox.Parse(line.Text)
			for hop := range int64(4) {
				via := stamp{Source: inbox.NewID(), Offset: hop, Sum: sumOf(line), After: uint32(hop), From: store.FlowOf(want.From())}
				stamped, err := withVia(text, inbox.Parse(text), via)
				if err != nil || line.Fault != nil {
					break
				}
				text = bytes.TrimSuffix(stamped, []byte{'\n'})
				found, _ := viaOf(text)
				require.Equal(t, via, found)
				if _, again := firstViaOf(text); hop > 0 {
					require.True(t, again)
				}
				got := inbox.Parse(text)
				if want.ID == "" {
					want.ID = got.ID
				}
				require.NotEmpty(t, got.ID)
				require.Equal(t, []any{want.Content.String(), want.From(), want.ID, want.Labels}, []any{got.Content.String(), got.From(), got.ID, got.Labels})
			}
		}
	})
}
