package bridge

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// sentOutbox returns that of lane test, once NATS has taken one line from arch.
func sentOutbox(t *testing.T) (o *outbox, sent stamp) {
	b := &bridge{Folder: inbox.Folder(t.TempDir()), Local: []inbox.Name{"arch", "dev"}}
	o, err := b.newOutbox("test")
	require.NoError(t, err)
	t.Cleanup(o.session.Leave)
	require.NoError(t, o.lane.Box().Append([]byte(line("arch", "one"))))
	require.NoError(t, o.open())
	t.Cleanup(o.close)

	batch := wholeInbox(t, o)
	sent = o.pack(batch.Lines)["arch"].lines[0].via
	flow := o.carried.Flows["arch"]
	flow.Sent, flow.Sum, o.carried.Next = sent.Offset+1, sent.Sum, batch.End
	require.NoError(t, o.save())
	return o, sent
}

func wholeInbox(t *testing.T, o *outbox) inbox.Batch {
	file, err := o.lane.Box().Open()
	require.NoError(t, err)
	t.Cleanup(file.Close)
	batch, err := file.Read(inbox.Cursor{})
	require.NoError(t, err)
	return batch
}

func hear(o *outbox, r report) error {
	r.Now = time.Now()
	r.takeIn()
	o.reports <- r
	return o.takeReports()
}

func storedUpTo(via stamp) report {
	return report{Flows: []arrival{{flowKey: via.flowKey, Stored: via.Offset + 1, Sum: via.Sum}}}
}

func TestALineIsUnreadUntilTheFarMachineHasStoredIt(t *testing.T) {
	o, sent := sentOutbox(t)
	otherFile := sent
	otherFile.Source = source
	require.NoError(t, hear(o, storedUpTo(otherFile)))
	assert.Equal(t, 1, mailbox.StatusOf(o.lane.Box()).Unread.Count)
	require.NoError(t, hear(o, storedUpTo(sent)))
	assert.Zero(t, mailbox.StatusOf(o.lane.Box()).Unread.Count)
}

func TestALineNamesTheOneBeforeItUntilThatHasArrived(t *testing.T) {
	o, sent := sentOutbox(t)
	require.NoError(t, o.lane.Box().Append([]byte(line("arch", "two")+line("dev", "other"))))
	bundles := o.pack(wholeInbox(t, o).Lines)
	require.Len(t, bundles["arch"].lines, 1, "the first is on its way")
	assert.Equal(t, sent.Sum, bundles["arch"].lines[0].via.After)
	assert.Zero(t, bundles["dev"].lines[0].via.After, "senders do not wait for each other")

	require.NoError(t, hear(o, storedUpTo(sent)))
	assert.Zero(t, o.pack(wholeInbox(t, o).Lines)["arch"].lines[0].via.After)
}

func TestAFileThatLacksTheFarEndsLastLineTakesANewSource(t *testing.T) {
	o, sent := sentOutbox(t)
	require.NoError(t, os.WriteFile(o.lane.Box().Path, []byte(line("arch", "two")), 0o600))
	require.ErrorIs(t, hear(o, storedUpTo(sent)), mailbox.ErrReplaced)
	assert.NotEqual(t, sent.Source, o.mailbox.Carried().Source)
}

func TestWhenALineIsSentAgain(t *testing.T) {
	const long = 2 * maxPatience
	for name, c := range map[string]struct {
		newStream, drained, arrived, held bool
		waited                            time.Duration
		again                             bool
	}{
		"the stream is a new one":        {newStream: true, again: true},
		"a new stream, but it has come":  {newStream: true, arrived: true},
		"it still waits in the stream":   {waited: long},
		"the far end lacks it":           {drained: true, waited: long, again: true},
		"it may be on its way":           {drained: true},
		"NATS may permit its sender now": {held: true, waited: long, again: true},
		"NATS has only just refused it":  {held: true},
	} {
		t.Run(name, func(t *testing.T) {
			o, sent := sentOutbox(t)
			flow, r := o.carried.Flows["arch"], report{}
			if c.arrived {
				r = storedUpTo(sent)
			}
			if c.newStream {
				o.stream = time.Now()
			}
			flow.Held, r.Drained = c.held, c.drained
			require.NoError(t, hear(o, r))
			o.checks["arch"] = check{flow.Sent, time.Now().Add(-c.waited), maxPatience}
			o.sendAgain()
			assert.Equal(t, c.again, len(o.pack(wholeInbox(t, o).Lines)) == 1)
		})
	}
}

func TestARemoteLaneIsUnknownThenAsReportedThenOffline(t *testing.T) {
	o, _ := sentOutbox(t)
	state := func() mailbox.State {
		require.NoError(t, o.tell(nil))
		return mailbox.StatusOf(o.lane.Box()).State
	}
	assert.Equal(t, mailbox.Unknown, state())
	require.NoError(t, hear(o, report{State: "live"}))
	assert.Equal(t, mailbox.Live, state())
	o.last.heard = time.Now().Add(-2 * silence)
	assert.Equal(t, mailbox.Offline, state())
}

func TestSendersAreToldWhatHoldsMailUpUntilItIsMended(t *testing.T) {
	o, _ := sentOutbox(t)
	told := func(stepErr error) string {
		_ = o.tell(stepErr)
		return mailbox.StatusOf(o.lane.Box()).Card.Remote.Trouble
	}
	assert.Equal(t, "NATS does not answer", told(errNoNATS))
	require.NoError(t, hear(o, report{Stuck: true}))
	assert.Contains(t, told(nil), "cannot take mail in")
	require.NoError(t, hear(o, report{}))
	assert.Empty(t, told(nil))
	o.carried.Flows["arch"].Held = true
	assert.Contains(t, told(nil), "send as arch")
}

func TestAnAnswerReachesOnlyTheLanesThatBothBridgesList(t *testing.T) {
	o, _ := sentOutbox(t)
	require.NoError(t, hear(o, report{Remote: []inbox.Name{"arch", "human"}}))
	assert.Equal(t, []inbox.Name{"arch"}, mailbox.StatusOf(o.lane.Box()).Card.Remote.Reaches)
}

func TestOnlyReportsInARowCountTowardsAnotherStream(t *testing.T) {
	o, _ := sentOutbox(t)
	o.stream = time.Now()
	other := o.stream.Add(time.Nanosecond)
	for _, c := range []struct {
		stream    time.Time
		differing int
	}{{other, 1}, {other, 2}, {o.stream, 0}, {other, 1}, {time.Time{}, 0}} {
		require.NoError(t, hear(o, report{Stream: c.stream}))
		assert.Equal(t, c.differing, o.differing)
	}
}

func TestAReportMovesToThisClockAndKeepsNoWordsOfItsOwn(t *testing.T) {
	there := time.Now().Add(time.Hour)
	r := report{Now: there, Oldest: there, State: "WORDS", Presence: store.Presence{Host: "WORDS", Activity: "WORDS", Deaf: "WORDS"}}
	r.takeIn()
	assert.Equal(t, store.Standing{State: "offline", Oldest: there.Add(-time.Hour), Presence: store.Presence{Deaf: "`sidedoor doctor` on its machine says why"}}, r.Standing)
}
