//go:build e2e && linux

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
	"sidedoor/internal/testbed/mcpclient"
)

// sends has a lane's model send a message.
func (l *lab) sends(tab hostlab.Tab, message mcpclient.Send) {
	l.Helper()
	l.sent++
	input, err := json.Marshal(message)
	require.NoError(l, err)
	l.becomes(tab.Lane, "idle")
	l.model.Teach(fmt.Sprint("step", l.sent), hostlab.Ours+"send_to_lane", string(input))
	tab.Say(fmt.Sprint("DO step", l.sent))
}

func TestTheReadmesTeamOutlastsEachSlip(t *testing.T) {
	inLab(t, func(l *lab) {
		t.Setenv("LANE_STALL_AFTER", "0")
		tabs := l.readmesTeam()
		// pass returns the id of the ask that the target then owes, if it owes one.
		pass := func(from, to, kind, replyTo, text string) (id string) {
			text = fmt.Sprint(l.sent, "-", text)
			l.sends(tabs[from], mcpclient.Send{Target: to, Text: text, Kind: kind, ReplyTo: replyTo})
			request := l.reads(tabs[to], text)
			if owed := regexp.MustCompile(`You owe \w+ an answer: reply_to=(\w+)`).FindStringSubmatch(request.News()); owed != nil {
				id = owed[1]
			}
			return id
		}
		const stillOwes = "(kind answer or decline) to ASKER reply_to=ID"
		last := map[string]string{}
		for _, slip := range []struct{ to, kind, replyTo, told string }{
			{"ASKER", "", "", stillOwes},
			{"ASKER", "", "ID", "ID is an ask that you owe"},
			{"ASKERR", "answer", "ID", "You still owe it to ASKER: reply_to=ID"},
			{"human", "answer", "ID", "You still owe it to ASKER: reply_to=ID"},
			{"ASKER", "answer", "LAST", "closed already. You still owe an answer " + stillOwes},
		} {
			slips := func(holder, asker, id string) {
				fill, before := strings.NewReplacer("ASKER", asker, "ID", id, "LAST", last[holder]).Replace, l.Debts()
				l.sends(tabs[holder], mcpclient.Send{Target: fill(slip.to), Text: "on it", Kind: slip.kind, ReplyTo: fill(slip.replyTo)})
				tabs[holder].Sees(fill(slip.told))
				require.Equal(l, before, l.Debts(), slip)
				last[holder] = id
			}
			task := pass("arch", "dev", "ask", "", "build-it")
			slips("test", "dev", pass("dev", "test", "ask", task, "test-it"))
			require.Equal(l, task, pass("test", "dev", "answer", "", "2-tests-fail"), "dev is told what it still owes")
			pass("test", "dev", "answer", pass("dev", "test", "ask", task, "fixed"), "all-pass")
			slips("dev", "arch", task)
			pass("dev", "arch", "answer", task, "it-is-done")
			require.Empty(l, l.Debts())
		}
	})
}

func TestTheManualsWayToAppendTearsNoLine(t *testing.T) {
	w := lanetest.New(t)
	program(t, "jq")
	command := regexp.MustCompile(`(?m)^(jq .*>> )/tmp/chan-dev-in.jsonl$`).FindStringSubmatch(w.Text(filepath.Join(lanetest.Root(), "docs", "files.md")))
	require.NotNil(t, command)
	dir, text := t.TempDir(), strings.Repeat("word \"quoted\"\n", 15_000)
	w.Write(filepath.Join(dir, "result.txt"), text)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			script := exec.Command("sh", "-c", `for i in 1 2 3 4 5 6 7 8 9 10; do `+command[1]+`"$0"; done`, w.Inbox("dev"))
			script.Dir = dir
			assert.NoError(t, script.Run())
		})
	}
	writers.Wait()
	got := w.Read("dev")
	require.Len(t, got, 40)
	for _, each := range got {
		require.True(t, each == text, "a line is torn") //nolint:testifylint // The two would fill the screen.
	}
}
