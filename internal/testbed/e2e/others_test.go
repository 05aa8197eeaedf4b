//go:build e2e && linux

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
)

// An other is a host that a notice wakes, and how its user does things.
type other struct {
	name, newConversation string
	escapes               int
	shell                 string // its tool for commands
	dialog                string // what it shows before one
	subagent, task        string // its tool for a subagent, and that tool's input
	toPlan, inPlan        string // the key for plan mode, and what a request then holds
}

func TestPi(t *testing.T) {
	aDayOn(t, other{name: "pi", newConversation: "/new", escapes: 1, shell: "bash"})
}

func TestOpenCode1(t *testing.T) {
	aDayOn(t, other{"opencode", "/new", 2, "bash", "Permission required", "task", `"subagent_type":"general"`, "Tab", "Plan Mode - System"})
}

func TestOpenCode2(t *testing.T) {
	aDayOn(t, other{"opencode2", "/new", 2, "shell", "Permission required", "subagent", `"agent":"general"`, "BTab", "You are in Plan mode"})
}

func TestKilo(t *testing.T) {
	aDayOn(t, other{"kilo", "/new", 2, "bash", "Permission required", "task", `"subagent_type":"general"`, "Tab", "Native Plan Mode"})
}

func TestQwenCode(t *testing.T) {
	aDayOn(t, other{"qwen", "/clear", 1, "run_shell_command", "Allow execution", "agent", `"subagent_type":"general-purpose"`, "", "Plan mode is active"})
}

func TestCopilotCLI(t *testing.T) {
	aDayOn(t, other{"copilot", "/new", 2, "bash", "Do you want to", "task", `"name":"x","agent_type":"general-purpose"`, "BTab", "[[PLAN]] Sidedoor"})
}

func aDayOn(t *testing.T, host other) {
	inLab(t, func(l *lab) {
		l.post("test", "dev", "mail-before-the-start")
		d := day{l, host, l.launch("dev", "--", host.name)}
		assert.Regexp(t, `mine.*send_to_lane`, l.reads(d.tab, "mail-before-the-start").Body)
		for _, part := range []func(){d.draft, d.turn, d.escape, d.failure, d.longMessage, d.subagent, d.compaction, d.newConversation, d.plan} {
			l.becomes("dev", "idle")
			part()
		}
		assert.NotContains(t, fmt.Sprint(d.tab.Requests()), "half a draft")
		assert.Empty(t, l.Status("dev").Deaf)
	})
}

type day struct {
	*lab
	host other
	tab  hostlab.Tab
}

func (d day) do(name, tool, input string) {
	d.model.Teach(name, tool, input)
	d.tab.Say("DO " + name)
	d.tab.Sees("DO " + name)
}

func (d day) draft() {
	d.tab.Type("half a draft")
	d.wakes(d.tab, 2, "over a draft")
	assert.Zero(d, d.Status("dev").Unread, "it stays read")
	d.tab.Shows("half a draft")
	d.tab.Press("C-u")
}

func (d day) turn() {
	d.do("slow", d.host.shell, `{"command":"touch ran; until [ -e go ]; do sleep 0.1; done","description":"x"}`)
	if d.host.dialog != "" {
		d.becomes("dev", "needs-you")
		d.post("test", "dev", "mail-behind-a-dialog")
		d.tab.Rests()
		d.tab.Shows(d.host.dialog)
		assert.NoFileExists(d, filepath.Join(d.hosts.Project, "ran"))
		d.tab.Press("Enter")
	}
	d.becomes("dev", "busy")
	d.post("test", "dev", "mail-in-a-turn")
	before := d.tab.Rests()
	d.Write(filepath.Join(d.hosts.Project, "go"), "")
	d.reads(d.tab, "mail-in-a-turn")
	assert.Regexp(d, hostlab.Notice, d.tab.Requests()[before].News(), "in the very next request")
	assert.Equal(d, before+2, d.tab.Rests())
}

func (d day) escape() {
	d.do("think", hostlab.Think, "")
	d.becomes("dev", "busy")
	d.post("test", "dev", "mail-before-esc")
	for range d.host.escapes {
		time.Sleep(400 * time.Millisecond)
		d.tab.Press("Escape")
	}
	d.reads(d.tab, "mail-before-esc")
	d.tab.Press("C-u")
}

func (d day) failure() {
	d.tab.Say("FAIL 400")
	d.becomes("dev", "failed")
	d.tab.Rests()
	assert.Equal(d, "failed", d.Status("dev").Activity)
	d.wakes(d.tab, 2, "after an error")
}

// Hosts limit bytes and lines.
func (d day) longMessage() {
	var text strings.Builder
	for i := range 2400 {
		fmt.Fprintf(&text, "w%04dw\n", i)
	}
	for i := range 600 {
		fmt.Fprintf(&text, "w%04dw %s", 2400+i, strings.Repeat("é", 40))
	}
	before := len(d.tab.Requests())
	d.post("test", "dev", text.String()+" the-end-of-it")
	d.tab.Sees("the-end-of-it")
	words := 0
	for _, request := range d.tab.Requests()[before:] {
		words += len(regexp.MustCompile(`w\d{4}w`).FindAllString(request.News(), -1))
	}
	assert.InDelta(d, 3000, words, 2, "but for any that a cut falls in")
	d.Until("it is read", func() bool { return d.Status("dev").Unread == 0 })
}

func (d day) subagent() {
	if d.host.subagent != "" {
		aSubagentLeavesTheMail(d.lab, d.tab, d.host.subagent, d.host.task)
	}
}

func (d day) compaction() {
	if d.host.name != "opencode2" && d.host.name != "qwen" { // which take no summary from the mock
		compactsAndHasItsTask(d.lab, d.tab, "/compact")
	}
}

// The new one is told of the open ask, and is reminded of it.
func (d day) newConversation() {
	before := d.tab.Rests()
	id := d.OK("send", "--json", "--lane", "test", "--ask", "dev", "the-open-task")
	d.tab.Sees("you still owe an answer")
	require.Equal(d, before+3, d.tab.Rests())
	d.tab.Say(d.host.newConversation)
	d.Until("the new conversation has the task", func() bool {
		last := d.tab.Requests()[len(d.tab.Requests())-1]
		return strings.Contains(last.Body, "the-open-task") && !strings.Contains(last.Body, "mail-before-the-start")
	})
	d.tab.Rests()
	d.OK("send", "--lane", "test", "--cancel", "--reply-to", regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(id)[1], "dev", "never-mind")
	d.reads(d.tab, "never-mind")
	request := d.wakes(d.tab, 2, "in a new conversation")
	assert.NotContains(d, request.Body, "mail-before-the-start")
	assert.NotContains(d, request.News(), guestNote)
}

var planShown = regexp.MustCompile(`Plan +·|plan mode`)

// Plan mode is chosen in a conversation that has had no prompt.
func (d day) plan() {
	if d.host.inPlan == "" {
		return
	}
	d.tab.Say(d.host.newConversation)
	d.tab.Rests()
	d.tab.Rests()
	if d.host.toPlan == "" {
		d.tab.Say("/plan")
	} else {
		for try := 0; try < 6 && !planShown.MatchString(d.tab.Screen()); try++ {
			d.tab.Press(d.host.toPlan)
			time.Sleep(time.Second)
		}
	}
	d.tab.Type("half a draft")
	request := d.wakes(d.tab, 2, "while planning")
	assert.True(d, planShown.MatchString(d.tab.Screen()))
	assert.True(d, strings.Contains(request.Body, d.host.inPlan))
	d.tab.Shows("half a draft")
}
