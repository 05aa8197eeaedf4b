//go:build linux

package main

import (
	"fmt"
	"strings"

	"sidedoor/inbox"
	"sidedoor/internal/testbed/mcpclient"
	"sidedoor/sanitize"
)

// withAsks returns a folder in which lane "reader" has read so many asks from "sender".
func withAsks(open, closed int) string {
	dir := knownLane(sidedoor(), *disk)
	var asked, answered []byte
	for i := range open + closed {
		ask := inbox.NewMessage("sender", "reader", sanitize.NewText(text(200)), nil)
		ask.Kind = inbox.Ask
		asked = append(asked, must(ask.Encode())...)
		if i < closed {
			answer := inbox.NewMessage("reader", "sender", sanitize.NewText(text(200)), inbox.Meta{inbox.StringField(inbox.KeyReplyTo, ask.ID)})
			answered = append(answered, must(answer.Encode())...)
		}
	}
	appendMail(dir, asked)
	check(inbox.Folder(dir).Box("sender").Append(answered))
	timeCommand(dir, "read --json")
	stop(sidedoor().start(dir, "other", true))
	return dir
}

// asks times what following them adds to a send and a hook.
func asks() {
	dirs := []string{withAsks(0, 0), withAsks(10, 0), withAsks(0, 10_000), withAsks(10, 10_000)}
	heading("By the holder", "No asks", "10 open", "10,000 closed", "Both")
	// The folders take turns, since a disk's speed drifts.
	each := func(name string, n int, measure func(dir string) func() float64) {
		var measures []func() float64
		for _, dir := range dirs {
			measures = append(measures, measure(dir))
		}
		times, cells := make([][]float64, len(dirs)), []string{name}
		for i := range n * len(dirs) {
			times[i%len(dirs)] = append(times[i%len(dirs)], measures[i%len(dirs)]())
		}
		for _, of := range times {
			cells = append(cells, figure(median(of), "ms"))
		}
		row(cells...)
	}
	tool := func(name, tool string, arguments any) {
		var servers []*mcpclient.Client
		each(name, 201, func(dir string) func() float64 {
			server := quietLane(dir)
			servers = append(servers, server)
			return func() float64 { return ms(func() { must(server.Call(tool, arguments)) }) }
		})
		stop(servers...)
	}
	for _, event := range []string{"PostToolUse", "Stop"} {
		each(fmt.Sprintf("`hook`, at %s", event), 61, func(dir string) func() float64 {
			return func() float64 { return timeHook(dir, "hook", event) }
		})
	}
	for _, line := range []string{"lanes", "send other hello"} {
		each("`"+line+"`", 61, func(dir string) func() float64 { return func() float64 { return timeCommand(dir, line) } })
	}
	tool("`check_inbox`", "check_inbox", nil)
	tool("`send_to_lane`", "send_to_lane", mcpclient.Send{Target: "other", Text: text(200)})
	tool("The same, to the asker", "send_to_lane", mcpclient.Send{Target: "sender", Text: text(200)})
	tool("The same, an ask", "send_to_lane", mcpclient.Send{Target: "other", Text: text(200), Kind: "ask"})
	for _, line := range []string{"cancel ID", "reassign ID other"} {
		each("`"+line+"`, by the asker", 21, func(dir string) func() float64 {
			return func() float64 {
				ask := inbox.NewMessage("sender", "reader", sanitize.NewText(text(200)), nil)
				ask.Kind = inbox.Ask
				appendMail(dir, must(ask.Encode()))
				took := timeCommand(dir, strings.Replace(line, "ID", ask.ID, 1)+" --lane sender")
				if strings.HasPrefix(line, "reassign") {
					timeCommand(dir, "cancel --lane sender "+ask.ID)
				}
				return took
			}
		})
	}
}
