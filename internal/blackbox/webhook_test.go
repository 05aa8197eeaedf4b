//go:build unix

package blackbox

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/lanetest"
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
	assert.Equal(t, 413, h.raw(head+"Content-Length: 6000000\r\n\r\n"))
	assert.Equal(t, 413, h.raw(head+"Transfer-Encoding: chunked\r\n\r\n500001\r\n"+strings.Repeat("x", 0x500001)+"\r\n0\r\n\r\n"))
	assert.Equal(t, 408, h.raw(head+"Content-Length: 10\r\n\r\nslow"))
	assert.Empty(t, w.Text(w.Inbox("dev")))

	assert.Equal(t, 200, h.post("by token", bearer))
	assert.Equal(t, 200, h.post("by signature", signature(secret, "by signature")))
	assert.Equal(t, []string{"by token", "by signature"}, w.Read("dev", "--peek"))
	assert.Equal(t, 2, strings.Count(w.Text(w.Inbox("dev")), `"from_lane":"webhook"`))

	stored := 2
	w.Until("the rate limit is met", func() bool {
		for range 50 {
			if status := h.post("flood", bearer); status != 200 {
				return assert.Equal(t, 429, status)
			}
			stored++
		}
		return false
	})
	assert.Len(t, w.Read("dev"), stored)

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

func TestBodiesBecomeUsefulLines(t *testing.T) {
	w := lanetest.New(t)
	h := startWebhook(w)
	const repository = `{"action":"completed","repository":{"full_name":"acme/app","html_url":"https://example.com/app"},`
	run := repository + `"workflow_run":{"name":"CI\nnow","status":"completed","conclusion":"failure","head_branch":"main","html_url":"https://example.com/run"}}`
	for _, c := range []struct{ event, sent, kept, want string }{
		{"workflow_run", run, run, `acme/app: workflow "CI now": failure on main https://example.com/run`},
		{"workflow_run", "payload=" + url.QueryEscape(run), run, `acme/app: workflow "CI now": failure on main https://example.com/run`},
		{"workflow_job", repository + `"workflow_job":{"name":"test","conclusion":"failure","head_branch":null,"html_url":"https://example.com/job","steps":[{"name":"build","conclusion":"success"},{"name":"go test","conclusion":"failure"}]}}`,
			"", `acme/app: job "test": failure at step "go test" https://example.com/job`},
		{"check_run", repository + `"check_run":{"name":"lint","status":"queued","conclusion":null,"html_url":"https://example.com/check","check_suite":{"head_branch":"fix"}}}`,
			"", `acme/app: check "lint": queued on fix https://example.com/check`},
		{"check_suite", repository + `"check_suite":{"conclusion":"timed_out","head_branch":"main","head_sha":"abc","app":{"name":"Checker"}}}`,
			"", `acme/app: check suite "Checker": timed_out on main https://example.com/app/commit/abc/checks`},
		{"", strings.Repeat("é", 2_000_000), "", "4000000 bytes, beginning: " + strings.Repeat("é", 200)},
		{"", "\xff\xfe", "", "2 bytes that are not UTF-8 text"},
	} {
		require.Equal(t, 200, h.post(c.sent, signature(secret, c.sent), "X-GitHub-Event: "+c.event))
		text, path, _ := strings.Cut(w.Read("dev")[0], " (full body: ")
		assert.Equal(t, c.want, text)
		if c.kept == "" {
			c.kept = c.sent
		}
		assert.Equal(t, c.kept, w.Text(strings.TrimSuffix(path, ")")))
	}
	require.Equal(t, 200, h.post(`{"zen":"hi"}`, bearer, "X-GitHub-Event: ping"))
	assert.Equal(t, []string{`{"zen":"hi"}`}, w.Read("dev"))
}
