//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sidedoor/internal/testbed/mcpclient"
)

// commands times each command as a whole process, and each tool as a round trip.
func commands() {
	batch := mail(10_000)
	var dirs []string
	for _, c := range []struct{ batches, unrelated int }{{0, 0}, {1, 0}, {100, 0}, {1, 10_000}} {
		dir := knownLane(sidedoor(), *disk)
		for range c.batches {
			appendMail(dir, batch)
		}
		for i := range c.unrelated {
			check(os.WriteFile(filepath.Join(dir, fmt.Sprint("unrelated-", i)), nil, 0o600))
		}
		dirs = append(dirs, dir)
	}
	syscall.Sync()
	each := func(name string, n int, measure func(dir string) func() float64) {
		cells := []string{name}
		for _, dir := range dirs {
			cells = append(cells, figure(median(sample(n, measure(dir))), "ms"))
		}
		row(cells...)
	}
	command := func(line string, n int) {
		each("`"+line+"`", n, func(dir string) func() float64 { return func() float64 { return timeCommand(dir, line) } })
	}

	heading("Command or tool", "Empty inbox", "10,000 unread", "1,000,000 unread", "10,000 unread, 10,000 other files")
	for _, line := range []string{"hook", "hook --wake", "lanes", "log -n 20", "read --last 20", "config claude", "run other -- /bin/true"} {
		command(line, 41)
	}
	command("doctor", 3)
	command("read --peek --json", 3)
	for _, c := range []struct {
		name, tool string
		arguments  any
	}{
		{"`list_lanes`", "list_lanes", nil},
		{"`check_inbox`, last 20", "check_inbox", mcpclient.Check{Last: 20}},
		{"`check_inbox`, a page", "check_inbox", nil},
		{"`send_to_lane`", "send_to_lane", mcpclient.Send{Target: "other", Text: text(200)}},
		{"`send_to_lane`, mistyped", "send_to_lane", mcpclient.Send{Target: "raeder", Text: text(200)}},
	} {
		var servers []*mcpclient.Client
		each(c.name, 21, func(dir string) func() float64 {
			server := quietLane(dir)
			servers = append(servers, server)
			return func() float64 { return ms(func() { must(server.Call(c.tool, c.arguments)) }) }
		})
		stop(servers...)
	}
	each("`prune`, with mail unread", 41, func(dir string) func() float64 { return func() float64 { return timeCommand(dir, "prune reader") } })
	command("send --lane sender reader hello", 41)
	command("send --lane sender raeder hello", 41)
	each("`read`, one new message", 41, func(dir string) func() float64 {
		timeCommand(dir, "read --json")
		return func() float64 {
			appendMail(dir, mail(1))
			return timeCommand(dir, "read")
		}
	})
}

// growth times what must not grow faster than its input.
func growth() {
	heading("Figure", "Small", "Ten times as much")
	tenfold := func(name string, small int, measure func(n int) float64) {
		row(name, figure(measure(small), "ms"), figure(measure(10*small), "ms"))
	}
	tenfold("One send to 100 unknown lanes, on tmpfs", 100, func(n int) float64 {
		names := make([]string, n)
		for i := range names {
			names[i] = fmt.Sprint("unknown-", i)
		}
		return median(sample(5, func() float64 {
			cmd := sidedoor().command(knownLane(sidedoor(), *tmpfs), "send", "--lane", "sender", strings.Join(names, ","), "hello")
			return ms(func() { check(cmd.Run()) })
		}))
	})
	flooded := func(n int) string {
		dir := knownLane(sidedoor(), *disk)
		appendMail(dir, append(mail(1), bytes.ReplaceAll(mail(n), []byte(`"from_lane":"sender"`), []byte(`"from_lane":"stray"`))...))
		return dir
	}
	tenfold("`hook` behind 10,000 blocked lines, the first time", 10_000, func(n int) float64 { return timeCommand(flooded(n), "hook") })
	tenfold("The same, from then on", 10_000, func(n int) float64 {
		dir := flooded(n)
		return median(sample(21, func() float64 { return timeCommand(dir, "hook") }))
	})
	read := func(n int) string {
		dir := knownLane(sidedoor(), *disk)
		reader := quietLane(dir)
		defer stop(reader)
		for range n {
			appendMail(dir, mail(1))
			must(reader.Call("check_inbox", nil))
		}
		must(reader.Call("check_inbox", nil)) // which waits until the last is marked
		return dir
	}
	tenfold("`log -n 20` after 1,000 separate reads", 1000, func(n int) float64 {
		dir := read(n)
		return median(sample(21, func() float64 { return timeCommand(dir, "log -n 20") }))
	})
	tenfold("`prune` after 1,000 separate reads", 1000, func(n int) float64 { return timeCommand(read(n), "prune") })
	tenfold("`forget` after 1,000 separate reads", 1000, func(n int) float64 { return timeCommand(read(n), "forget reader") })
	tenfold("`check_inbox`, all parts of 80 KB", 80_000, func(size int) float64 {
		dir := knownLane(sidedoor(), *disk)
		sender, reader := sidedoor().start(dir, "sender", false), quietLane(dir)
		defer stop(sender, reader)
		return median(sample(5, func() float64 {
			timeSend(sender, size)
			return ms(func() {
				for more := true; more; {
					more = strings.Contains(must(reader.Call("check_inbox", nil)), "Give it page=")
				}
			})
		}))
	})
}

// quietLane starts lane "reader" with no handshake, so that it never rings.
func quietLane(dir string) *mcpclient.Client {
	cmd := sidedoor().command(dir)
	cmd.Env = append(cmd.Env, "LANE_NAME=reader", "CHANNEL_INJECT=1", "LANE_ALLOWED_SENDERS=sender")
	c := must(mcpclient.Start(cmd))
	must(c.Request("ping", nil))
	return c
}

func timeCommand(dir, line string) float64 { return timeHook(dir, line, "PostToolUse") }

// timeHook times a command that has an event on its stdin.
func timeHook(dir, line, event string) float64 {
	cmd := sidedoor().command(dir, strings.Fields(line)...)
	cmd.Env = append(cmd.Env, "LANE_NAME=reader")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(`{"hook_event_name":"`+event+`"}`), io.Discard, &stderr
	took := ms(func() { _ = cmd.Run() })
	// Other codes mean "wake", "a finding" or "nothing to read", unless an error comes with them.
	if !cmd.ProcessState.Success() && strings.HasPrefix(stderr.String(), "sidedoor:") {
		check(fmt.Errorf("%s in %s: %s", line, dir, &stderr))
	}
	return took
}
