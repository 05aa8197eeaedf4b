package mailbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/store"
	"sidedoor/sanitize"
)

func TestRingingAnInboxThatWasJustSetAsideIsNoLoss(t *testing.T) {
	box := store.BoxOf(inbox.Folder(t.TempDir()), "dev")
	require.NoError(t, box.Append([]byte(`{"content":"x","meta":{"from_lane":"arch"}}`+"\n")))
	open := func() *Mailbox {
		m, err := Open(box)
		require.NoError(t, err)
		t.Cleanup(m.Close)
		return m
	}
	r := &Ringer{Push: func([]sanitize.Doorbell) error { return nil }, mailbox: open()}
	held := open().file
	batch, err := held.Read(inbox.Cursor{})
	require.NoError(t, err)

	// Before the ringer gets to its batch, that is read and pruned. No new inbox has been made yet.
	m := open()
	require.NoError(t, m.MarkReadAlone(m.Ref(batch.Lines[0], "arch")))
	require.NoError(t, m.SetAside(store.Files{Box: box}.NextOld(), m.position(batch.End), false))
	r.restart(held)
	_, err = r.ringBatch(held, batch)
	require.NoError(t, err)

	assert.False(t, open().HasUntoldLoss())
}
