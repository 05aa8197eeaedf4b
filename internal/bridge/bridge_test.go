package bridge

import (
	"encoding/json/v2"
	"errors"
	"io"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
)

func TestNamesOnTheWire(t *testing.T) {
	for name, want := range map[string]string{"Dev-2_b": "Dev-2_b", "dev.2": "dev%2E2", "~+%:é": "%7E%2B%25%3A%C3%A9", "": "%", "no name": "%", "*": "%"} {
		assert.Equal(t, want, token(name))
	}
	space := Space("my.app")
	assert.Equal(t, "SIDEDOOR_my%2Eapp", space.stream())
	assert.Equal(t, "sidedoor.my%2Eapp.mail.arch.dev", space.mail("arch", "dev"))
	assert.Equal(t, "sidedoor.my%2Eapp.lane.dev%2E2", space.presence("dev.2"))
}

func TestAStampOnTheWire(t *testing.T) {
	const text = source + ":120:ff:0:a:b"
	via, ok := parseVia(text)
	require.True(t, ok)
	assert.Equal(t, stamp{flowKey{source, "a:b"}, 120, 255, 0}, via)
	assert.Equal(t, text, via.String())
	for _, bad := range []string{"", "short:1:2:3:a", source + ":-1:2:3:a", source + ":1:100000000:3:a", source + ":1:2:x:a", source + ":1:2:3:no name"} {
		_, ok := parseVia(bad)
		assert.False(t, ok, bad)
	}
}

func TestALineWithNoIDGetsTheSameOneEachTimeItIsSent(t *testing.T) {
	id := func(i int) string { return inbox.Parse(stamped("same", "same")[i].line).ID }
	assert.NotEmpty(t, id(0))
	assert.Equal(t, id(0), id(0))
	assert.NotEqual(t, id(0), id(1))
}

func TestOfTwoBridgesThatClaimALaneJustOneStops(t *testing.T) {
	for name, c := range map[string]struct{ earlySettled, lateSettled, lateStops bool }{
		"both starting":                 {false, false, true},
		"both running":                  {true, true, true},
		"the later is starting":         {true, false, true},
		"a clock makes a new one early": {false, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			early, late := &bridge{self: report{Since: time.Unix(1, 0)}}, &bridge{self: report{Since: time.Unix(2, 0)}}
			early.settled.Store(c.earlySettled)
			late.settled.Store(c.lateSettled)
			assert.Equal(t, c.lateStops, late.yieldsTo(report{Since: early.self.Since, Starting: !c.earlySettled}))
			assert.Equal(t, !c.lateStops, early.yieldsTo(report{Since: late.self.Since, Starting: !c.lateSettled}))
		})
	}
}

func TestAClaimIsNoReportOnALane(t *testing.T) {
	o := &outbox{reports: make(chan report, 3)}
	b := &bridge{outboxes: map[inbox.Name]*outbox{"test": o}}
	for _, r := range []report{{Bridge: "a", Claim: true}, {Bridge: "b", Starting: true}, {Bridge: "c"}} {
		data, err := json.Marshal(r)
		require.NoError(t, err)
		b.hear("test", data)
	}
	assert.Equal(t, "c", (<-o.reports).Bridge)
}

func TestABridgeWaitsForAServerThatIsDownButNotForOneThatRefusesIt(t *testing.T) {
	for _, err := range []error{nats.ErrNoServers, io.EOF, &net.DNSError{}, &net.OpError{Op: "dial"}} {
		assert.True(t, unreachable(err), "%T", err)
	}
	for _, err := range []error{nats.ErrAuthorization, &net.OpError{Op: "remote error"}} {
		assert.False(t, unreachable(err), "%T", err)
	}
	assert.NotContains(t, refused(&url.Error{URL: "nats://me:SECRET@", Err: errors.New("no host")}).Error(), "SECRET")
}
