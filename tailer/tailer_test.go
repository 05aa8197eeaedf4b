package tailer_test

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/tailer"
)

func resume(t *testing.T, box inbox.Box) *tailer.Tailer {
	t.Helper()
	tail, err := tailer.Resume(box, box.RungJournal(), zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(tail.Close)
	return tail
}

func drain(t *testing.T, tail *tailer.Tailer) (lines []string) {
	t.Helper()
	require.NoError(t, tail.Drain(t.Context(), func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) {
		for _, line := range batch.Lines {
			lines = append(lines, string(line.Text))
		}
		return batch.End, nil
	}))
	return lines
}

func TestABatchThatFailsComesAgain(t *testing.T) {
	box := inbox.Folder(t.TempDir()).Box("dev")
	require.NoError(t, box.Append([]byte("one\n")))
	tail, refused := resume(t, box), errors.New("refused")
	err := tail.Drain(t.Context(), func(_ *inbox.File, batch inbox.Batch) (inbox.Cursor, error) { return batch.End, refused })
	require.ErrorIs(t, err, refused)

	assert.Equal(t, []string{"one"}, drain(t, resume(t, box)), "after a restart")
	assert.Equal(t, []string{"one"}, drain(t, tail), "and without one")
	assert.Empty(t, drain(t, resume(t, box)))
}

func TestAnEditorThatSavesInPlaceRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		box := inbox.Folder(t.TempDir()).Box("dev")
		require.NoError(t, box.Append([]byte("one\n")))
		tail := resume(t, box)
		drain(t, tail)

		require.NoError(t, os.Truncate(box.Path, 0))
		time.AfterFunc(10*time.Millisecond, func() { assert.NoError(t, box.Append([]byte("one\ntwo\n"))) })
		assert.Equal(t, []string{"two"}, drain(t, tail))
	})
}

func TestEventsFollowAnInboxThatIsReplaced(t *testing.T) {
	box := inbox.Folder(t.TempDir()).Box("dev")
	watcher := tailer.NewWatcher(zerolog.Nop())
	defer watcher.Close()
	watcher.Add(box.Path)
	await := func(poll bool) {
		for range 10 {
			polled, err := watcher.Wait(t.Context())
			require.NoError(t, err)
			if polled == poll {
				return
			}
		}
		t.Fatalf("no wake-up with polled=%v", poll)
	}
	for range 2 {
		require.NoError(t, os.WriteFile(box.Path+".new", nil, 0o600))
		require.NoError(t, os.Rename(box.Path+".new", box.Path))
		await(true)
		require.NoError(t, box.Append([]byte("x\n")))
		await(false)
	}
	require.NoError(t, watcher.Err())
}
