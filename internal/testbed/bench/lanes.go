//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"sidedoor/internal/testbed/mcpclient"
)

// lanes measures what the original has no counterpart for.
func lanes() {
	heading("Figure", "Sidedoor", "Goal")
	send, raw := sendBesideRawAppend()
	row("Send round trip on disk, 200 B", figure(send, "ms"), "")
	row("A raw append and fsync of such a line", figure(raw, "ms"), "")
	row("Their ratio", fmt.Sprintf("%.2fx", send/raw), "1.3x")
	waits := sendToWaitingCheck()
	row("Send to a waiting `check_inbox`'s result: p50", figure(median(waits), "ms"), "2 ms")
	row("The same, p99", figure(quantile(waits, 0.99), "ms"), "")
	row("Exit at the end of stdin, with stdout full", figure(timeExit(func(c *mcpclient.Client) error { return c.Stdin.Close() }), "ms"), "100 ms")
	row("Exit at SIGTERM, with stdout full", figure(timeExit(func(c *mcpclient.Client) error { return c.Cmd.Process.Signal(syscall.SIGTERM) }), "ms"), "100 ms")
	row("Idle CPU of a live lane", fmt.Sprintf("%.3f%%", idleCPU()), "0.05%")
}

// sendBesideRawAppend takes turns, since a disk's speed drifts.
func sendBesideRawAppend() (send, raw float64) {
	dir := knownLane(sidedoor(), *disk)
	sender, file := sidedoor().start(dir, "sender", false), openInbox(dir, "raw")
	defer stop(sender)
	defer file.Close()
	var sends []float64
	raws := sample(1000, func() float64 {
		sends = append(sends, timeSend(sender, 200))
		line := mail(1)
		return ms(func() {
			must(file.Write(line))
			check(file.Sync())
		})
	})
	return median(sends), median(raws)
}

func sendToWaitingCheck() []float64 {
	dir := scratch(*disk)
	sender, reader := sidedoor().start(dir, "sender", false), quietLane(dir)
	defer stop(sender, reader)
	return sample(300, func() float64 {
		must(reader.Begin("tools/call", mcpclient.ToolCall{Name: "check_inbox", Arguments: mcpclient.Check{WaitSeconds: 10}}))
		return timeArrival(sender, reader, "1 message.")
	})
}

// timeExit returns the slowest of several stops of a server whose host is not reading.
func timeExit(end func(*mcpclient.Client) error) float64 {
	return slices.Max(sample(7, func() float64 {
		dir := scratch(*disk)
		appendMail(dir, mail(1000))
		reader := sidedoor().start(dir, "reader", true)
		defer stop(reader)
		time.Sleep(warmUp)
		return ms(func() {
			check(end(reader))
			must(reader.Cmd.Process.Wait())
		})
	}))
}

// idleCPU returns a percentage of one core, over 20 s.
func idleCPU() float64 {
	reader := sidedoor().start(scratch(*disk), "reader", true)
	defer stop(reader)
	time.Sleep(2 * warmUp)
	used := func() (total time.Duration) {
		for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", reader.Cmd.Process.Pid))) {
			var thread time.Duration
			must(fmt.Sscan(string(must(os.ReadFile(path))), &thread))
			total += thread
		}
		return total
	}
	const span = 20 * time.Second
	before := used()
	time.Sleep(span)
	return 100 * float64(used()-before) / float64(span)
}
