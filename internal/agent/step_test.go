package agent

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
)

// A script runs Step as an Agent does, on a clock and an inbox of its own.
type script struct {
	State
	waiting Waiting
	now     time.Time
	route   Route
	after   time.Duration
	did     []string
}

var (
	silence = Trouble{Why: "no turn"}
	// The routes of a plugin, and of Claude Code's socket.
	plugin = Route{Patience: 10 * time.Second, Silence: silence}
	socket = Route{Patience: 2 * time.Second, Echoes: true, Carries: func(*Parcel) bool { return true }}
)

func (s *script) step(e Event) {
	var do Action
	s.State, do = Step(s.State, e, s.waiting, s.now)
	s.after = do.After
	for word, did := range map[string]bool{"brief": do.Brief, "redeliver": do.Redeliver, "spare": do.UseSpare, "accept": do.Accept != nil} {
		if did {
			s.did = append(s.did, word)
		}
	}
	if do.Accept != nil {
		s.waiting.Unread = mailbox.Unread{}
	}
	if do.Say == Nothing {
		return
	}
	words := Words{Text: [...]string{News: "notice", Debts: "debts", GoOn: "go-on"}[do.Say], Mark: "m4rk"}
	if do.Say == News && e.Route.Carries != nil {
		words.Text, words.Mail = "mail", &Parcel{}
	} else if do.Say == Debts && !s.waiting.Owes {
		words.Text = ""
	}
	s.did = append(s.did, strings.Fields(words.Text)...)
	s.State, _ = Step(s.State, Event{Kind: said, Route: e.Route, chance: e.Kind, words: words}, s.waiting, s.now)
}

// play does one word of a script. A conversation other than the person's follows an "@".
func (s *script) play(word string) {
	word, by, _ := strings.Cut(word, "@")
	events := map[string]Event{
		"wake": {Kind: CanWake, Route: s.route}, "join": {Kind: CanWake, Route: Route{Joins: true}}, "rewake": {Kind: CanWake, Route: Route{Spare: true}},
		"tell": {Kind: CanTell}, "tell+": {Kind: CanTell, Route: Route{Briefs: true}}, "stop": {Kind: CanGoOn}, "stop-again": {Kind: CanGoOn, Stopped: true},
		"busy": {Kind: Doing, Activity: store.Busy}, "idle": {Kind: Doing, Activity: store.Idle}, "esc": {Kind: Doing, Activity: store.Idle, Stopped: true},
		"dialog": {Kind: Doing, Activity: store.NeedsYou}, "failed": {Kind: Doing, Activity: store.Failed},
		"typed": {Kind: Prompted, Text: "hello"}, "echo": {Kind: Prompted, Text: Prefix + "m4rk"}, "ours": {Kind: Prompted, Text: Prefix},
		"open": {Kind: Opened}, "new": {Kind: Opened, Blank: true}, "compacted": {Kind: Compacted}, "remind": {Kind: reminded},
		"bash": {Kind: Calling, Tool: "bash"}, "check": {Kind: Calling, Tool: "claude_channel_check_inbox"},
	}
	switch pause, err := time.ParseDuration(word); {
	case err == nil:
		s.now = s.now.Add(pause)
	case word == "mail":
		s.waiting.Count++
		s.waiting.Newest.End = s.now.UnixNano() + int64(s.waiting.Count)
	case word == "read":
		s.waiting.Count--
	case word == "owes":
		s.waiting.Owes = true
	case word == "deaf?":
		s.did = append(s.did, fmt.Sprintf("%q", s.Deaf))
	case word == "is?":
		s.did = append(s.did, string(s.Activity))
	default:
		e := events[word]
		e.Conversation = by
		s.did = append(s.did, map[bool][]string{true: {"unknown " + word}}[e.Kind == ""]...)
		s.step(e)
	}
}

func newScript(route Route) *script {
	s := &script{SessionID: "one", Served: true, Heard: true, route: route, now: time.Unix(1e9, 0), waiting: Waiting{RetryAfter: 2 * time.Minute}}
	s.play("open@main")
	return s
}

func TestStep(t *testing.T) {
	// Each word is an event. What Step must do about it follows a "=".
	for name, c := range map[string]struct {
		route Route
		words string
	}{
		"mail is told of once":             {plugin, "wake mail wake=notice wake busy idle wake 1h wake"},
		"newer mail is told of":            {plugin, "mail wake=notice mail wake busy idle wake=notice"},
		"so is a page that is left":        {plugin, "mail mail wake=notice busy check read join tell idle wake=notice"},
		"a reminder tells again":           {plugin, "mail wake=notice busy idle remind wake=notice"},
		"a turn is left alone":             {plugin, "busy mail wake idle wake=notice"},
		"so is a dialog":                   {plugin, "dialog mail wake join busy join=notice"},
		"one notice waits in a turn":       {plugin, "busy mail join=notice mail join check join=notice"},
		"the host may have kept that":      {plugin, "busy mail join=notice esc wake 2s wake=notice"},
		"a hook's notice is not held back": {socket, "busy mail tell=notice tell esc wake=mail"},
		"an ignored notice is no loop":     {plugin, "mail wake=notice busy stop=notice stop-again is?=idle wake"},
		"a turn is kept going for a debt":  {socket, "owes busy stop=debts is?=busy"},
		"or a new one begins":              {plugin, "owes busy idle wake=debts busy esc wake"},

		"mail is read at its receipt":    {socket, "mail wake=mail busy typed tell echo=accept tell"},
		"a late receipt counts":          {socket, "mail wake=mail 2s wake=spare echo=accept wake"},
		"a hook wakes if posts are lost": {socket, `mail wake=mail rewake 2s wake=spare deaf?="" rewake=notice rewake 1m wake`},
		"if that is silent too, it shows": {socket, `mail wake=mail 2s wake=spare 5s wake=mail 2s wake=spare ` +
			`deaf?="neither_its_server_nor_its_hooks_can_begin_a_turn" rewake=notice deaf?=""`},
		"tries back off":     {socket, "mail wake=mail 2s wake=spare 4s wake 1s wake=mail 2s wake=spare 9s wake 1s wake=mail"},
		"a lost route shows": {plugin, `mail wake=notice 9s wake deaf?="" 1s wake deaf?="no_turn"`},
		"a typed prompt does not hide it": {plugin, `mail wake=notice 10s wake typed busy read idle deaf?="no_turn" ` +
			`5s mail wake=notice busy deaf?=""`},
		"a slow host is not deaf for long": {plugin, `mail wake=notice 10s wake ours deaf?=""`},
		"a clock that goes back":           {plugin, "mail wake=notice -1h wake 5s wake=notice"},

		"an error is tried again":         {plugin, "owes busy failed idle is?=failed 119s wake 1s wake=go-on wake busy failed 239s wake 1s wake=go-on"},
		"with unread mail too":            {plugin, "mail wake=notice busy failed wake 2m wake=notice"},
		"and for mail that began it":      {socket, "mail wake=mail busy echo=accept failed 2m wake=go-on"},
		"a notice with no turn is no try": {plugin, "owes busy failed mail wake=notice read 2m wake=go-on"},
		"but not with nothing to do":      {plugin, "busy failed 1h wake"},
		"work starts the pauses anew":     {plugin, "owes busy failed 2m wake=go-on busy bash failed 2m wake=go-on"},
		"the person has taken it over":    {plugin, "owes busy failed typed busy esc 1h wake"},
		"a subagent's error is its own":   {plugin, "owes busy@child failed@child is?=idle 1h wake"},

		"a new conversation is told":   {plugin, "mail wake=notice busy idle new@next=redeliver wake=notice"},
		"so is one that is compacted":  {socket, "busy mail tell=notice compacted@child compacted=redeliver tell=notice"},
		"instructions come once":       {socket, "ours tell+=brief tell+ compacted=redeliver tell+=brief new@next=redeliver tell+=brief"},
		"a typed prompt brings them":   {socket, "typed tell+"},
		"a subagent's dialog shows":    {plugin, "dialog@child is?=needs-you mail wake=notice"},
		"Esc ends subagents that hush": {plugin, "busy dialog@child esc is?=idle"},
		"a left turn holds no mail up": {plugin, "busy open@next mail wake=notice"},
	} {
		s := newScript(c.route)
		for i, word := range strings.Fields(c.words) {
			word, want, _ := strings.Cut(word, "=")
			s.did = nil
			s.play(word)
			if !assert.Equal(t, strings.ReplaceAll(want, "_", " "), strings.Join(s.did, ","), "%s: word %d, %s", name, i+1, word) {
				break
			}
		}
	}
}

func TestRetriesDoubleUpToAnHourForADay(t *testing.T) {
	s := newScript(plugin)
	var pauses []time.Duration
	for s.play("owes"); ; {
		for _, word := range []string{"busy", "failed", "wake"} {
			s.play(word)
		}
		if s.after == 0 {
			break
		}
		pauses = append(pauses, s.after)
		s.now = s.now.Add(s.after)
		s.play("wake")
	}
	const m = time.Minute
	assert.Equal(t, append([]time.Duration{2 * m, 4 * m, 8 * m, 16 * m, 32 * m}, slices.Repeat([]time.Duration{time.Hour}, 22)...), pauses)
	assert.Equal(t, slices.Repeat([]string{"go-on"}, len(pauses)), s.did)
}

// Whatever has happened, unread mail is told of once the host is idle and a reminder has come.
func TestNoHistoryLeavesALaneDeafInSilence(t *testing.T) {
	words := strings.Fields(`wake join rewake tell stop stop-again busy idle esc dialog failed typed echo ours open@main open@next new@last
		compacted remind bash check check@child busy@child dialog@child idle@child mail 1s 1m -1m owes`)
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newScript([]Route{plugin, socket}[seed%2])
		for range 30 {
			before, copied := s.State, fmt.Sprint(s.Working, s.Calls)
			s.play(words[random.IntN(len(words))])
			require.Equal(t, copied, fmt.Sprint(before.Working, before.Calls), "Step leaves the old state alone")
		}
		s.did = nil
		for word := range strings.FieldsSeq("mail esc remind 11m wake 11m wake") {
			s.play(word)
		}
		require.Regexp(t, "notice|mail", strings.Join(s.did, ","), "seed %d", seed)
	}
}
