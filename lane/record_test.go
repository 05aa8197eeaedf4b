//go:build unix

package lane_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/prune"
	"sidedoor/internal/traffic"
	"sidedoor/lane"
)

func TestRandomHistoriesOfListsGuestsAndPruning(t *testing.T) {
	t.Parallel()
	for seed := range runs(120, 10_000) {
		synctest.Test(t, func(t *testing.T) { playRecord(t, seed) })
	}
}

// A fact is all that the model knows of one message. It has no offsets or
// stretches: each message carries its own state.
type fact struct {
	from, text string
	rung       bool
	readAt     time.Time
	shown      bool // to the guest
	setAside   bool
	// held is the list that goes on holding for it while the lane has none.
	held allowlist.List
}

type ledger struct {
	*testing.T
	rand  *rand.Rand
	dir   string
	steps []string

	dev   *lane.Lane // a reader with no list of its own
	guest *mailbox.Guest
	host  *listener // nil while stopped
	list  allowlist.List
	facts []*fact
	bells []string
}

func playRecord(t *testing.T, seed int) {
	t.Helper()
	m := &ledger{T: t, rand: rand.New(rand.NewPCG(uint64(seed), 1)), dir: t.TempDir(), guest: &mailbox.Guest{}, steps: []string{fmt.Sprint("seed ", seed)}}
	m.dev = newLane(m.dir, "dev", "")
	steps := []struct {
		name string
		do   func()
	}{
		{"send", m.send}, {"send", m.send}, {"send", m.send}, {"read", m.read}, {"read", m.read}, {"cancel", m.cancel}, {"guest", m.visit},
		{"restart", m.restart}, {"restart", m.restart}, {"stop", m.stop}, {"prune", m.prune},
	}
	for range 24 {
		step := steps[m.rand.IntN(len(steps))]
		m.steps = append(m.steps, step.name)
		step.do()
		m.check()
	}
}

func (m *ledger) admits(f *fact) bool {
	return !f.setAside && m.list.Admits(f.from) && f.held.Admits(f.from)
}

func (m *ledger) unread() []*fact {
	return slices.DeleteFunc(slices.Clone(m.facts), func(f *fact) bool { return !f.readAt.IsZero() || !m.admits(f) })
}

func texts(facts []*fact) (all []string) {
	for _, f := range facts {
		all = append(all, f.text)
	}
	return all
}

func (m *ledger) newFact() *fact {
	f := &fact{from: []string{"a", "b", "c"}[m.rand.IntN(3)]}
	f.text = fmt.Sprint(f.from, len(m.facts), strings.Repeat(".", []int{0, 0, 2000}[m.rand.IntN(3)]))
	m.facts = append(m.facts, f)
	return f
}

func (m *ledger) send() {
	for range 1 + m.rand.IntN(3) {
		f := m.newFact()
		send(m.T, newLane(m.dir, inbox.Name(f.from), ""), f.text)
	}
}

// take reads some of the unread mail.
func (m *ledger) take() ([]*fact, lane.Taken) {
	want, limit := m.unread(), m.rand.IntN(4)
	if limit > 0 {
		want = want[:min(limit, len(want))]
	}
	var got []string
	taken, err := m.dev.Read(m.Context(), lane.ReadOptions{Limit: limit}, func(page lane.Page) error {
		for _, message := range page.Messages {
			got = append(got, message.Content.String())
		}
		require.NotContains(m, page.Notes, mailbox.ErrLoss.Error(), m.steps)
		return nil
	})
	require.NoError(m, err)
	require.Equal(m, texts(want), got, m.steps)
	for _, f := range want {
		f.readAt = time.Now()
	}
	return want, taken
}

func (m *ledger) read() { m.take() }

// cancel puts a read back, perhaps after another.
func (m *ledger) cancel() {
	facts, taken := m.take()
	if m.rand.IntN(2) == 0 {
		m.take()
	}
	require.NoError(m, taken.PutBack())
	for _, f := range facts {
		f.readAt = time.Time{}
	}
}

// visit lets a guest look. It gets each message at most once, and all that is new to it.
func (m *ledger) visit() {
	got, _ := read(m.T, m.dev, lane.ReadOptions{Guest: m.guest})
	var want []string
	for _, f := range m.unread() {
		if !f.shown {
			want, f.shown = append(want, f.text), true
		}
	}
	require.Equal(m, want, got, m.steps)
}

func (m *ledger) stop() {
	if m.host != nil {
		m.host.stop()
		m.host = nil
	}
}

func (m *ledger) restart() {
	m.stop()
	allow := []string{"", "", "*", "a", "b", "a,b", "b,c"}[m.rand.IntN(7)]
	m.steps = append(m.steps, "["+allow+"]")
	for _, f := range m.facts {
		if allow != "" {
			f.held = nil
		} else if !m.list.Open() {
			f.held = m.list
		}
	}
	m.list, m.bells = allowlist.Parse(allow), nil
	m.host = listen(m.T, newLane(m.dir, "dev", allow))
}

// prune runs beside a script that has the inbox open, and may write to it afterwards.
func (m *ledger) prune() {
	script, err := os.OpenFile(m.dev.Box().Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(m, err)
	defer script.Close()
	results, err := prune.Lanes(m.Context(), m.dev.Folder, []inbox.Name{m.dev.Name}, 1000*time.Hour)
	require.NoError(m, err)
	result := results[0]
	require.NoError(m, result.Err)
	inUse := slices.ContainsFunc(m.facts, func(f *fact) bool { return !f.setAside })
	require.Equal(m, inUse && len(m.unread()) == 0, result.SetAside > 0, "%v: %v", m.steps, result.Left)
	for _, f := range m.facts {
		f.setAside = f.setAside || result.SetAside > 0
	}
	if m.rand.IntN(2) == 0 {
		time.Sleep(2 * tick)
		f := m.newFact()
		_, err := fmt.Fprintf(script, `{"content":%q,"meta":{"from_lane":%q}}`+"\n", f.text, f.from)
		require.NoError(m, err)
	}
}

// check holds the doorbells, the count and the whole log against the model.
func (m *ledger) check() {
	time.Sleep(2*tick + tick/2)
	if m.host != nil {
		for _, f := range m.facts {
			if m.admits(f) && !f.rung {
				m.bells, f.rung = append(m.bells, f.text), true
			}
		}
		bells := slices.DeleteFunc(m.host.texts(), func(text string) bool { return strings.HasPrefix(text, "Sidedoor:") })
		require.Equal(m, strings.Join(m.bells, " "), strings.Join(bells, " "), m.steps)
	}
	unread, err := m.dev.Unread()
	require.NoError(m, err)
	require.Len(m, m.unread(), unread.Count, m.steps)

	var want, got []string
	for _, f := range m.facts {
		switch {
		case !f.readAt.IsZero():
			want = append(want, fmt.Sprint(f.from, " read ", f.readAt.UTC(), " ", f.text))
		case !m.admits(f):
			want = append(want, f.from+" blocked ")
		case f.rung:
			want = append(want, f.from+" rung "+f.text)
		default:
			want = append(want, f.from+" waiting "+f.text)
		}
	}
	require.NoError(m, traffic.Log(m.Context(), traffic.Query{
		Folder: m.dev.Folder, Last: 1000, Flush: func() error { return nil }, Failed: func(err error) { require.NoError(m, err) },
		Show: func(e traffic.Row) error {
			state := string(e.Delivery)
			if e.Delivery == mailbox.Read {
				state += " " + e.Since.String()
			}
			got = append(got, fmt.Sprint(e.From, " ", state, " ", e.Message.Content))
			return nil
		},
	}))
	require.Equal(m, want, got, m.steps)
}
