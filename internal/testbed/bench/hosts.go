//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sidedoor/internal/testbed/hostlab"
)

// reporter lets the lab end the benchmark as it would a test.
type reporter struct{ cleanups []func() }

func (*reporter) Helper()                           {}
func (*reporter) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (*reporter) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (*reporter) Failed() bool                      { return false }
func (r *reporter) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }

// A route is one way from a model's tool call to another model's request.
type route struct {
	name, goal  string
	to          hostlab.Tab
	tool, input string // of the sender's call, with a place for the text

	woken, times, requests, sizes []float64
}

// hosts times a hand-off between real hosts. One Claude Code sends by each route in turn.
func hosts() {
	r := &reporter{}
	if !hostlab.Inside(r) {
		defer func() { r.cleanups[0]() }()
		cmd := hostlab.Isolate(r, must(os.Executable()), "-ours", must(filepath.Abs(*ours)), "-modules", must(filepath.Abs(*modules)), fmt.Sprint("-rounds=", *rounds), "-only="+*only, "hosts")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		check(cmd.Run())
		return
	}
	lab := hostlab.New(r, *ours, *modules)
	launch := func(lane string, args ...string) hostlab.Tab {
		return lab.Open(lane, append([]string{lab.Sidedoor, "run", lane, "--"}, args...)...)
	}
	sender, send := launch("sender", hostlab.AskFirst, "--allowedTools=SendMessage"), hostlab.Ours+"send_to_lane"
	routes := []*route{
		{name: "Claude Code's built-in messaging", to: lab.Open("plain", "claude", hostlab.AskFirst, "--name", "plain"), tool: "SendMessage", input: `{"to":"plain","message":%q}`},
		{name: "Sidedoor to Claude Code", goal: "1.1x", to: launch("claude", hostlab.AskFirst), tool: send, input: `{"target":"claude","text":%q}`},
		{name: "Sidedoor to Codex", goal: "1.1x", to: launch("codex", "codex"), tool: send, input: `{"target":"codex","text":%q}`},
	}
	measure := func(routes ...*route) {
		for round := range warmUps + 3**rounds {
			for _, route := range routes {
				route.hop(lab, sender, fmt.Sprintf("message-%03d-%s %s", round, route.to.Lane, strings.Repeat("x", 60))[:60])
			}
		}
	}
	measure(routes...)
	names := map[string]string{"pi": "pi", "opencode": "OpenCode 1", "opencode2": "OpenCode 2", "kilo": "Kilo", "qwen": "Qwen Code", "copilot": "Copilot CLI"}
	for _, host := range hostlab.Others { // one at a time, as some keep a core busy
		if !strings.Contains(names[host], *only) {
			continue
		}
		other := &route{name: "Sidedoor to " + names[host], goal: "woken in 100 ms", to: launch(host, host), tool: send, input: `{"target":"` + host + `","text":%q}`}
		measure(other)
		other.to.Close()
		routes = append(routes, other)
	}
	heading("Route", "Woken", "Has the text", "Of built-in", "Goal", "Requests", "Context added")
	for _, route := range routes {
		took := median(route.times[warmUps:])
		added := (route.sizes[len(route.sizes)-1] - route.sizes[warmUps]) / float64(len(route.sizes)-1-warmUps)
		row(route.name, figure(median(route.woken[warmUps:]), "ms"), figure(took, "ms"), fmt.Sprintf("%.2fx", took/median(routes[0].times[warmUps:])), route.goal,
			fmt.Sprint(slices.Max(route.requests[warmUps:])), figure(added, "B"))
	}
}

const warmUps = 2

func (r *route) hop(lab *hostlab.Lab, sender hostlab.Tab, text string) {
	name := strings.NewReplacer("-", "_").Replace(strings.Fields(text)[0])
	before := len(r.to.Requests())
	lab.Model.Teach(name, r.tool, fmt.Sprintf(r.input, text))
	sender.Say("DO " + name)
	time.Sleep(800 * time.Millisecond) // so that looking for it takes no CPU from the hosts
	arrived := r.to.Sees(text)
	sinceSend := func(at time.Time) float64 {
		return float64(at.Sub(sender.Sees("DO "+name).Answered)) / float64(time.Millisecond)
	}
	r.woken, r.times = append(r.woken, sinceSend(r.to.Requests()[before].At)), append(r.times, sinceSend(arrived.At))
	r.requests, r.sizes = append(r.requests, float64(len(r.to.Requests())-before)), append(r.sizes, float64(len(arrived.Body)))
}
