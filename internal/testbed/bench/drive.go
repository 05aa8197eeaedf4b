//go:build linux

package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"sidedoor/inbox"
	"sidedoor/internal/testbed/mcpclient"
	"sidedoor/sanitize"
)

// warmUp outlasts the half second before a server's first doorbell.
const warmUp = 700 * time.Millisecond

// A product is the command of a lane server.
type product []string

func sidedoor() product { return product{*ours} }

func (p product) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(p[0], append(p[1:len(p):len(p)], args...)...)
	cmd.Env = []string{"LANE_INBOX_DIR=" + dir}
	return cmd
}

// start starts a server and shakes hands. A live one admits only "sender".
func (p product) start(dir, name string, live bool) *mcpclient.Client {
	cmd := p.command(dir)
	cmd.Env = append(cmd.Env, "LANE_NAME="+name)
	if live {
		cmd.Env = append(cmd.Env, "CHANNEL_INJECT=1", "LANE_BURST_LIMIT=0", "LANE_ALLOWED_SENDERS=sender")
	}
	c := must(mcpclient.Start(cmd))
	must(c.Initialize())
	return c
}

// stop kills, because the original does not end with its input.
func stop(clients ...*mcpclient.Client) {
	for _, c := range clients {
		_ = c.Cmd.Process.Kill()
		_ = c.Close()
	}
}

var words = strings.Split(`the build of "auth" failed: naïve café → 部署 完了 <div> & C:\src\main.go it's 100% ok 😀 retry test passed review next`+" line\n", " ")

// text returns about size bytes that differ from call to call and run to run.
func text(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(words[rand.N(len(words))] + " ")
	}
	return b.String()
}

func meta() jsontext.Value {
	return fmt.Appendf(nil, `{"round_id":%d,"baton_path":"/src/app/notes-%d.md"}`, rand.N(1000), rand.N(1000))
}

// sendRequest encodes ahead, so that only the server is timed.
func sendRequest(c *mcpclient.Client, target string, size int) []byte {
	call := mcpclient.ToolCall{Name: "send_to_lane", Arguments: mcpclient.Send{Target: target, Text: text(size), Meta: meta()}}
	request, _, err := c.Encode("tools/call", call)
	return must(request, err)
}

// escaped spells JSON as Python's and Go's encoders do between them, with \uXXXX
// for all that is not ASCII and for < > &.
func escaped(data []byte) (out []byte) {
	for _, r := range string(data) {
		if r < utf8.RuneSelf && !strings.ContainsRune("<>&", r) {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

func asIs(data []byte) []byte { return data }

// expect reads a line that must hold some words.
func expect(c *mcpclient.Client, words string) {
	if line := must(c.ReadLine()); !bytes.Contains(line, []byte(words)) {
		check(fmt.Errorf("expected %s in %.300s", words, line))
	}
}

func expectDoorbells(c *mcpclient.Client, n int) {
	for range n {
		expect(c, "claude/channel")
	}
}

func timeSend(c *mcpclient.Client, size int) float64 {
	return timeRequest(c, sendRequest(c, "reader", size))
}

func timeRequest(c *mcpclient.Client, request []byte) float64 {
	return ms(func() {
		must(c.Stdin.Write(request))
		expect(c, "delivered_to")
	})
}

// timeArrival times a send to lane "reader" until a line with words reaches its host.
func timeArrival(sender, reader *mcpclient.Client, words string) float64 {
	request := sendRequest(sender, "reader", 200)
	time.Sleep(2 * time.Millisecond)
	took := ms(func() {
		must(sender.Stdin.Write(request))
		expect(reader, words)
	})
	expect(sender, "delivered_to")
	return took
}

// mail returns n lines of 200 bytes of text from "sender".
func mail(n int) []byte {
	var lines []byte
	for range n {
		var m inbox.Meta
		check(json.Unmarshal(meta(), &m))
		lines = append(lines, must(inbox.NewMessage("sender", "reader", sanitize.NewText(text(200)), m).Encode())...)
	}
	return lines
}

func openInbox(dir, name string) *os.File {
	return must(os.OpenFile(inbox.Folder(dir).Box(inbox.Name(name)).Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
}

func appendMail(dir string, lines []byte) {
	file := openInbox(dir, "reader")
	must(file.Write(lines))
	check(file.Close())
}

// megabytes reads a figure such as VmRSS from the kernel.
func megabytes(c *mcpclient.Client, key string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Cmd.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(key + `:\s+(\d+) kB`).FindSubmatch(status)[1]), 64)) / 1024
}
