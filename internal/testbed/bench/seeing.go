//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	"sidedoor/inbox"
	"sidedoor/internal/testbed/mcpclient"
)

// seeing times the log's filters and the board.
func seeing() {
	var dirs []string
	rare := mail(1)
	batch, id := mail(10_000), inbox.Parse(rare).ID
	for _, batches := range []int{1, 100} {
		dir := knownLane(sidedoor(), *disk)
		appendMail(dir, []byte(strings.Replace(string(rare), `"content":"`, `"content":"a Needle, a Жук, `, 1)))
		for range batches {
			appendMail(dir, batch)
		}
		dirs = append(dirs, dir)
	}
	syscall.Sync()
	heading("Figure", "10,000 messages", "1,000,000 messages", "Goal")
	each := func(name, unit, goal string, measure func(dir string) float64) {
		row(name, figure(measure(dirs[0]), unit), figure(measure(dirs[1]), unit), goal)
	}
	each("The board: from its start to the first screen's data", "ms", "300 ms", func(dir string) float64 {
		var b openBoard
		defer func() { b.close() }()
		return ms(func() {
			b = startBoard(dir)
			b.get("messages?n=100")
		})
	})
	each("From a send to the page's data", "ms", "200 ms", func(dir string) float64 {
		timeCommand(dir, "lanes") // so that each state is for a send
		b := startBoard(dir)
		defer b.close()
		return median(sample(15, func() float64 {
			time.Sleep(rand.N(100 * time.Millisecond))
			return ms(func() {
				appendMail(dir, mail(1))
				b.nextState()
				b.get("messages?n=100")
			})
		}))
	})
	each("The board's peak memory in a search", "MB", "", func(dir string) float64 {
		b := startBoard(dir)
		defer b.close()
		b.get("messages?n=100&q=needle")
		return megabytes(b.Client, "VmHWM")
	})
	for _, flags := range []string{"--grep needle", "--grep жук", "--grep ne{2}dle", "--from human", "--until 1h", "--thread " + id, "--open"} {
		each("`log "+strings.Replace(flags, id, "ID", 1)+"`", "ms", "50 ms; 2 s", func(dir string) float64 {
			return median(sample(3, func() float64 { return timeCommand(dir, "log "+flags) }))
		})
	}
	each("`alerts`", "ms", "", func(dir string) float64 {
		return median(sample(21, func() float64 { return timeCommand(dir, "alerts") }))
	})
}

// An openBoard is a board with one page's stream of events.
type openBoard struct {
	*mcpclient.Client
	address string
	stream  io.ReadCloser
	events  *bufio.Reader
}

func startBoard(dir string) openBoard {
	b := openBoard{Client: must(mcpclient.Start(sidedoor().command(dir, "board")))}
	b.address = string(must(b.ReadLine()))
	b.get("")
	b.stream = must(http.Get(b.address + "events")).Body //nolint:bodyclose // close does.
	b.events = bufio.NewReader(b.stream)
	b.nextState()
	return b
}

func (b openBoard) nextState() {
	for line := ""; !strings.HasPrefix(line, "data: {"); {
		line = must(b.events.ReadString('\n'))
	}
}

func (b openBoard) get(path string) {
	response := must(http.Get(b.address + path)) //nolint:bodyclose // It is, below.
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s: %s", path, response.Status))
	}
}

func (b openBoard) close() {
	_ = b.stream.Close()
	stop(b.Client)
}
