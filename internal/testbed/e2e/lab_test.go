//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sidedoor/internal/testbed/hostlab"
	"sidedoor/internal/testbed/lanetest"
)

const askFirst = hostlab.AskFirst

// A lab has real hosts, and the binary on their folder.
type lab struct {
	lanetest.World
	hosts *hostlab.Lab
	model *hostlab.Model
	sent  int
}

// inLab runs a test in namespaces of its own.
func inLab(t *testing.T, test func(*lab)) {
	t.Helper()
	if isolated(t) {
		hosts := hostlab.New(t, lanetest.Binary, peer(t, ""))
		test(&lab{T: t, Dir: hosts.Dir, hosts: hosts, model: hosts.Model})
	}
}

// launch starts a lane with "sidedoor run".
func (l *lab) launch(lane string, args ...string) hostlab.Tab {
	l.Helper()
	return l.hosts.Open(lane, append([]string{l.hosts.Sidedoor, "run", lane}, args...)...)
}

// shell runs the binary in the project.
func (l *lab) shell(args ...string) string {
	l.Helper()
	return run(l.T, l.hosts.Project, append([]string{"timeout", "60", l.hosts.Sidedoor}, args...)...)
}

func (l *lab) post(from, to, text string) { l.OK("send", "--lane", from, to, text) }

// reads waits until the model has a message, in a frame, and the lane has nothing unread.
func (l *lab) reads(tab hostlab.Tab, text string) hostlab.Request {
	l.Helper()
	request := tab.Sees(text)
	require.Regexp(l, `Only lines marked.*`+text, request.News())
	l.Until("it is read", func() bool { return l.Status(tab.Lane).Unread == 0 })
	return request
}

// wakes sends mail to an idle lane, and requires that it takes so many requests.
func (l *lab) wakes(tab hostlab.Tab, requests int, when string) hostlab.Request {
	l.Helper()
	l.sent++
	before, text := tab.Rests(), fmt.Sprintf("mail-%d-%s", l.sent, strings.ReplaceAll(when, " ", "-"))
	l.post("test", tab.Lane, text)
	request := l.reads(tab, text)
	require.Equal(l, before+requests, tab.Rests(), when)
	return request
}

// becomes waits until a lane has an activity.
func (l *lab) becomes(lane, activity string) {
	l.Helper()
	l.Until(lane+" is "+activity, func() bool { return l.Status(lane).Activity == activity })
}

// itemWith returns the request's item that holds some words.
func itemWith(request hostlab.Request, words string) (found hostlab.Item) {
	for _, item := range request.Items {
		if strings.Contains(item.JSON, words) {
			found = item
		}
	}
	return found
}

const guestNote = "you are a guest on this lane"

// bothSee waits until a guest and the owner have each had a message once.
func bothSee(l *lab, tab hostlab.Tab, text string) {
	l.Helper()
	l.Until("both have seen "+text, func() bool {
		byGuest, byOwner := 0, 0
		for _, r := range tab.Requests() {
			if news := r.News(); strings.Contains(news, text) && strings.Contains(news, guestNote) {
				byGuest++
			} else if strings.Contains(news, text) {
				byOwner++
			}
		}
		return byGuest == 1 && byOwner == 1
	})
}

func aSubagentLeavesTheMail(l *lab, tab hostlab.Tab, tool, task string) {
	l.model.Teach("subagent", tool, `{"description":"x","prompt":"You are lane `+tab.Lane+`: DO look",`+task+`}`)
	l.model.Teach("look", hostlab.Ours+"check_inbox", `{}`)
	l.OK("send", "--lane", "test", "--fyi", tab.Lane, "mail-beside-a-subagent")
	tab.Say("DO subagent")
	require.Contains(l, tab.Sees("mail-beside-a-subagent").News(), guestNote)
	tab.Rests()
	l.model.Teach("own", hostlab.Ours+"check_inbox", `{}`)
	tab.Say("DO own")
	bothSee(l, tab, "mail-beside-a-subagent")
}
