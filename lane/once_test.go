package lane_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

func TestSendOnceGivesEachTargetOneCopy(t *testing.T) {
	dir := t.TempDir()
	arch := newLane(dir, "arch", "")
	sendOnce := func(key string, to ...inbox.Name) map[inbox.Name]string {
		receipts, err := arch.SendOnce(key, lane.Draft{To: to, Text: sanitize.NewText(key)})
		require.NoError(t, err)
		ids := map[inbox.Name]string{}
		for _, r := range receipts {
			assert.True(t, r.OK)
			ids[r.To] = r.ID
		}
		return ids
	}
	first, again := sendOnce("one", "dev"), sendOnce("one", "dev", "test")
	assert.Equal(t, first["dev"], again["dev"])
	assert.NotEqual(t, again["dev"], again["test"])
	assert.Equal(t, again, sendOnce("one", "dev", "test"))
	sendOnce("two", "dev")

	for name, want := range map[inbox.Name][]string{"dev": {"one", "two"}, "test": {"one"}} {
		texts, _ := read(t, newLane(dir, name, ""), lane.ReadOptions{})
		assert.Equal(t, want, texts)
	}
}
