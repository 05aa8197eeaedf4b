package webhook

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/store"
)

func TestAFullSpoolCutsOffTheUploadThatHasTakenLongest(t *testing.T) {
	s := &spool{box: store.BoxOf(inbox.Folder(t.TempDir()), "dev"), limit: 250_000}
	body := bytes.Repeat([]byte("x"), maxInMemory+100_000)
	start := func() (finish func() error) {
		r, w := io.Pipe()
		done := make(chan error, 1)
		go func() {
			u, err := s.receive(r)
			if err == nil {
				var got []byte
				got, err = u.bytes()
				assert.True(t, err != nil || bytes.Equal(body, got))
			}
			u.close()
			done <- err
		}()
		_, _ = w.Write(body)
		_, _ = w.Write(nil) // which is taken once the rest is written
		return func() error {
			_ = w.Close()
			return <-done
		}
	}
	first, second := start(), start()
	for range 3 {
		require.NoError(t, start()())
	}
	require.ErrorIs(t, first(), os.ErrClosed)
	require.NoError(t, second())
	assert.Zero(t, s.total)
}
