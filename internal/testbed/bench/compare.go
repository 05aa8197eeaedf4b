//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"sidedoor/internal/testbed/mcpclient"
)

type label struct {
	name, unit string
	goal       int // times better than the original; zero if there is none
}

// A trial measures one figure for each of its labels.
type trial struct {
	labels []label
	run    func(product) []float64
}

var trials = []trial{
	{[]label{{"Spawn to tools/list reply", "ms", 30}, {"Idle resident memory, live mode", "MB", 6}, {"The part of it that no other lane shares", "MB", 0}}, startUp},
	{[]label{{"Send to doorbell, 200 B, 2 ms apart, on disk: p50", "ms", 3}, {"The same, p99", "ms", 2}}, sendToDoorbell},
	{[]label{{"Send round trip on tmpfs, 200 B", "ms", 3}, {"The same, 64 KiB", "ms", 2}, {"The same, 800 KB", "ms", 0}, {"The same, 64 KiB with `\\uXXXX` escapes", "ms", 2}}, roundTrips},
	{[]label{{"100,000 lines of 200 B, each rung", "ms", 5}, {"Peak memory in that run", "MB", 25}}, backlog(asIs)},
	{[]label{{"100,000 lines with `\\uXXXX` escapes, each rung", "ms", 5}}, backlog(escaped)},
}

// compare gives each figure as the median of its rounds.
func compare() {
	products := []product{strings.Fields(*original), sidedoor()}
	heading("Figure", "The original", "Sidedoor", "Ratio", "Goal")
	for _, t := range trials {
		if !strings.Contains(t.labels[0].name, *only) {
			continue
		}
		results := make([][2][]float64, len(t.labels))
		for round := range *rounds {
			for turn := range products {
				p := (round + turn) % 2
				for i, value := range t.run(products[p])[:len(t.labels)] {
					results[i][p] = append(results[i][p], value)
				}
			}
		}
		for i, l := range t.labels {
			theirs, ours, goal := median(results[i][0]), median(results[i][1]), ""
			if l.goal > 0 {
				goal = fmt.Sprint(l.goal, "x")
			}
			row(l.name, figure(theirs, l.unit), figure(ours, l.unit), fmt.Sprintf("%.1fx", theirs/ours), goal)
		}
	}
}

func startUp(p product) []float64 {
	var clients []*mcpclient.Client
	times := sample(7, func() float64 {
		dir := scratch(*disk)
		return ms(func() {
			c := p.start(dir, "reader", true)
			must(c.Request("tools/list", nil))
			clients = append(clients, c)
		})
	})
	defer stop(clients...)
	time.Sleep(2 * warmUp)
	return []float64{median(times), megabytes(clients[0], "VmRSS"), megabytes(clients[0], "RssAnon")}
}

func sendToDoorbell(p product) []float64 {
	dir := scratch(*disk)
	sender, reader := p.start(dir, "sender", false), p.start(dir, "reader", true)
	defer stop(sender, reader)
	time.Sleep(warmUp)
	times := sample(1100, func() float64 { return timeArrival(sender, reader, "claude/channel") })[100:]
	return []float64{median(times), quantile(times, 0.99)}
}

// knownLane returns a folder in which lane "reader" has run, and is now offline.
func knownLane(p product, parent string) string {
	dir := scratch(parent)
	stop(p.start(dir, "reader", true))
	return dir
}

func roundTrips(p product) (medians []float64) {
	sender := p.start(knownLane(p, *tmpfs), "sender", false)
	defer stop(sender)
	for _, c := range []struct{ size, n int }{{200, 3000}, {64 << 10, 300}, {800_000, 20}} {
		medians = append(medians, median(sample(c.n, func() float64 { return timeSend(sender, c.size) })))
	}
	return append(medians, median(sample(300, func() float64 { return timeRequest(sender, escaped(sendRequest(sender, "reader", 64<<10))) })))
}

func backlog(spell func([]byte) []byte) func(product) []float64 {
	const n = 100_000
	return func(p product) []float64 {
		dir, lines := scratch(*disk), spell(mail(n))
		reader := p.start(dir, "reader", true)
		defer stop(reader)
		time.Sleep(warmUp)
		appendMail(dir, lines) // in one write, at the end of which the server hears of it
		took := ms(func() { expectDoorbells(reader, n) })
		return []float64{took, megabytes(reader, "VmHWM")}
	}
}
