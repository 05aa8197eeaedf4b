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

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/internal/prune"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// From the first ask on, either someone owes an answer, or the first asker has been given an
// answer, a refusal or a withdrawal. Where no allowlist blocks, the model also knows each open ask.
func TestRandomTeamsNeverDropTheBaton(t *testing.T) {
	t.Parallel()
	for seed := range runs(80, 5000) {
		synctest.Test(t, func(t *testing.T) { playTeam(t, seed) })
	}
}

const boss inbox.Name = "boss"

var workers = []inbox.Name{"w1", "w2", "w3"}

// A job is an open ask in the model.
type job struct {
	id            string
	asker, holder inbox.Name
	parent        *job
}

type team struct {
	*testing.T
	rand   *rand.Rand
	dir    string
	steps  []string
	blocks bool

	open, all []*job
	ended     map[string]bool // the first asks of whose end boss knows
	closed    map[string]bool // as seen
	seen      []string
}

func playTeam(t *testing.T, seed int) {
	t.Helper()
	m := &team{T: t, rand: rand.New(rand.NewPCG(uint64(seed), 2)), dir: t.TempDir(), blocks: seed%2 == 1, ended: map[string]bool{}, closed: map[string]bool{}}
	m.steps = []string{fmt.Sprint("seed ", seed)}
	for _, name := range append(workers, boss) {
		m.restart(name, "")
	}
	steps := []func(){m.ask, m.handOn, m.handOn, m.answer, m.answer, m.slip, m.slip, m.cancel, m.reassign, m.upset, m.upset}
	for m.ask(); len(m.steps) < 30; m.check() {
		if len(m.open) == 0 {
			m.ask()
		}
		steps[m.rand.IntN(len(steps))]()
	}
}

func pick[T any](m *team, from []T) T { return from[m.rand.IntN(len(from))] }

func (m *team) lane(name inbox.Name) *lane.Lane { return newLane(m.dir, name, "") }

// send sends as a tool does or, half of the time, is killed as soon as its line is stored.
func (m *team) send(from, to inbox.Name, kind inbox.Kind, replyTo string) (id string) {
	m.steps = append(m.steps, fmt.Sprint(from, ">", to, " ", kind, " ", replyTo))
	time.Sleep(time.Second)
	if kind != inbox.Ask && kind != inbox.Plain && replyTo != "" && m.rand.IntN(2) == 0 {
		message := inbox.NewMessage(from, to, sanitize.NewText("x"), inbox.Meta{inbox.StringField(inbox.KeyReplyTo, replyTo)})
		message.Kind = kind
		line, err := message.Encode()
		require.NoError(m, err)
		require.NoError(m, m.lane(to).Box().Append(line))
		return message.ID
	}
	receipts, err := m.lane(from).Send(lane.Draft{To: []inbox.Name{to}, Text: sanitize.NewText("x"), Kind: kind, ReplyTo: replyTo, Explicit: true})
	if err != nil {
		require.Equal(m, inbox.Plain, kind, err)
		return ""
	}
	return receipts[0].ID
}

func (m *team) add(j *job) { m.open, m.all = append(m.open, j), append(m.all, j) }

func (m *team) ask() {
	to := pick(m, workers)
	m.add(&job{m.send(boss, to, inbox.Ask, ""), boss, to, nil})
}

func (m *team) handOn() {
	parent, to := pick(m, m.open), pick(m, workers)
	if to != parent.holder {
		m.add(&job{m.send(parent.holder, to, inbox.Ask, parent.id), parent.holder, to, parent})
	}
}

func (m *team) chain(j *job) (chain []*job) {
	for ; slices.Contains(m.open, j); j = j.parent {
		chain = append(chain, j)
	}
	return chain
}

func (m *team) close(j *job) { m.open = slices.DeleteFunc(m.open, func(o *job) bool { return o == j }) }

func (m *team) answer() {
	chain := m.chain(pick(m, m.open))
	to := pick(m, chain).asker
	m.send(chain[0].holder, to, pick(m, []inbox.Kind{inbox.Answer, inbox.Decline}), chain[0].id)
	for i, j := range chain {
		if i > 0 && slices.ContainsFunc(m.open, func(o *job) bool { return o.parent == j }) {
			return
		}
		if m.close(j); j.asker == to {
			return
		}
	}
}

func (m *team) slip() {
	j := pick(m, m.open)
	switch m.rand.IntN(6) {
	case 0:
		m.send(j.holder, j.asker, inbox.Plain, "")
	case 1:
		if !m.blocks { // where a holder has not seen the ask, this is a script's way to answer
			m.send(j.holder, j.asker, inbox.Plain, j.id)
		}
	case 2:
		m.send(j.holder, j.asker, inbox.FYI, j.id)
	case 3:
		m.send(j.holder, "typo", inbox.Answer, j.id)
	case 4:
		m.send(j.holder, j.asker, inbox.Answer, j.id[1:])
	case 5:
		m.send("stranger", pick(m, []inbox.Name{j.asker, j.holder}), pick(m, []inbox.Kind{inbox.Answer, inbox.Cancel}), j.id)
	}
}

// mover returns a lane that may take an ask from its holder.
func (m *team) mover(j *job) inbox.Name {
	return pick(m, append(m.chain(j), &job{asker: lane.Human})).asker
}

func (m *team) withdraw(j *job) {
	m.close(j)
	for _, child := range slices.Clone(m.open) {
		if child.parent == j {
			m.withdraw(child)
		}
	}
}

func (m *team) cancel() {
	j := pick(m, m.open)
	by := m.mover(j)
	m.send(by, j.holder, inbox.Cancel, j.id)
	m.ended[j.id] = m.ended[j.id] || by == boss
	m.withdraw(j)
}

func (m *team) reassign() {
	j, to := pick(m, m.open), pick(m, workers)
	by := m.mover(j)
	m.steps = append(m.steps, fmt.Sprint(by, " reassigns ", j.id, " to ", to))
	time.Sleep(time.Second)
	if _, err := m.lane(by).Reassign(j.id, to); err != nil {
		require.True(m, m.blocks || to == j.holder, err)
		return
	}
	m.withdraw(j)
	m.add(&job{j.id, j.asker, to, j.parent})
}

func (m *team) restart(name inbox.Name, allow string) {
	session, err := newLane(m.dir, name, allow).Join()
	require.NoError(m, err)
	session.Leave()
}

// upset does something that must close nothing, and open nothing.
func (m *team) upset() {
	name, what := pick(m, append(workers, boss)), pick(m, []string{"restart", "restart", "read", "prune", "lose the asks file"})
	m.steps = append(m.steps, fmt.Sprint(name, " ", what))
	switch l := m.lane(name); what {
	case "restart":
		allow := "*"
		if m.blocks && name != boss {
			allow = pick(m, []string{"*", "boss", "w1,w2", "boss,w2,w3"})
		}
		m.restart(name, allow)
	case "lose the asks file":
		_ = os.Remove(l.Box().Beside("asks"))
	case "read", "prune":
		if name != boss {
			read(m.T, l, lane.ReadOptions{Standing: true})
		}
		if what == "prune" {
			results, err := prune.Lanes(m.Context(), l.Folder, []inbox.Name{name}, 0)
			require.NoError(m, err)
			require.NoError(m, results[0].Err)
		}
	}
}

func (m *team) check() {
	var got, want, keys []string
	for _, d := range asks.Look(inbox.Folder(m.dir), 0).Debts {
		require.False(m, m.closed[string(d.Key)], "%s has opened again: %q", d.ID, m.steps)
		got, keys = append(got, fmt.Sprint(d.ID, " ", d.From, " ", d.Holder)), append(keys, string(d.Key))
	}
	for _, key := range m.seen {
		m.closed[key] = !slices.Contains(keys, key)
	}
	m.seen = keys
	for _, j := range m.open {
		want = append(want, fmt.Sprint(j.id, " ", j.asker, " ", j.holder))
	}
	if !m.blocks {
		require.ElementsMatch(m, want, got, "%q", m.steps)
	}

	_, err := m.lane(boss).Read(m.Context(), lane.ReadOptions{}, func(page lane.Page) error {
		for _, message := range page.Messages {
			m.hear(message)
		}
		return nil
	})
	require.NoError(m, err)
	m.open = slices.DeleteFunc(slices.Clone(m.all), func(j *job) bool {
		newer := slices.IndexFunc(m.all, func(o *job) bool { return o.id == j.id && o.holder == j.holder && o != j && slices.Contains(m.open, o) }) >= 0
		return newer || !slices.Contains(got, fmt.Sprint(j.id, " ", j.asker, " ", j.holder))
	})
	for _, j := range m.all {
		owed := slices.ContainsFunc(got, func(debt string) bool { return strings.HasPrefix(debt, j.id) })
		require.True(m, j.asker != boss || owed || m.ended[j.id], "%s was dropped: %q", j.id, m.steps)
	}
}

// hear takes mail to boss. It counts only if it comes from a lane that has held the work.
func (m *team) hear(message inbox.Message) {
	for _, j := range m.all {
		first := j
		for first.parent != nil {
			first = first.parent
		}
		answers := (message.Kind == inbox.Answer || message.Kind == inbox.Decline) && message.ReplyTo() == j.id && message.From() == string(j.holder)
		if answers || strings.Contains(message.Content.String(), "has withdrawn your ask "+first.id) {
			m.ended[first.id] = true
		}
	}
}
