//go:build unix

package blackbox

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

func TestAFollowedLogShowsEachChange(t *testing.T) {
	w := lanetest.New(t)
	w.OK("send", "--lane", "arch", "--ask", "dev", "wanted")
	log := w.Spawn(w.Command("log", "-f", "--oneline", "--grep", "wanted"))
	w.Says(&log.Output, "waiting  arch → dev")
	w.OK("send", "--lane", "arch", "dev", "other")
	w.Read("dev")
	w.Says(&log.Output, "read     arch → dev")
	w.OK("send", "--lane", "dev", "arch", "--answer", "the wanted answer")
	w.Says(&log.Output, "answered  arch → dev")
	w.Says(&log.Output, "the wanted answer")
	assert.Equal(t, 4, strings.Count(log.Output.String(), "\n"))
}

func TestAFollowedLogShowsEachLineOnceThoughInboxesAreSetAsideOrEmptied(t *testing.T) {
	w := lanetest.New(t)
	w.Append("dev", line("arch", "letter 0"))
	log := w.Spawn(w.Command("log", "-f", "--oneline"))
	w.Says(&log.Output, "letter 0")
	require.NoError(t, log.Process.Signal(syscall.SIGSTOP))
	w.Append("dev", line("arch", "letter 1"))
	w.Read("dev")
	w.OK("prune", "dev")
	w.Append("dev", line("arch", "letter 2"))
	require.NoError(t, log.Process.Signal(syscall.SIGCONT))
	w.Says(&log.Output, "letter 2")
	require.NoError(t, os.Truncate(w.Inbox("dev"), 0))
	w.Append("dev", line("arch", "letter 3"))
	w.Says(&log.Output, "letter 3")
	assert.Equal(t, []string{"letter 0", "letter 1", "letter 2", "letter 3"}, regexp.MustCompile(`letter \d`).FindAllString(log.Output.String(), -1))
}

func TestAFollowedLogGuessesNoStateOnceAnInboxHasGone(t *testing.T) {
	for name, c := range map[string]struct {
		then    [][]string
		changes []string
	}{
		"forgotten": {then: [][]string{{"forget", "dev", "--force"}}},
		"set aside": {[][]string{{"read", "--lane", "dev"}, {"send", "--lane", "dev", "arch", "--decline", "no"}, {"prune", "dev"}}, []string{"declined", "read"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := lanetest.New(t)
			w.OK("send", "--lane", "arch", "--ask", "dev", "job")
			w.OK("send", "--lane", "arch", "dev", "letter")
			log := w.Spawn(w.Command("log", "-f", "--oneline", "--to", "dev"))
			w.Says(&log.Output, "letter")
			require.NoError(t, log.Process.Signal(syscall.SIGSTOP))
			for _, args := range c.then {
				w.OK(args...)
			}
			w.OK("send", "--lane", "arch", "dev", "marker")
			require.NoError(t, log.Process.Signal(syscall.SIGCONT))
			w.Says(&log.Output, "marker")
			w.OK("send", "--lane", "arch", "dev", "end") // after a whole look at the new inbox
			w.Says(&log.Output, "end")
			var changes []string
			for _, match := range regexp.MustCompile(`(\w+) +arch → dev.*\(changed\)`).FindAllStringSubmatch(log.Output.String(), -1) {
				changes = append(changes, match[1])
			}
			assert.Equal(t, c.changes, changes)
		})
	}
}

func TestAScriptThatWaitsForAnAnswerIsNoTypo(t *testing.T) {
	w := lanetest.New(t)
	wait := w.Spawn(w.Command("send", "--lane", "ci", "test", "green?", "--wait", "5m"))
	w.Until("ci waits", func() bool { return strings.Contains(w.OK("lanes"), "\nci    shell") })
	w.Read("test")
	assert.NotContains(t, w.Run("", "send", "--lane", "test", "ci", "--fyi", "on it").Stderr, "warning")
	w.OK("send", "--lane", "test", "ci", "--answer", "yes")
	require.NoError(t, wait.Wait())
	assert.Equal(t, "offline", w.Status("ci").State)
}

func TestAnAskThatIsTooLargeToMoveStaysWithItsHolder(t *testing.T) {
	w := lanetest.New(t)
	w.Live("dev2")
	id := regexp.MustCompile(`id=(\w+)`).FindStringSubmatch(w.Run(strings.Repeat("x", 999_700), "send", "--lane", "arch", "--ask", "dev", "-").Stdout)[1]
	w.OK("send", "--lane", "dev", "arch", "--fyi", "--reply-to", id, strings.Repeat("y", 500))
	assert.Contains(t, w.Run("", "reassign", "--lane", "arch", id, "dev2").Stderr, "withdraw it, and ask anew")
	assert.Len(t, w.Debts(), 1)
	assert.Zero(t, w.Status("dev2").Unread)
}

func TestAnAskToThePersonIsOneAlert(t *testing.T) {
	w := lanetest.New(t)
	alerts := w.Spawn(w.Command("alerts", "-f"))
	w.OK("send", "--lane", "a", "--ask", "human", "a question")
	w.Says(&alerts.Output, "a waits for your answer")
	assert.Equal(t, 1, strings.Count(w.OK("alerts"), "\n"))
	w.OK("send", "--lane", "a", "human", "news")
	w.Says(&alerts.Output, "You have 2 unread")
	for _, asker := range []string{"b", "c"} { // all that b's ask brings comes before c's
		w.OK("send", "--lane", asker, "--ask", "human", "a question")
		w.Says(&alerts.Output, asker+" waits for your answer")
	}
	assert.Equal(t, 1, strings.Count(alerts.Output.String(), "You have"))
	w.OK("send", "--lane", "a", "human", "more news")
	w.Says(&alerts.Output, "You have 5 unread")
}

func TestAlertsSayWhatNeedsThePersonOnce(t *testing.T) {
	w := lanetest.New(t).With("LANE_STALL_AFTER=200ms", "LANE_LOOP_LIMIT=1")
	assert.Equal(t, lanetest.Result{Code: 3}, w.Run("", "alerts"))
	alerts := w.Spawn(w.Command("alerts", "-f", "--json"))
	a, b := w.Live("a"), w.Live("b")
	for range 3 {
		a.Send("b", "SECRET")
		b.Check(now)
		b.Send("a", "SECRET")
		a.Check(now)
	}
	w.Live("dev")
	ask(a, "human", "")
	w.OK("send", "--lane", "ci", "--ask", "dev,away", "SECRET")
	session{World: w, lane: "dev"}.hook("PermissionRequest", "")
	w.Says(&alerts.Output, "ci waits for away")
	w.OK("send", "--lane", "ci", "human", "SECRET")
	w.Says(&alerts.Output, "2 unread")

	type alert struct{ Lane, Cause string }
	standing := lanetest.Lines[alert](t, w.OK("alerts", "--json"))
	assert.Equal(t, []alert{{"a", "waiting"}, {"dev", "needs-you"}}, standing[:2])
	assert.ElementsMatch(t, []alert{{"a", "loop"}, {"human", "unread"}, {"away", "unread"}}, standing[2:])
	for _, once := range []string{`"loop"`, "ci waits for away", "dev needs you"} {
		assert.Equal(t, 1, strings.Count(alerts.Output.String(), once), once)
	}
	assert.NotContains(t, alerts.Output.String(), "SECRET")
}

func TestTheLanesTableFitsNarrowAndWideTerminals(t *testing.T) {
	w := lanetest.New(t)
	w.Live("front-end", "LANE_ALLOWED_SENDERS=architect,reviewer,human,ci")
	w.OK("run", "ci", "--", lanetest.True)
	w.OK("send", "--lane", "ci", "--ask", "front-end,human", strings.Repeat("a long line\n", 30))
	session{World: w, lane: "front-end"}.hook("PermissionRequest", "")
	narrow, wide := onTerminal(w, 50, "NO_COLOR=1", "lanes"), onTerminal(w, 160, "NO_COLOR=1", "lanes")
	assert.Regexp(t, `(?m)^front-end  live, needs-you \ds  1 +\ds\n  owes ci \ds\nhuman +shell`, narrow)
	assert.Regexp(t, `(?m)^ci +shell +0 +- +- +front-end, human +\*$`, wide)
	for row := range strings.Lines(narrow + onTerminal(w, 50, "NO_COLOR=1", "log", "--oneline")) {
		assert.LessOrEqual(t, uniseg.StringWidth(row), 50)
	}
	assert.Equal(t, 8, strings.Count(onTerminal(w, 160, "", "log"), "\n"))
	assert.Equal(t, 62, strings.Count(w.OK("log"), "\n"))
}

// fetch takes headers as names and values in turn.
func fetch(w lanetest.World, address, body string, headers ...string) (*http.Response, string) {
	w.Helper()
	request, err := http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""], address, strings.NewReader(body))
	require.NoError(w, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	return response, string(text)
}

func TestAFoldersBoardKeepsItsPortAndASecondTakesAnother(t *testing.T) {
	w := lanetest.New(t)
	var addresses []*url.URL
	for i := range 3 {
		board := w.Spawn(w.Command("board"))
		w.Says(&board.Output, "\n")
		address, err := url.Parse(strings.TrimSpace(board.Output.String()))
		require.NoError(t, err)
		if addresses = append(addresses, address); i == 0 {
			board.Kill()
		}
	}
	assert.Equal(t, addresses[0].Host, addresses[1].Host)
	assert.NotEqual(t, addresses[1].Host, addresses[2].Host)
	assert.NotEmpty(t, addresses[2].Port())
	assert.NotEqual(t, addresses[0].Path, addresses[1].Path, "the secret is new")
}

//nolint:bodyclose // fetch has closed each.
func TestOnlyTheBoardsOwnPageGetsIn(t *testing.T) {
	w := lanetest.New(t)
	assert.Contains(t, w.Run("", "board", "--listen", ":0").Stderr, "only on loopback")
	w.Live("dev", "LANE_ALLOWED_SENDERS=arch,human")
	w.Append("dev", line("stray", "SECRET")+`{"content":"x","id":"m","meta":{"from_lane":"arch"}}`+"\n")
	board := w.Spawn(w.Command("board"))
	w.Says(&board.Output, "\n")
	address := strings.TrimSpace(board.Output.String())
	root := address[:strings.LastIndex(address[:len(address)-1], "/")+1]

	for path, body := range map[string]string{"": "", "messages?n=9": "", "events": "", "send": `{"to":"dev","text":"forged"}`, "read": "[]", "withdraw": "{}", "reassign": "{}"} {
		for _, try := range [][]string{
			{root}, {root + "wrong/"}, {address, "Host", "example.com"}, {address, "Origin", "http://example.com"}, {address, "Origin", "null"},
		} {
			response, _ := fetch(w, try[0]+path, body, try[1:]...)
			assert.Equal(t, http.StatusForbidden, response.StatusCode, "%s %v", path, try)
		}
	}
	assert.NotContains(t, w.Text(w.Inbox("dev")), "forged")

	response, all := fetch(w, address+"messages?n=9", "")
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
	_, after, _ := strings.Cut(all, `"at":"`)
	at, _, _ := strings.Cut(after, `"`)
	_, one := fetch(w, address+"thread?at="+at, "")
	assert.Contains(t, one, "withheld")
	_, searched := fetch(w, address+"messages?n=9&q=SECRET", "")
	assert.NotContains(t, all+one+searched, "SECRET")
	assert.Contains(t, searched, `"messages":[]`)
	assert.Equal(t, 1, w.Status("dev").Unread, "looking marks nothing")
}
