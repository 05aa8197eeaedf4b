//go:build unix

package blackbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// account returns a configuration that puts every client in one account with some limits.
func account(limits string) string {
	return fmt.Sprintf("accounts { team { jetstream { %s }, users: [{user: all, password: all}] } }\nno_auth_user: all", limits)
}

func jetStream(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}

// talk has mail cross both ways between arch on the laptop and test on the box.
func talk(laptop, box lanetest.World, words string) {
	laptop.Helper()
	laptop.Append("test", line("arch", words))
	box.Append("arch", line("test", words))
	holds(box, "test", words)
	holds(laptop, "arch", words)
}

func TestANewStreamFitsTheAccountsLimits(t *testing.T) {
	t.Parallel()
	for limits, size := range map[string]int64{
		"max_file: 10MB":           -1,
		"max_bytes_required: true": 64 << 20,
		"max_bytes_required: true, max_file: 20MB, max_streams: 1": 16 << 20,
		"max_bytes_required: true, disk_max_stream_bytes: 5MB":     4 << 20,
		"max_bytes_required: true, max_ack_pending: 100":           64 << 20,
	} {
		t.Run(limits, func(t *testing.T) {
			p := newPair(t, account(limits))
			talk(p.laptop, p.box, "hello")
			config := streamInfo(p.laptop, p.url).Config
			assert.Equal(t, size, config.MaxBytes)
			assert.Equal(t, jetstream.DiscardNew, config.Discard)
		})
	}
}

// tieredAccount returns a configuration with an operator, as only its accounts have
// tiers, and the credentials file of a user.
func tieredAccount(w lanetest.World, tiers jwt.JetStreamTieredLimits) (config, creds string) {
	key := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		require.NoError(w, err)
		public, err := pair.PublicKey()
		require.NoError(w, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		require.NoError(w, err)
		return token
	}
	operator, operatorID := key(nkeys.PrefixByteOperator)
	_, systemID := key(nkeys.PrefixByteAccount)
	team, teamID := key(nkeys.PrefixByteAccount)
	user, userID := key(nkeys.PrefixByteUser)

	seed, err := user.Seed()
	require.NoError(w, err)
	text, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), team), seed)
	require.NoError(w, err)
	creds = filepath.Join(w.TempDir(), "user.creds")
	w.Write(creds, string(text))

	claims := jwt.NewAccountClaims(teamID)
	claims.Limits.JetStreamTieredLimits = tiers
	return fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload { %[2]s: %q, %s: %q }",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), teamID, sign(claims, operator)), creds
}

func TestANewStreamFitsATierOfTheAccount(t *testing.T) {
	t.Parallel()
	tier := func(mib int64) jwt.JetStreamLimits {
		return jwt.JetStreamLimits{DiskStorage: mib << 20, Streams: -1, Consumer: -1, MaxBytesRequired: true}
	}
	for name, c := range map[string]struct {
		tiers         jwt.JetStreamTieredLimits
		replicas, mib int
	}{
		"three copies":      {jwt.JetStreamTieredLimits{"R1": tier(100), "R3": tier(10)}, 3, 8},
		"no tier for three": {jwt.JetStreamTieredLimits{"R1": tier(40)}, 1, 32},
		"no room for three": {jwt.JetStreamTieredLimits{"R1": tier(100), "R3": tier(1)}, 1, 64},
	} {
		t.Run(name, func(t *testing.T) {
			laptop, box := machines(t)
			config, creds := tieredAccount(laptop, c.tiers)
			_, urls := newCluster(laptop, config)
			newBridge(laptop, urls, "arch", "test", "--creds", creds).start()
			newBridge(box, urls, "test", "arch", "--creds", creds).start()
			talk(laptop, box, "hello")
			stream := streamInfo(laptop, urls, nats.UserCredentials(creds)).Config
			assert.Equal(t, c.replicas, stream.Replicas)
			assert.EqualValues(t, c.mib<<20, stream.MaxBytes)
		})
	}
}

func TestAnAccountWithNoRoomForAStreamIsNamedAndItsOwnersStreamIsKept(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, account("max_bytes_required: true, disk_max_stream_bytes: 1MB"))
	server.start().await()
	newBridge(laptop, url, "arch", "test").start()
	newBridge(box, url, "test", "arch").start()
	finds(laptop, "one more stream of at least 2 MiB")

	js := jetStream(t, url)
	own, err := js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "SIDEDOOR_default", Subjects: []string{"sidedoor.default.mail.*.*"},
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, MaxBytes: 500_000,
	})
	require.NoError(t, err)
	talk(laptop, box, "hello")
	assert.Equal(t, own.CachedInfo().Config, streamInfo(laptop, url).Config)
}

func TestAStreamThatIsNoWorkQueueIsRefused(t *testing.T) {
	w := lanetest.New(t)
	server, url := newNATS(w, "")
	server.start().await()
	_, err := jetStream(t, url).CreateStream(t.Context(), jetstream.StreamConfig{Name: "SIDEDOOR_default"})
	require.NoError(t, err)
	result := w.Run("", "bridge", "--nats", url, "--lanes", "arch", "--remote", "test")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "is not a work queue")
	assert.NotContains(t, result.Stderr, "bridging")
}

func TestAFullStreamHoldsMailUpAndLosesNone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits               string
		senders, lines, size int
	}{
		"at its own limit":       {"max_bytes_required: true, disk_max_stream_bytes: 2MB", 1, 100, 30_000},
		"at the account's limit": {"max_file: 2MB", 1, 100, 30_000},
		"of lines in pieces":     {"max_bytes_required: true, disk_max_stream_bytes: 2MB", 6, 1, 900_000},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, account(c.limits))
			laptop, box := p.laptop, p.box
			laptop.Until("the far machine is heard from", func() bool { return laptop.Status("test").State == "offline" })
			p.right.Kill()
			var want []string
			var all string
			for s := range c.senders {
				texts, lines := lanetest.Numbered(fmt.Sprint(s), c.lines, c.size)
				want, all = append(want, texts...), all+lines
			}
			laptop.Append("test", all)
			laptop.Says(&p.left.Output, "stream SIDEDOOR_default has no room")
			finds(laptop, "raise that limit in NATS")
			assert.Contains(t, laptop.States("test"), "waiting")
			assert.Contains(t, laptop.Run("", "send", "--lane", "arch", "test", "the last").Stderr, "has no room")
			want = append(want, "the last")

			p.right.start()
			box.Until("all has arrived", func() bool { return strings.Count(box.Text(box.Inbox("test")), "\n") >= len(want) })
			got := box.Read("test")
			slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:1], b[:1]) })
			assert.True(t, slices.Equal(want, got), "once, and in each sender's order")
		})
	}
}

func TestLongLinesToManyLanesShareASmallStream(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, account("max_bytes_required: true, disk_max_stream_bytes: 2MB"))
	server.start().await()
	const lanes = "a,b,c,d,e,f,g,h"
	long := strings.Repeat("x", 900_000)
	for name := range strings.SplitSeq(lanes, ",") {
		laptop.Append(name, line("arch", long))
	}
	newBridge(box, url, lanes, "arch").start().await()
	newBridge(laptop, url, "arch", lanes).start()
	for name := range strings.SplitSeq(lanes, ",") {
		holds(box, name, long)
		assert.Len(t, box.Read(name), 1)
	}
}

// A sender that finds the stream full in the middle of a line leaves such pieces.
func TestPiecesOfUnfinishedLinesDoNotKeepAStreamFull(t *testing.T) {
	p := newPair(t, account("max_bytes_required: true, disk_max_stream_bytes: 2MB"))
	js := jetStream(t, p.url)
	for _, from := range []string{"a", "b", "c"} {
		_, err := js.PublishMsg(t.Context(), &nats.Msg{
			Subject: "sidedoor.default.mail." + from + ".test",
			Header:  nats.Header{"Sidedoor-Piece": {"aaaaaaaaaaaa:0:1:0:" + from + " 0 900000"}},
			Data:    make([]byte, 690_000),
		})
		require.NoError(t, err)
	}
	talk(p.laptop, p.box, strings.Repeat("x", 900_000))
	assert.NotContains(t, p.right.Output.String(), "refused a piece")
}

// newLeaf starts a hub whose JetStream has the domain "hub", and a leaf node that has none.
func newLeaf(w lanetest.World, leafConfig string) (hub *service, hubURL, leafURL string) {
	link := freeAddress(w)
	hub, hubURL = newNATS(w, fmt.Sprintf("leafnodes { listen: %q }", link))
	hub.edit("jetstream {", "jetstream { domain: hub,").start().await()
	leaf, leafURL := newNATS(w, fmt.Sprintf("leafnodes { remotes: [{url: \"nats://%s\"}] }\n%s", link, leafConfig))
	leaf.edit("jetstream {", "jetstream { enabled: false,").start().await()
	return hub, hubURL, leafURL
}

func TestADomainReachesJetStreamAcrossALeafNode(t *testing.T) {
	laptop, box := machines(t)
	hub, hubURL, leafURL := newLeaf(laptop, strings.ReplaceAll(documentedPermissions(laptop), "$JS.API.", "$JS.hub.API."))
	newBridge(laptop, leafURL, "arch", "test", append(as("laptop"), "--js-domain", "hub")...).start()
	newBridge(box, hubURL, "test", "arch", "--js-domain", "hub").start()
	talk(laptop, box, "hello")
	laptop.Until("both are acknowledged", func() bool { return streamInfo(laptop, hubURL).State.Msgs == 0 })

	hub.Kill()
	hub.wipe()
	laptop.Append("test", line("arch", "meanwhile"))
	finds(laptop, "link is up")
	hub.start()
	talk(laptop, box, "again")
	assert.Equal(t, []string{"hello", "meanwhile", "again"}, box.Read("test"))
}

func TestADomainNeedsNoOtherPermissionsOnItsOwnServer(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, documentedPermissions(laptop))
	server.edit("jetstream {", "jetstream { domain: hub,").start().await()
	newBridge(laptop, url, "arch", "test", append(as("laptop"), "--js-domain", "hub")...).start()
	newBridge(box, url, "test", "arch", as("box")...).start()
	talk(laptop, box, "hello")
	assert.Equal(t, []string{"hello"}, laptop.Read("arch"))
}

func TestAMissingOrMistypedDomainIsNamed(t *testing.T) {
	w := lanetest.New(t)
	_, hubURL, leafURL := newLeaf(w, "")
	for _, c := range []struct{ url, domain, fix string }{
		{leafURL, "", "give --js-domain"},
		{leafURL, "hbu", "check that --js-domain hbu is"},
		{hubURL, "hbu", "check that --js-domain hbu is"},
	} {
		machine := w.In(t.TempDir())
		bridge := newBridge(machine, c.url, "arch", "test", "--js-domain", c.domain).start()
		machine.Says(&bridge.Output, c.fix)
		finds(machine, c.fix)
		bridge.Kill()
	}
	result := w.Run("", "bridge", "--nats", leafURL, "--lanes", "arch", "--js-domain", "$JS.hub.API")
	assert.Equal(t, 2, result.Code)
	assert.Contains(t, result.Stderr, "is no domain")
}

func TestBridgesThatUseTwoStreamsAreTold(t *testing.T) {
	laptop, box := machines(t)
	link := freeAddress(laptop)
	hub, hubURL := newNATS(laptop, fmt.Sprintf("leafnodes { listen: %q }", link))
	hub.edit("jetstream {", "jetstream { domain: hub,").start().await()
	leaf, leafURL := newNATS(laptop, fmt.Sprintf("leafnodes { remotes: [{url: \"nats://%s\"}] }", link))
	leaf.start().await()
	left := newBridge(laptop, leafURL, "arch", "test").start().await()
	newBridge(box, hubURL, "test", "arch", "--js-domain", "hub").start()
	finds(laptop, "give every bridge the same --js-domain")
	finds(box, "give every bridge the same --js-domain")
	assert.Contains(t, laptop.Run("", "send", "--lane", "arch", "test", "held").Stderr, "uses another stream")
	left.Kill()
	assert.Zero(t, streamInfo(laptop, leafURL).State.Msgs, "no copy is left where nobody takes it")

	// The flag alone does not do, as the leaf's stream still takes each message.
	left = newBridge(laptop, leafURL, "arch", "test", "--js-domain", "hub").start()
	laptop.Until("the bridge refuses", func() bool {
		laptop.Append("test", line("arch", "more")) // either stream may answer first
		return strings.Contains(left.Output.String(), "remove that stream there")
	})
	assert.Equal(t, 1, exitCode(left.Process))

	js := jetStream(t, leafURL)
	require.NoError(t, js.DeleteStream(t.Context(), "SIDEDOOR_default"))
	newBridge(laptop, leafURL, "arch", "test", "--js-domain", "hub").start()
	talk(laptop, box, "mended")
	assert.Equal(t, []string{"held", "more", "mended"}, slices.Compact(box.Read("test")))
}
