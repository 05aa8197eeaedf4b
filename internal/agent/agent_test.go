package agent

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// A carrier takes mail, and keeps what it is handed.
type carrier struct {
	Passive
	words []Words
}

func (*carrier) Route(s State) (Route, bool) { return socket, s.Conversation != "" }

func (c *carrier) Wake(words Words) error {
	c.words = append(c.words, words)
	return nil
}

func TestAStateThatCannotBeSavedSilencesNothingAndLosesNoMail(t *testing.T) {
	l, err := lane.New(lane.Settings{Name: "dev", Folder: inbox.Folder(t.TempDir())})
	require.NoError(t, err)
	session, err := l.Join()
	require.NoError(t, err)
	defer session.Leave()
	inTheWay := l.Box().Beside("session")
	require.NoError(t, os.Mkdir(inTheWay, 0o700))
	require.NoError(t, os.WriteFile(l.Box().Path, []byte(`{"content":"hello","meta":{"from_lane":"arch"}}`+"\n"), 0o600))

	a, h := &Agent{Lane: l, Host: "test", Session: session}, &carrier{}
	_, err = a.Hear(Event{Kind: Opened, Conversation: "main"})
	require.Error(t, err)
	for range 3 {
		_, _ = a.Try(h)
	}
	require.Len(t, h.words, 1)
	assert.Equal(t, "Sidedoor: 1 unread; check_inbox returns them.", h.words[0].Text)

	require.NoError(t, os.Remove(inTheWay))
	_, err = a.Hear(Event{Kind: Prompted, Text: h.words[0].Text + h.words[0].Mark})
	require.NoError(t, err)
	unread, err := l.Unread()
	require.NoError(t, err)
	assert.Equal(t, 1, unread.Count)
}
