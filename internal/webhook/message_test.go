package webhook

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/lane"
)

func newHandler(t *testing.T) *handler {
	sender, err := lane.New(lane.Settings{Name: mailbox.Webhook, Folder: inbox.Folder(t.TempDir())})
	require.NoError(t, err)
	return &handler{lane: sender, box: sender.Box().Of("dev")}
}

func TestTheSenderIsToldWhenAnEventIsStoredWithoutItsBody(t *testing.T) {
	h := newHandler(t)
	h.bodies.used, h.bodies.counted = maxBodies, time.Now().Add(time.Hour)
	r, err := h.store(http.Header{"X-Github-Event": {"ping"}}, []byte(`{}`))
	require.NoError(t, err)
	assert.Contains(t, r.Warning, "stored as its line alone")
}

func TestADeliveryIsStoredOnceThoughTheLanesCardIsCorrupt(t *testing.T) {
	h := newHandler(t)
	require.NoError(t, os.WriteFile(h.box.Beside("card"), []byte("{"), 0o600))
	for _, repeated := range []bool{false, true} {
		h.ids = nil // as after a restart
		r, err := h.store(http.Header{"Idempotency-Key": {"k"}}, []byte("words"))
		require.NoError(t, err)
		assert.Equal(t, repeated, r.Repeated)
	}
}
