//go:build unix

package blackbox

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

const (
	secret = "a secret for tests"
	bearer = "Authorization: Bearer " + secret
)

type webhook struct {
	*lanetest.Process
	w       lanetest.World
	address string
}

func startWebhook(w lanetest.World) webhook {
	w.Helper()
	cmd := w.Command("webhook", "--to", "dev", "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "SIDEDOOR_WEBHOOK_SECRET="+secret)
	p := w.Spawn(cmd)
	w.Says(&p.Output, "listening")
	return webhook{p, w, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(p.Output.String())}
}

func (h webhook) post(body string, headers ...string) int {
	h.w.Helper()
	request, err := http.NewRequestWithContext(h.w.Context(), http.MethodPost, "http://"+h.address, strings.NewReader(body))
	require.NoError(h.w, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := new(http.Transport).RoundTrip(request)
	require.NoError(h.w, err)
	defer response.Body.Close()
	return response.StatusCode
}

// raw sends the start of a request, and returns the status that it gets.
func (h webhook) raw(request string) int {
	h.w.Helper()
	conn, err := net.Dial("tcp", h.address)
	require.NoError(h.w, err)
	defer conn.Close()
	go func() { _, _ = io.WriteString(conn, request) }()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(h.w, err)
	defer response.Body.Close()
	return response.StatusCode
}

func signature(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return fmt.Sprintf("X-Hub-Signature-256: sha256=%x", mac.Sum(nil))
}

func TestAWebhookStoresOnlyWhatIsSigned(t *testing.T) {
	w := lanetest.New(t)
	assert.Contains(t, w.Run("", "webhook", "--to", "dev", "--listen", "127.0.0.1:0").Stderr, "SIDEDOOR_WEBHOOK_SECRET is not set")

	h := startWebhook(w)
	for _, header := range []string{"X-None: x", "Authorization: Bearer wrong", "Authorization: Basic " + secret, signature("wrong", "no"), signature(secret, "other"), "X-Hub-Signature-256: sha256="} {
		assert.Equal(t, 401, h.post("no", header), header)
	}
	const head = "POST / HTTP/1.1\r\nHost: x\r\n" + bearer + "\r\n"
	assert.Equal(t, 405, h.raw("GET / HTTP/1.1\r\nHost: x\r\n\r\n"))
	assert.Equal(t, 400, h.post("", bearer))
	assert.Equal(t, 413, h.raw(head+"Content-Length: 26214401\r\n\r\n"))
	assert.Equal(t, 413, h.raw(head+"Transfer-Encoding: chunked\r\n\r\n1900001\r\n"+strings.Repeat("x", 0x1900001)+"\r\n0\r\n\r\n"))
	assert.Equal(t, 408, h.raw(head+"Content-Length: 10\r\n\r\nslow"))
	assert.Empty(t, w.Text(w.Inbox("dev")))

	assert.Equal(t, 200, h.post("by token", bearer))
	assert.Equal(t, 200, h.post("by signature", signature(secret, "by signature")))
	assert.Equal(t, []string{"by token", "by signature"}, w.Read("dev", "--peek"))
	assert.Equal(t, 2, strings.Count(w.Text(w.Inbox("dev")), `"from_lane":"webhook"`))

	require.NoError(t, h.Process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, h.Wait())
	assert.NotContains(t, h.Output.String(), secret)
}

func TestARepeatedDeliveryIsStoredOnce(t *testing.T) {
	w := lanetest.New(t)
	require.NoError(t, os.WriteFile(w.Inbox("dev"), nil, 0o600))
	full := startWebhook(w.Limited("-f 0"))
	for range 2 {
		assert.Equal(t, 500, full.post("once", bearer, "X-GitHub-Delivery: d1"))
	}

	for range 2 { // and after a restart
		h := startWebhook(w)
		var posting sync.WaitGroup
		for range 8 {
			posting.Go(func() { assert.Equal(t, 200, h.post("once", bearer, "X-GitHub-Delivery: d1")) })
		}
		posting.Wait()
		assert.Equal(t, 200, h.post("once", bearer, "Idempotency-Key: d2"))
		h.Kill()
	}
	assert.Equal(t, []string{"once", "once"}, w.Read("dev"))
}

// bodies returns the paths of lane dev's body files.
func (h webhook) bodies() []string {
	paths, _ := filepath.Glob(h.w.Inbox("dev") + ".dev.sidedoor-body-*")
	return paths
}

func TestEverySignedRequestOfABurstIsStoredBesideSlowStrangers(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	for range 64 {
		conn, err := net.Dial("tcp", h.address)
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: x\r\n"+signature("wrong", "")+"\r\nContent-Length: 5000000\r\n\r\n"+strings.Repeat("x", 70_000))
		require.NoError(t, err)
	}
	texts, _ := lanetest.Numbered("event", 400, 1)
	var posting sync.WaitGroup
	for _, text := range texts {
		posting.Go(func() { assert.Equal(t, 200, h.post(text, signature(secret, text), "X-GitHub-Delivery: "+text)) })
	}
	posting.Wait()
	assert.ElementsMatch(t, texts, w.Read("dev"))
	h.Kill()
	assert.Empty(t, h.bodies(), "strangers leave nothing behind")
}

func TestWhatHasArrivedIsStoredThroughAStop(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	lock := flock.New(w.Inbox("dev")) // so that each append takes a second
	require.NoError(t, lock.Lock())
	defer lock.Close()
	texts, _ := lanetest.Numbered("event", 5, 1)
	for _, text := range texts {
		conn, err := net.Dial("tcp", h.address)
		require.NoError(t, err)
		_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: x\r\n%s\r\nIdempotency-Key: %s\r\nContent-Length: %d\r\n\r\n%[2]s", bearer, text, len(text))
		require.NoError(t, errors.Join(err, conn.Close()))
	}
	w.Until("the first is stored", func() bool { return w.Text(w.Inbox("dev")) != "" })
	require.NoError(t, h.Process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, h.Wait())
	assert.ElementsMatch(t, texts, w.Read("dev"))
}

func TestTheLargestBodyIsStored(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	body := strings.Repeat("0123456789", 25<<20/10)
	require.Equal(t, 200, h.post(body, signature(secret, body)))
	require.Len(t, h.bodies(), 1)
	assert.True(t, w.Text(h.bodies()[0]) == body)
}

func TestAnotherBodyUnderAUsedKeyIsRefused(t *testing.T) {
	w := lanetest.New(t)
	long := strings.Repeat("x", 9000)
	for range 2 { // and after a prune and a restart
		h := startWebhook(w)
		for key, start := range map[string]string{"Idempotency-Key: short": "", "Idempotency-Key: long": long, "X-GitHub-Delivery: d1": long} {
			for range 2 {
				assert.Equal(t, 200, h.post(start+"1", bearer, key), key)
				assert.Equal(t, 422, h.post(start+"2", bearer, key), key)
			}
		}
		assert.Equal(t, 422, h.post(long, bearer, "Idempotency-Key: short"))
		assert.Equal(t, 422, h.post("1", bearer, "Idempotency-Key: long"))
		for _, path := range h.bodies() {
			assert.Equal(t, long+"1", w.Text(path))
		}
		w.Read("dev")
		w.OK("prune")
		assert.Len(t, w.States("dev"), 3)
		h.Kill()
	}
}

func TestADeliveryWhoseMessageIsGoneIsStoredAgain(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	require.Equal(t, 200, h.post("first", bearer, "Idempotency-Key: k"))
	w.OK("forget", "dev", "--force")
	require.Equal(t, 200, h.post("second", bearer, "Idempotency-Key: k"))
	assert.Equal(t, []string{"second"}, w.Read("dev"))
}

func TestBodyFilesAreBoundedAndUnreadOnesStay(t *testing.T) {
	w := lanetest.New(t)
	long := strings.Repeat("x", 9000)
	h := startWebhook(w)
	var paths []string
	for range 3 {
		require.Equal(t, 200, h.post(long, bearer))
		paths = append(paths, missingFrom(paths, h.bodies())...)
	}
	h.Kill()
	for i, size := range []int64{500 << 20, 262 << 20, 262 << 20} { // which take no space
		require.NoError(t, os.Truncate(paths[i], size))
	}

	h = startWebhook(w)
	require.Equal(t, 507, h.post(long, bearer, "Idempotency-Key: k"))
	assert.Equal(t, 200, h.post("short", bearer))
	assert.Equal(t, 200, h.post(failedRun, bearer, "X-GitHub-Event: workflow_run"))
	assert.ElementsMatch(t, paths, h.bodies())
	assert.Equal(t, []string{"short", failedRunLine}, w.Read("dev")[3:])

	assert.Equal(t, 200, h.post(long, bearer, "Idempotency-Key: k"))
	assert.Len(t, missingFrom(paths, h.bodies()), 1)
	assert.NoFileExists(t, paths[0])
	assert.Subset(t, h.bodies(), paths[1:], "only the oldest had to go")
}

// missingFrom is for long lists, on which assert.Subset takes minutes.
func missingFrom(all, wanted []string) []string {
	all = slices.Sorted(slices.Values(all))
	return slices.DeleteFunc(slices.Clone(wanted), func(text string) bool {
		_, found := slices.BinarySearch(all, text)
		return found
	})
}

const (
	repository    = `{"action":"completed","repository":{"full_name":"acme/app","html_url":"https://example.com/app"},`
	failedRun     = repository + `"workflow_run":{"name":"CI\nnow","status":"completed","conclusion":"failure","head_branch":"main","html_url":"https://example.com/run"}}`
	failedRunLine = `acme/app: workflow "CI now": failure on main https://example.com/run`
)

func TestBodiesBecomeUsefulLinesAndOnlyFailuresWake(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	const wakes, fyi = "", "fyi"
	ending := func(conclusion string) (sent, want string) {
		return strings.Replace(failedRun, "failure", conclusion, 1), strings.Replace(failedRunLine, "failure", conclusion, 1)
	}
	check := func(event, kind, sent, want string) {
		require.Equal(t, 200, h.post(sent, signature(secret, sent), "X-GitHub-Event: "+event))
		got := lanetest.Lines[struct{ Content, Kind string }](t, w.OK("read", "--json", "--lane", "dev"))[0]
		text, path, hasFile := strings.Cut(got.Content, " (full body: ")
		assert.Equal(t, want, text)
		assert.Equal(t, kind, got.Kind, want)
		if strings.HasPrefix(sent, "payload=") {
			sent = failedRun
		}
		if assert.Equal(t, sent != want, hasFile, want) && hasFile {
			assert.Equal(t, sent, w.Text(strings.TrimSuffix(path, ")")))
		}
	}
	for conclusion, kind := range map[string]string{"failure": wakes, "timed_out": wakes, "startup_failure": wakes, "success": fyi, "cancelled": fyi, "skipped": fyi} {
		sent, want := ending(conclusion)
		check("workflow_run", kind, sent, want)
	}
	for _, c := range []struct{ event, kind, sent, want string }{
		{"workflow_run", wakes, "payload=" + url.QueryEscape(failedRun), failedRunLine},
		{"workflow_run", fyi, `{"action":"requested","workflow_run":{"name":"CI","status":"queued","conclusion":null,"html_url":"https://example.com/run"}}`,
			`workflow "CI": queued https://example.com/run`},
		{"workflow_job", wakes, repository + `"workflow_job":{"name":"test","conclusion":"failure","head_branch":null,"html_url":"https://example.com/job","steps":[{"name":"build","conclusion":"success"},{"name":"go test","conclusion":"failure"}]}}`,
			`acme/app: job "test": failure at step "go test" https://example.com/job`},
		{"check_run", fyi, repository + `"check_run":{"name":"lint","status":"queued","conclusion":null,"html_url":"https://example.com/check","check_suite":{"head_branch":"fix"}}}`,
			`acme/app: check "lint": queued on fix https://example.com/check`},
		{"check_run", fyi, `{"action":"rerequested","check_run":{"name":"lint","conclusion":"failure","html_url":"https://example.com/check"}}`,
			`check "lint": rerequested https://example.com/check`},
		{"check_suite", wakes, repository + `"check_suite":{"conclusion":"timed_out","head_branch":"main","head_sha":"abc","app":{"name":"Checker"}}}`,
			`acme/app: check suite "Checker": timed_out on main https://example.com/app/commit/abc/checks`},
		{"status", wakes, `{"context":"ci/other","state":"error","target_url":"https://example.com/build","branches":[{"name":"main"}]}`,
			`status "ci/other": error https://example.com/build`},
		{"deployment_status", wakes, `{"action":"created","deployment_status":{"state":"failure","environment":"prod","target_url":"https://example.com/deploy"}}`,
			`deployment "prod": failure https://example.com/deploy`},
		{"ping", fyi, `{"zen":"hi","repository":{"full_name":"acme/app","html_url":"https://example.com/app"},"sender":{"login":"someone"}}`,
			`acme/app: ping by someone https://example.com/app`},
		{"issue_comment", fyi, `{"state":7,"action":"created","issue":{"title":"It\nhangs","html_url":"https://example.com/1"},"comment":{"html_url":"https://example.com/1#c"}}`,
			`issue_comment created "It hangs" https://example.com/1#c`},
		{"push", fyi, `{"ref":"refs/heads/main","compare":"https://example.com/a...b"}`, `push on refs/heads/main https://example.com/a...b`},
		{"push", wakes, "not JSON", "not JSON"},
		{"", wakes, `{"state":"success"}`, `{"state":"success"}`},
		{"", wakes, strings.Repeat("é", 200_000), "400000 bytes, beginning: " + strings.Repeat("é", 200)},
		{"", wakes, "\xff\xfe", "2 bytes that are not UTF-8 text"},
	} {
		check(c.event, c.kind, c.sent, c.want)
	}
}

func TestALaneOnAnotherMachineGetsNoPathThatItCannotOpen(t *testing.T) {
	w := lanetest.New(t)
	w.Write(w.Inbox("dev")+".dev.sidedoor-card", `{"remote":{}}`)
	h := startWebhook(w)
	long := strings.Repeat("x", 900_000)
	assert.Equal(t, 200, h.post(long, bearer))
	assert.Equal(t, 200, h.post(failedRun, bearer, "X-GitHub-Event: workflow_run"))
	assert.Equal(t, 413, h.post(long+long, bearer))
	assert.Equal(t, 415, h.post("\xff\xfe", bearer))
	assert.True(t, slices.Equal([]string{long, failedRunLine}, w.Read("dev", "--peek")))
	assert.Empty(t, h.bodies())
}
