//go:build unix

package blackbox

import (
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/inbox"
	"sidedoor/internal/testbed/lanetest"
)

// machines returns two folders, which stand for two machines.
func machines(t *testing.T) (laptop, box lanetest.World) {
	t.Helper()
	laptop = lanetest.New(t)
	return laptop, laptop.In(t.TempDir())
}

var viaStamp = regexp.MustCompile(`,"via":"[^"]*"`)

func streamInfo(w lanetest.World, url string, options ...nats.Option) *jetstream.StreamInfo {
	w.Helper()
	conn, err := nats.Connect(url, options...)
	require.NoError(w, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	require.NoError(w, err)
	var stream jetstream.Stream
	w.Until("the stream answers", func() bool {
		stream, err = js.Stream(w.Context(), "SIDEDOOR_default")
		return err == nil
	})
	return stream.CachedInfo()
}

func TestTwoMachinesTalk(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, "")
	left := newBridge(laptop, url, "dev.2", "部署").start()
	laptop.Says(&left.Output, "waiting for NATS")

	dev := laptop.Live("dev.2")
	assert.Contains(t, dev.Send("部署", "before NATS").Warning, "No machine has yet claimed")
	dev.Send("unlisted", "stays here")
	server.start()
	laptop.Until("the mail waits in the stream", func() bool { return strings.Contains(laptop.OK("log"), "forwarded") })
	laptop.Until("it counts as unread", func() bool { return laptop.Status("部署").Unread == 1 })
	assert.Contains(t, laptop.Run("", "read", "--lane", "部署").Stderr, "lives on another machine")

	deploy := box.Live("部署", "LANE_ALLOWED_SENDERS=dev.2")
	right := newBridge(box, url, "部署,unlisted", "dev.2").start()
	deploy.Hears("before NATS")
	deploy.Send("dev.2", "back")
	dev.Hears("back")
	assert.Equal(t, laptop.Text(laptop.Inbox("部署")), viaStamp.ReplaceAllString(box.Text(box.Inbox("部署")), ""), "with its id and time")

	laptop.Until("the remote lane's state shows", func() bool { return laptop.Status("部署") == lanetest.Row{Lane: "部署", State: "live", Unread: 1} })
	assert.Contains(t, laptop.SendOnly("stray").Send("部署", "no").Warning, "blocks stray")

	// Lines from scripts get ids, so equal ones stay apart; the largest too.
	atLimit := line("dev.2", strings.Repeat("x", inbox.MaxLine+1-len(line("dev.2", ""))))
	laptop.Append("部署", atLimit+atLimit+line("dev.2", "same")+line("dev.2", "same")+"raw\n")
	deploy.Bell()
	deploy.Bell()
	assert.NotEqual(t, deploy.Bell().Meta["message_id"], deploy.Bell().Meta["message_id"])
	box.Until("the raw line is there", func() bool { return strings.Contains(box.Text(box.Inbox("部署")), `{"content":"raw"`) })
	assert.Equal(t, 2, strings.Count(box.Text(box.Inbox("部署")), strings.TrimSuffix(atLimit, "}\n")))
	unwrappable := strings.Repeat(`"`, inbox.MaxLine) + "\n"
	laptop.Append("部署", unwrappable)
	box.Until("a raw line with no room for a stamp is there", func() bool { return strings.HasSuffix(box.Text(box.Inbox("部署")), unwrappable) })
	for range 2 {
		journal := laptop.Inbox("部署") + ".部署.sidedoor-read"
		source := regexp.MustCompile(`"source":"\w+"`).FindString(laptop.Text(journal))
		require.NoError(t, os.Truncate(laptop.Inbox("部署"), 0))
		laptop.Until("the bridge has seen it emptied", func() bool { return !strings.Contains(laptop.Text(journal), source) })
		laptop.Append("部署", line("dev.2", "again"))
		deploy.Hears("again")
	}

	dev.HearsNothing()
	assert.Empty(t, box.Text(box.Inbox("unlisted")))
	assert.Zero(t, streamInfo(laptop, url).State.Msgs)

	require.NoError(t, right.Process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, right.Wait())
	laptop.Until("the silent machine's lane is offline", func() bool { return laptop.Status("部署").State == "offline" })
}

func TestTwoBridgesThatClaimOneLaneAreTold(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, "")
	server.start()
	first := newBridge(laptop, url, "dev", "test").start().await()

	second := box.Run("", "bridge", "--nats", url, "--lanes", "dev")
	assert.Equal(t, 1, second.Code)
	assert.Contains(t, second.Stderr, "lane dev is already claimed")
	laptop.Says(&first.Output, "another bridge claims this lane")
	assert.Contains(t, laptop.Run("", "bridge", "--nats", url, "--remote", "test").Stderr, "another bridge forwards it")
	assert.Contains(t, box.Run("", "bridge", "--nats", url, "--lanes", "a", "--remote", "a").Stderr, "both here and elsewhere")
	newBridge(box, url, "dev", "test", "--space", "other").start().await()
}

func TestAReceiverThatCannotWriteAcknowledgesNothing(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, "")
	server.start()
	texts, lines := lanetest.Numbered("dev", 10, 1000)
	laptop.Append("test", lines)
	newBridge(laptop, url, "dev", "test").start()
	full := newBridge(box.Limited("-f 5"), url, "test", "dev").start()
	box.Says(&full.Output, "free some space")
	finds(laptop, "the bridge on its machine cannot take mail in")
	finds(box, "the bridge cannot take mail in")
	assert.Equal(t, "forwarded", laptop.States("test")[9])
	full.Kill()
	assert.EqualValues(t, 1, streamInfo(laptop, url).State.Msgs)

	newBridge(box, url, "test", "dev").start()
	box.Until("the stream is empty", func() bool { return streamInfo(box, url).State.Msgs == 0 })
	assert.Equal(t, texts, box.Read("test"), "and the torn line was finished, not left")
}

func documentedPermissions(w lanetest.World) string {
	page := w.Text(filepath.Join(lanetest.Root(), "docs", "remote.md"))
	return regexp.MustCompile("(?s)```conf\n(.*?)```").FindStringSubmatch(page)[1]
}

func as(user string) []string {
	return []string{"--user", user, "--password", "change-me-" + user, "--inbox-prefix", "_INBOX_" + user}
}

func TestTheDocumentedPermissionsLetAMachineSendOnlyAsItsOwnLanes(t *testing.T) {
	laptop, box := machines(t)
	server, url := newNATS(laptop, documentedPermissions(laptop))
	server.start().await()
	left := newBridge(laptop, url, "arch,dev", "test", as("laptop")...).start().await()
	right := newBridge(box, url, "test", "arch,dev", as("box")...).start().await()
	dev := laptop.Live("dev")
	assert.Contains(t, box.Run("", "bridge", "--nats", url, "--lanes", "x", "--user", "box", "--password", "wrong").Stderr, "check --nats, the credentials")

	// Through its own bridge, NATS refuses the forgery.
	box.OK("send", "--lane", "arch", "dev", "forged")
	box.OK("send", "--lane", "test", "dev", "honest")
	dev.Hears("honest")
	box.Says(&right.Output, "does not let this machine send as that lane")
	assert.Contains(t, box.Run("", "send", "--lane", "arch", "dev", "forged").Stderr, "will not carry this message")
	assert.Contains(t, box.Run("", "doctor").Stdout, "does not let this machine send as arch")
	refused := []string{"skipped", "rung", "skipped"}
	box.Until("the log shows what was refused", func() bool { return slices.Equal(refused, box.States("dev")) })
	right.Kill()
	right.start().await()
	assert.Equal(t, refused, box.States("dev"), "after a restart too")

	// Under a subject that it may use, the receiving bridge does.
	conn, err := nats.Connect(url, nats.UserInfo("box", "change-me-box"))
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.Publish("sidedoor.default.mail.test.dev", []byte(line("arch", "forged")+line("test", "by hand"))))
	require.NoError(t, conn.Publish("sidedoor.default.mail.test.dev", []byte("\ufeff"+line("arch", "forged"))))
	stamped := strings.Replace(line("test", "forged"), "}}", `},"via":"aaaaaaaaaaaa:9999:1:0:arch"}`, 1)
	require.NoError(t, conn.Publish("sidedoor.default.mail.test.dev", []byte(stamped+line("test", "last"))))
	dev.Hears("by hand", "last")
	laptop.Says(&left.Output, "from_lane is not its subject's")

	dev.Send("test", "the other way")
	box.Until("it arrives", func() bool { return len(box.Read("test")) == 1 })
	assert.NotContains(t, laptop.Text(laptop.Inbox("dev")), "forged")
	assert.NotContains(t, left.Output.String()+right.Output.String(), "ermissions violation")
}

// flood has four senders write 10,000 numbered lines while disturb does its worst.
func flood(laptop, box lanetest.World, disturb func()) {
	const senders, each = 4, 2500
	want := map[string][]string{}
	for s := range senders {
		want[fmt.Sprint("s", s)], _ = lanetest.Numbered(fmt.Sprint("s", s), each, 100)
	}
	var sending sync.WaitGroup
	for from, texts := range want {
		sending.Go(func() {
			for i, text := range texts {
				next := line(from, text)
				if from < "s2" { // half of the senders stamp an id
					next = strings.Replace(next, "}}", fmt.Sprintf(`},"id":"%s-%d"}`, from, i), 1)
				}
				laptop.Append("test", next)
				if i%5 == 0 {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	disturb()
	sending.Wait()

	for from := range want {
		laptop.Append("test", line(from, from+"-end"))
		want[from] = append(want[from], from+"-end")
	}
	box.Until("all has arrived", func() bool { return strings.Count(box.Text(box.Inbox("test")), "-end") >= senders })
	got := map[string][]string{}
	for _, text := range box.Read("test") {
		from, _, _ := strings.Cut(text, "-")
		got[from] = append(got[from], text)
	}
	require.Len(box, got, senders)
	for from := range want {
		require.Len(box, got[from], len(want[from]), from)
		require.Equal(box, want[from], got[from], from)
	}
	laptop.Until("the sender knows that all of it was read", func() bool {
		return laptop.Status("test").Unread == 0 && slices.Equal(slices.Compact(laptop.States("test")), []string{"read"})
	})
}

func TestMailCrossesOnceAndInOrderThroughKillsAndLostStores(t *testing.T) {
	t.Parallel()
	for seed := range lanetest.Size(1, 10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			laptop, box := machines(t)
			server, url := newNATS(laptop, "")
			victims := []*service{server.start(), newBridge(laptop, url, "dev", "test").start(), newBridge(box, url, "test", "dev").start().await()}
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			flood(laptop, box, func() {
				for i := range 15 {
					time.Sleep(time.Duration(300+random.IntN(700)) * time.Millisecond)
					victim := victims[(i+random.IntN(2))%3]
					victim.Kill()
					if victim == server && (i < 3 || random.IntN(2) == 0) {
						server.wipe()
					} else if victim == victims[2] && random.IntN(2) == 0 {
						_ = os.Remove(box.Inbox("test") + ".test.sidedoor-arrivals") // it may not have been made yet
					}
					victim.start()
				}
			})
		})
	}
}

func TestMailCrossesOnceAndInOrderWhenAClusterLosesItsLeader(t *testing.T) {
	laptop, box := machines(t)
	nodes, urls := newCluster(laptop, "")
	left, right := newBridge(laptop, urls, "dev", "test").start(), newBridge(box, urls, "test", "dev").start()
	left.await()
	right.await()
	flood(laptop, box, func() {
		box.Until("mail is crossing", func() bool { return box.Status("test").Unread > 500 })
		info := streamInfo(laptop, urls)
		require.Equal(t, 3, info.Config.Replicas)
		leader, err := strconv.Atoi(info.Cluster.Leader)
		require.NoError(t, err)
		nodes[leader].Kill()
	})
}

func TestALaneThatMovesAwayKeepsItsAllowlist(t *testing.T) {
	w := lanetest.New(t)
	w.Live("dev", "LANE_ALLOWED_SENDERS=arch").Kill()
	w.Append("dev", line("stray", "SECRET"))
	w.Says(&newBridge(w, "nats://"+freeAddress(w), "arch", "dev").start().Output, "waiting for NATS")
	assert.Contains(t, w.OK("log"), "blocked")
}

// selfSigned writes a key, and a certificate for loopback that is its own authority.
func selfSigned(w lanetest.World) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(w, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(cryptorand.Reader, template, template, public, private)
	require.NoError(w, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(w, err)
	certFile, keyFile = filepath.Join(w.TempDir(), "cert.pem"), filepath.Join(w.TempDir(), "key.pem")
	w.Write(certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	w.Write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return certFile, keyFile
}

func TestTLSAndATokenComeFromTheNATSVariables(t *testing.T) {
	w := lanetest.New(t)
	cert, key := selfSigned(w)
	server, url := newNATS(w, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true }\nauthorization { token: SECRET }", cert, key))
	server.start().await()
	bridge := func(env ...string) *lanetest.Buffer {
		cmd := w.Command("bridge", "--lanes", "dev")
		cmd.Env = append(append(cmd.Env, "NATS_URL="+url, "NATS_TOKEN=SECRET"), env...)
		return &w.Spawn(cmd).Output
	}
	w.Says(bridge(), "cannot use NATS")
	w.Says(bridge("NATS_CA="+cert+".missing"), "cannot use NATS")
	w.Says(bridge("NATS_CA="+cert, "NATS_CERT="+cert, "NATS_KEY="+key), "bridging")

	help := w.Command("bridge", "--help")
	help.Env = append(help.Env, "NATS_TOKEN=SECRET")
	said, err := help.Output()
	require.NoError(t, err)
	assert.NotContains(t, string(said), "SECRET")
}
