//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// network measures the bridge and the webhook on loopback.
func network() {
	heading("Figure", "Sidedoor", "Goal")
	times, streamed, queued := acrossTheBridge()
	row("Send to doorbell across the bridge: p50", figure(median(times), "ms"), "3 ms")
	row("The same, p99", figure(quantile(times, 0.99), "ms"), "")
	row("100,000 lines in the sender's inbox, each rung at the far end", figure(streamed, "a second"), "20,000")
	row("20,000 sent one by one to a machine that is down, once it is back", figure(queued, "a second"), "20,000")

	post, end := startWebhook()
	defer end()
	row("Webhook round trip, 200 B", figure(median(sample(100, func() float64 { return post(200) })), "ms"), "")
	row("The same, 4 MB", figure(median(sample(11, func() float64 { return post(4_000_000) })), "ms"), "")
}

// launch starts a command, and returns the first line of its log that holds some words.
func launch(cmd *exec.Cmd, words string) (line string, end func()) {
	log := bufio.NewReader(must(cmd.StderrPipe()))
	check(cmd.Start())
	for !strings.Contains(line, words) {
		line = must(log.ReadString('\n'))
	}
	return line, func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// acrossTheBridge returns the times of single sends, and two rates.
func acrossTheBridge() (times []float64, streamed, queued float64) {
	nats := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: scratch(*disk), NoSigs: true}))
	nats.Start()
	defer nats.Shutdown()
	here, there := scratch(*disk), scratch(*disk)
	bridge := func(dir, local, remote string) (end func()) {
		_, end = launch(sidedoor().command(dir, "bridge", "--nats", nats.ClientURL(), "--lanes", local, "--remote", remote), "bridging")
		return end
	}
	defer bridge(here, "sender", "reader")()
	end := bridge(there, "reader", "sender")
	sender, reader := sidedoor().start(here, "sender", false), sidedoor().start(there, "reader", true)
	defer stop(sender, reader)
	rate := func(n int) float64 { return float64(n) / ms(func() { expectDoorbells(reader, n) }) * 1000 }

	time.Sleep(warmUp)
	times = sample(1100, func() float64 { return timeArrival(sender, reader, "claude/channel") })[100:]
	appendMail(here, mail(100_000))
	streamed = rate(100_000)

	end()
	for range 20_000 {
		timeSend(sender, 200)
	}
	defer bridge(there, "reader", "sender")()
	return times, streamed, rate(20_000)
}

func startWebhook() (post func(size int) float64, end func()) {
	cmd := sidedoor().command(scratch(*disk), "webhook", "--to", "reader", "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "SIDEDOOR_WEBHOOK_SECRET=bench")
	line, end := launch(cmd, "listening")
	url, transport := "http://"+regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line), &http.Transport{}
	return func(size int) float64 {
		request := must(http.NewRequest(http.MethodPost, url, bytes.NewBufferString(text(size))))
		request.Header.Set("Authorization", "Bearer bench")
		request.Header.Set("Idempotency-Key", time.Now().String())
		return ms(func() {
			response, err := transport.RoundTrip(request)
			check(err)
			defer response.Body.Close()
			if body := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
				check(fmt.Errorf("%s: %s", response.Status, body))
			}
		})
	}, end
}
