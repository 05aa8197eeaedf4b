package doctor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/problem"
	"sidedoor/internal/store"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// newCheckup returns one of lane dev, in the folder that commands use when they name none.
func newCheckup(t *testing.T) (*checkup, store.Box) {
	box := store.BoxOf(inbox.Folder(t.TempDir()), "dev")
	t.Setenv(lane.EnvDir, string(box.Folder))
	require.NoError(t, box.Create())
	return &checkup{box: box}, box
}

// assertFix expects one finding with some words in its fix, or none if there are no words.
func assertFix(t *testing.T, c *checkup, words string) {
	t.Helper()
	if words == "" {
		assert.Empty(t, c.findings)
	} else if assert.Len(t, c.findings, 1) {
		assert.Contains(t, c.findings[0].Fix, words)
	}
}

func someUnread() (fresh, stale, quiet mailbox.Unread) {
	long := time.Now().Add(-2 * mailbox.LongUnread)
	return mailbox.Unread{Count: 1, Oldest: time.Now()}, mailbox.Unread{Count: 1, Oldest: long}, mailbox.Unread{Count: 1, Quiet: 1, Oldest: long}
}

func TestAFindingHasItsFixApartAndComesOnce(t *testing.T) {
	wrapped := fmt.Errorf("line 3: %w", problem.New("mend it", "it is torn"))
	c := &checkup{}
	c.add(nil, wrapped, errors.New("no such device"), wrapped)
	assert.Equal(t, []Finding{
		{"", "line 3: it is torn", "mend it"},
		{"", "no such device", "check that path and the disk that it is on"},
	}, c.findings)
}

func TestWhyALiveLaneHasUnreadMail(t *testing.T) {
	fresh, stale, quiet := someUnread()
	deaf := func(remedy store.Remedy) store.Presence {
		return store.Presence{Host: "codex", Deaf: "it is not wired", Remedy: remedy}
	}
	for name, row := range map[string]struct {
		presence store.Presence
		unread   mailbox.Unread
		fix      string
	}{
		"it has only just come":          {unread: fresh},
		"it wakes nobody":                {unread: quiet},
		"the agent does not look":        {unread: stale, fix: "call check_inbox"},
		"the agent needs a person":       {store.Presence{Activity: store.NeedsYou}, stale, "answer or retry in its tab"},
		"the agent has failed":           {store.Presence{Activity: store.Failed}, stale, "answer or retry in its tab"},
		"only prompts wake it":           {deaf(store.Prompt), fresh, "give it a prompt"},
		"only prompts, and quiet mail":   {deaf(store.Prompt), quiet, ""},
		"a setting, even with no mail":   {deaf(store.Setting), mailbox.Unread{}, "ask your administrator"},
		"a dialog":                       {deaf(store.Dialog), fresh, "answer the dialog"},
		"only run can wire it":           {deaf(store.Relaunch), fresh, "end it, and start it with `sidedoor run dev --host codex`"},
		"new wiring keeps its allowlist": {deaf(""), fresh, "`sidedoor config codex --lane dev --allow arch`"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := newCheckup(t)
			card := &store.Card{Allow: allowlist.Parse("arch")}
			c.add(c.examine(mailbox.Status{Lane: c.box.Lane, State: mailbox.Live, Card: card, Presence: row.presence, Unread: row.unread}))
			assertFix(t, c, row.fix)
		})
	}
}

func TestWhyALaneWithNoSessionHasUnreadMail(t *testing.T) {
	_, stale, _ := someUnread()
	for name, fix := range map[inbox.Name]string{
		"script":        "start whatever reads it",
		lane.Human:      "read it with `sidedoor read --lane human`",
		mailbox.Webhook: "`sidedoor forget webhook --force`",
	} {
		t.Run(string(name), func(t *testing.T) {
			c, _ := newCheckup(t)
			c.add(c.whyUnread(mailbox.Status{Lane: name, State: mailbox.Offline, Unread: stale}))
			assertFix(t, c, fix)
		})
	}
}

func TestWhyALaneOnAnotherMachineHasUnreadMail(t *testing.T) {
	fresh, stale, quiet := someUnread()
	trouble := store.Remote{Trouble: "NATS is down", Fix: "start NATS"}
	for name, row := range map[string]struct {
		noBridge, shell bool
		remote          store.Remote
		status          mailbox.Status
		fix             string
	}{
		"no bridge, and no mail":     {noBridge: true},
		"no bridge":                  {noBridge: true, status: mailbox.Status{Unread: fresh}, fix: "start `sidedoor bridge`"},
		"an ended bridge's trouble":  {noBridge: true, remote: trouble},
		"a running bridge's trouble": {remote: trouble, fix: "start NATS"},
		"offline":                    {status: mailbox.Status{State: mailbox.Offline, Unread: fresh}, fix: "check that NATS is up"},
		"a shell, which reads later": {shell: true, status: mailbox.Status{State: mailbox.Offline, Unread: fresh}},
		"live, with new mail":        {status: mailbox.Status{State: mailbox.Live, Unread: fresh}},
		"live, with quiet mail":      {status: mailbox.Status{State: mailbox.Live, Unread: quiet}},
		"live, with old mail":        {status: mailbox.Status{State: mailbox.Live, Unread: stale}, fix: "`sidedoor doctor` there"},
		"deaf":                       {status: mailbox.Status{State: mailbox.Live, Presence: store.Presence{Deaf: "yes"}}, fix: "`sidedoor doctor` there"},
	} {
		t.Run(name, func(t *testing.T) {
			c, box := newCheckup(t)
			if !row.noBridge {
				claim, err := box.Claim()
				require.NoError(t, err)
				defer claim.Release()
			}
			row.status.Card = &store.Card{Shell: row.shell, Remote: &row.remote}
			require.NoError(t, box.SaveCard(*row.status.Card))
			c.examineRemote(row.status)
			assertFix(t, c, row.fix)
		})
	}
}

func TestABridgesTroubleIsForgottenOnceItIsNoLongerRenewed(t *testing.T) {
	for age, fix := range map[time.Duration]string{0: "the bridge goes on by itself", time.Hour: ""} {
		c, box := newCheckup(t)
		require.NoError(t, store.Arrivals[store.Intake](box).Save(store.Intake{Trouble: "the disk is full", At: time.Now().Add(-age)}))
		c.add(c.whyNoneArrives())
		assertFix(t, c, fix)
	}
}

func TestACommandNamesAnotherFolderBeforeItsText(t *testing.T) {
	c, _ := newCheckup(t)
	assert.Equal(t, "`sidedoor cancel -- -id`", c.command("cancel", "--", "-id"))
	c.box.Folder = "my lanes"
	assert.Equal(t, "`sidedoor cancel --dir "+sanitize.ShellWord("my lanes")+" -- -id`", c.command("cancel", "--", "-id"))
}

// diagnose returns the findings in a box's folder, with each lane's name.
func diagnose(box store.Box) (text string) {
	_, _, findings := Diagnose(lane.Settings{Folder: box.Folder, StallAfter: time.Minute})
	for _, f := range findings {
		text += fmt.Sprintf("%s: %s; %s\n", f.Lane, f.Problem, f.Fix)
	}
	return text
}

func TestWhatIsFoundInALanesMail(t *testing.T) {
	now := time.Now().UTC().Format(time.RFC3339)
	from := func(sender, more string) string {
		return fmt.Sprintf(`{"content":"SECRET","meta":{"from_lane":%q},"id":"1"%s}`+"\n", sender, more)
	}
	for name, row := range map[string]struct{ inbox, found string }{
		"new mail":         {from("arch", `,"ts":"`+now+`"`), ""},
		"old mail":         {from("arch", `,"ts":"2020-01-01T00:00:00Z"`), "1 unread, the oldest for"},
		"a stalled ask":    {from("arch", `,"ts":"2020-01-01T00:00:00Z","kind":"ask"`), "`sidedoor cancel --lane arch -- 1`"},
		"a braked loop":    {from("arch", `,"kind":"fyi","braked":"plain"`), "was braked"},
		"a blocked line":   {from("stray", ""), "blocked 1 line, from stray"},
		"a skipped line":   {"h\x00i\x00\n", "skipped"},
		"half a line":      {"half", "has no newline yet"},
		"JSON over lines":  {"{\n\"content\": 1\n}\n", "spread over several lines"},
		"no mail whatever": {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, box := newCheckup(t)
			require.NoError(t, box.SaveCard(store.Card{Allow: allowlist.Parse("arch")}))
			require.NoError(t, os.WriteFile(box.Path, []byte(row.inbox), 0o600))
			found := diagnose(box)
			assert.Equal(t, row.found == "", found == "", found)
			assert.Contains(t, found, row.found)
			assert.NotContains(t, found, "SECRET")
			assert.Equal(t, found == "", diagnose(box) == "", "a look marks nothing")
		})
	}
}

func TestABlockedLineIsFoundUntilItIsBothReadPastAndADayOld(t *testing.T) {
	for _, row := range []struct {
		age         time.Duration
		read, found bool
	}{{0, true, true}, {2 * forgetAfter, false, true}, {2 * forgetAfter, true, false}} {
		_, box := newCheckup(t)
		require.NoError(t, box.SaveCard(store.Card{Allow: allowlist.Parse("arch")}))
		sent := time.Now().Add(-row.age).UTC().Format(time.RFC3339)
		require.NoError(t, box.Append([]byte(`{"content":"x","meta":{"from_lane":"stray"},"ts":"`+sent+`"}`+"\n")))
		if row.read {
			reader, err := lane.New(lane.Settings{Name: box.Lane, Folder: box.Folder})
			require.NoError(t, err)
			_, err = reader.Read(t.Context(), lane.ReadOptions{}, func(lane.Page) error { return nil })
			require.NoError(t, err)
		}
		assert.Equal(t, row.found, diagnose(box) != "", "%+v", row)
	}
}

func TestEachMistypedLaneIsFoundWithTheOneThatWasMeant(t *testing.T) {
	_, box := newCheckup(t)
	require.NoError(t, box.SaveCard(store.Card{}))
	for _, typo := range []inbox.Name{"devv", "de"} {
		require.NoError(t, box.Of(typo).Append([]byte("words\n")))
	}
	assert.Equal(t, 2, strings.Count(diagnose(box), "if the sender meant dev,"))
}

func TestAStallsFixFitsItsCause(t *testing.T) {
	for cause, fix := range map[asks.Cause]string{
		asks.Offline: "start it again with `sidedoor run dev`, or give the ask to another lane with `sidedoor reassign --lane arch -- a1 LANE`",
		asks.Blocked: "restart it with arch in its allowlist",
		asks.Idle:    "look at its tab",
	} {
		c, _ := newCheckup(t)
		c.add(c.stalls([]asks.Debt{{From: "arch", ID: "a1", Holder: "dev", Stalled: cause}}))
		assertFix(t, c, fix)
	}
}
