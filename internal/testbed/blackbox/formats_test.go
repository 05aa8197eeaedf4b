//go:build unix

package blackbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/lanetest"
)

// A format numbers a way of storing mail. testdata/formats has the folders that each one wrote.
type format int

// A stored is one message of such a folder, as "sidedoor log" must show it.
type stored struct {
	Lane, From, Content, State string
	Open                       bool
}

// Whether a message is an ask that is still open.
const owed, free = true, false

// in returns the messages if the format is one of those named.
func (f format) in(formats []format, messages ...stored) []stored {
	if slices.Contains(formats, f) {
		return messages
	}
	return nil
}

// mail returns what a machine's folder holds. Blocked mail has no text.
func (f format) mail(machine string) []stored {
	if machine == "box" {
		return slices.Concat(
			f.in([]format{1, 2},
				stored{"arch", "test", "from the box, read", "forwarded", free},
				stored{"arch", "test", "from the box, not read", "forwarded", free}),
			f.in([]format{3},
				stored{"arch", "test", "from the box, read", "read", free},
				stored{"arch", "test", "from the box, not read", "waiting", free}),
			[]stored{
				{"test", "arch", "read on the box", "read", free},
				{"test", "arch", "not read on the box", "waiting", free},
			},
			f.in([]format{3}, stored{"test", "arch", "open on the box", "waiting", owed}),
		)
	}
	return slices.Concat(
		[]stored{
			{"dev", "arch", "read", "read", free},
			{"dev", "stray", "", "blocked", free},
			{"dev", "arch", "rung", "rung", free},
			{"dev", "stray", "", "blocked", free},
			{"dev", "arch", "waiting", "waiting", free},

			{"script", "arch", "read by a script", "read", free},
			{"script", "cron", "read, with no id", "read", free},
			{"script", "arch", "not read by a script", "waiting", free},
			{"script", "(no name)", "not JSON", "waiting", free},

			{"arch", "test", "from the box, read", "read", free},
			{"arch", "test", "from the box, not read", "waiting", free},
		},
		f.in([]format{2, 3},
			stored{"docs", "arch", "before the first prune", "read", free},
			stored{"docs", "stray", "", "blocked", free},
			stored{"docs", "arch", "before the second prune", "read", free},

			stored{"build", "plan", "answered", "answered", free},
			stored{"build", "plan", "handed on", "answered", free},
			stored{"build", "plan", "withdrawn", "withdrawn", free},
			stored{"build", "plan", "never mind", "read", free},
			stored{"build", "plan", "open, read", "read", owed},
			stored{"build", "gone", "answered, and the answer deleted", "answered", free},
			stored{"build", "plan", "open, not read", "waiting", owed},
			stored{"plan", "build", "the answer", "read", free},
			stored{"plan", "build", "half done", "waiting", free},
			stored{"plan", "build", "a question back", "waiting", owed},
			stored{"check", "build", "taken over", "read", owed},

			stored{"review", "lead", "answered before a prune", "answered", free},
			stored{"review", "lead", "open after a prune", "waiting", owed},
			stored{"lead", "review", "the pruned answer", "read", free},
			stored{"strict", "check", "", "blocked", free}),
		// Format 2 closed an ask even if nobody could see its answer.
		f.in([]format{2}, stored{"check", "strict", "answered, but not heard", "answered", free}),
		f.in([]format{3}, stored{"check", "strict", "answered, but not heard", "read", owed}),
		f.in([]format{1, 2},
			stored{"test", "arch", "read on the box", "forwarded", free},
			stored{"test", "arch", "not read on the box", "forwarded", free}),
		f.in([]format{3},
			stored{"test", "arch", "read on the box", "read", free},
			stored{"test", "arch", "not read on the box", "waiting", free},
			stored{"test", "arch", "open on the box", "waiting", owed},
			stored{"test", "arch", "left in NATS", "forwarded", free}),
		[]stored{
			{"test", "arch", "never left", "waiting", free},
			{"docs", "arch", "read after the prunes", "read", free},
			{"docs", "arch", "not read after the prunes", "waiting", free},
		},
	)
}

// farLane is the lane of each folder that lives on the other machine.
var farLane = map[string]string{"laptop": "test", "box": "arch"}

// folder returns the world with a fresh copy of a machine's folder.
func (f format) folder(w lanetest.World, machine string) lanetest.World {
	w = w.In(w.TempDir())
	require.NoError(w, os.CopyFS(w.Dir, os.DirFS(filepath.Join(lanetest.Root(), "testdata", "formats", fmt.Sprint(f), machine))))
	return w
}

func (m stored) unread() bool { return m.State == "waiting" || m.State == "rung" }

func byLane(mail []stored) map[string][]stored {
	lanes := map[string][]stored{}
	for _, m := range mail {
		lanes[m.Lane] = append(lanes[m.Lane], m)
	}
	return lanes
}

func textsOf(mail []stored, keep func(stored) bool) (texts []string) {
	for _, m := range mail {
		if keep(m) {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

func wholeLog(w lanetest.World) string { return w.OK("log", "--json", "-n", "1000") }

func loggedMail(w lanetest.World) map[string][]stored {
	return byLane(lanetest.Lines[stored](w.T, wholeLog(w)))
}

// A storedDebt is an open ask, known by its text since ids change when the folders are made again.
type storedDebt struct{ Holder, From, Content string }

func debtsAmong(mail []stored) (debts []storedDebt) {
	for _, m := range mail {
		if m.Open {
			debts = append(debts, storedDebt{m.Lane, m.From, m.Content})
		}
	}
	return debts
}

func listedDebts(w lanetest.World) (debts []storedDebt) {
	listed, texts := w.Debts(), map[string]string{}
	for _, m := range lanetest.Lines[struct{ ID, Content string }](w.T, wholeLog(w)) {
		texts[m.ID] = m.Content
	}
	for _, debt := range listed {
		debts = append(debts, storedDebt{debt.Holder, debt.From, texts[debt.ID]})
	}
	return debts
}

func eachFormat(t *testing.T, test func(lanetest.World, format)) {
	t.Parallel()
	for _, f := range []format{1, 2, 3} {
		t.Run(fmt.Sprint("format ", f), func(t *testing.T) { test(lanetest.New(t), f) })
	}
}

// eachFolder gives each test its own copy, so that any command can be the first to open one.
func eachFolder(t *testing.T, test func(w lanetest.World, mail []stored, far string)) {
	eachFormat(t, func(w lanetest.World, f format) {
		for machine, far := range farLane {
			w.T.Run(machine, func(t *testing.T) { test(f.folder(lanetest.New(t), machine), f.mail(machine), far) })
		}
	})
}

func TestEarlierFormatsKeepEachState(t *testing.T) {
	eachFolder(t, func(w lanetest.World, mail []stored, _ string) {
		assert.Equal(w, byLane(mail), loggedMail(w))
		assert.NotContains(w, wholeLog(w), "SECRET")
	})
}

func TestEarlierFormatsKeepEachDebt(t *testing.T) {
	eachFolder(t, func(w lanetest.World, mail []stored, _ string) {
		assert.ElementsMatch(w, debtsAmong(mail), listedDebts(w))
	})
}

func TestEarlierFormatsKeepEachLane(t *testing.T) {
	type row struct {
		Lane, Host, Error string
		Allow             []string
		Unread            int
	}
	lists := map[string]string{"dev": "arch", "docs": "arch", "strict": "human"}
	hosts := map[string]string{"arch": "laptop", "test": "box"}
	eachFolder(t, func(w lanetest.World, mail []stored, far string) {
		rows := map[string]row{}
		for _, r := range lanetest.Lines[row](w.T, w.OK("lanes", "--json")) {
			rows[r.Lane] = r
		}
		for lane, held := range byLane(mail) {
			require.Contains(w, rows, lane)
			assert.Empty(w, rows[lane].Error, lane)
			assert.Equal(w, lists[lane], strings.Join(rows[lane].Allow, ","), lane)
			if lane == far {
				assert.Equal(w, hosts[lane], rows[lane].Host)
			} else {
				assert.Equal(w, len(textsOf(held, stored.unread)), rows[lane].Unread, lane)
			}
		}
	})
}

func TestEarlierFormatsGiveUnreadMailOnce(t *testing.T) {
	eachFolder(t, func(w lanetest.World, mail []stored, far string) {
		after := byLane(mail)
		for lane, held := range after {
			if lane == far {
				assert.Equal(w, 1, w.Run("", "read", "--lane", lane).Code, "a lane on another machine is not read here")
				continue
			}
			assert.Equal(w, textsOf(held, stored.unread), w.Read(lane), lane)
			assert.Empty(w, w.Read(lane), lane)
			assert.Equal(w, textsOf(held, func(m stored) bool { return m.State != "blocked" }), w.Read(lane, "--last", "100"), lane)
			for i, m := range held {
				if m.unread() {
					held[i].State = "read"
				}
			}
		}
		assert.Equal(w, after, loggedMail(w))
		assert.ElementsMatch(w, debtsAmong(mail), listedDebts(w))
	})
}

func TestEarlierFormatsRingOnlyWhatWasNotRung(t *testing.T) {
	eachFormat(t, func(w lanetest.World, f format) {
		f.folder(w, "laptop").Live("dev", "LANE_ALLOWED_SENDERS=arch").Hears("waiting")
	})
}

func TestEarlierFormatsGiveBlockedMailToAWiderList(t *testing.T) {
	eachFormat(t, func(w lanetest.World, f format) {
		w = f.folder(w, "laptop")
		w.Live("dev", "LANE_ALLOWED_SENDERS=arch,stray").Kill()
		want := []string{"SECRET, read past", "rung", "SECRET, not reached", "waiting"}
		if f == 1 {
			want = want[1:] // it kept one cursor, and all before that is done with
		}
		assert.Equal(w, want, w.Read("dev"))
	})
}

func TestAsksOfEarlierFormatsCanBeAnswered(t *testing.T) {
	eachFormat(t, func(w lanetest.World, f format) {
		w = f.folder(w, "laptop")
		answerable := func(holder, from string) bool { return holder != "test" && from != "strict" }
		for _, debt := range w.Debts() {
			if answerable(debt.Holder, debt.From) {
				w.OK("send", "--lane", debt.Holder, debt.From, "done", "--reply-to", debt.ID)
			}
		}
		left := slices.DeleteFunc(debtsAmong(f.mail("laptop")), func(d storedDebt) bool { return answerable(d.Holder, d.From) })
		assert.ElementsMatch(w, left, listedDebts(w))
	})
}

func TestBridgesGoOnFromEarlierFormats(t *testing.T) {
	eachFormat(t, func(w lanetest.World, f format) {
		laptop, box := f.folder(w, "laptop"), f.folder(w, "box")
		nats, url := newNATS(w, "")
		nats.start().await()
		newBridge(laptop, url, "arch", "test").start().await()
		newBridge(box, url, "test", "arch").start().await()
		// Order is kept, so whatever comes twice comes before these.
		laptop.OK("send", "--lane", "arch", "test", "the end")
		box.OK("send", "--lane", "test", "arch", "the end")
		w.Until("both have arrived", func() bool {
			return slices.Contains(box.Read("test", "--peek"), "the end") && slices.Contains(laptop.Read("arch", "--peek"), "the end")
		})

		want := []string{"not read on the box", "never left", "the end"}
		if f == 3 {
			want = slices.Insert(want, 1, "open on the box", "left in NATS")
		}
		assert.Equal(w, want, box.Read("test"))
		assert.Equal(w, []string{"from the box, not read", "the end"}, laptop.Read("arch"))
		assert.ElementsMatch(w, debtsAmong(f.mail("box")), listedDebts(box))
	})
}
