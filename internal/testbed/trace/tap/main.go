//go:build linux

// Tap is sidedoor, but that it writes a trace of what its host says. Under the
// name codex, it runs the real one and writes down what reaches its app server.
package main

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"sidedoor/internal/cli"
	"sidedoor/internal/testbed/trace"
)

func main() {
	switch args := os.Args[1:]; {
	case filepath.Base(os.Args[0]) == "codex":
		codex(args)
	case len(args) == 0:
		serve()
	case slices.Contains(args, "--follow"):
		os.Exit(tapped(func(line string) { trace.Note("report", line) }, func(line string) { trace.Note("woken", trace.Gist(line)) }))
	case args[0] == "hook":
		hook(args)
	default:
		os.Exit(cli.Main(args))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// tapped runs sidedoor, and shows each line of its input and output before it passes.
func tapped(in, out func(string)) int {
	pass := func(from io.Reader, to io.WriteCloser, see func(string)) {
		defer to.Close()
		for lines := bufio.NewReader(from); ; {
			line, err := lines.ReadString('\n')
			if line != "" {
				see(line)
				_, _ = io.WriteString(to, line)
			}
			if err != nil {
				return
			}
		}
	}
	stdin, feed, _ := os.Pipe()
	drain, stdout, _ := os.Pipe()
	var output sync.WaitGroup
	realIn, realOut := os.Stdin, os.Stdout
	go pass(realIn, feed, in)
	output.Go(func() { pass(drain, realOut, out) })
	os.Stdin, os.Stdout = stdin, stdout
	code := cli.Main(os.Args[1:])
	_ = stdout.Close()
	output.Wait()
	return code
}

func hook(args []string) {
	var event, said strings.Builder
	code := tapped(func(line string) { event.WriteString(strings.TrimSpace(line)) }, func(line string) { said.WriteString(line) })
	var fields struct {
		Prompt string `json:"prompt"`
	}
	_ = json.Unmarshal([]byte(event.String()), &fields)
	// A post, or a line in the input file, shows only as the prompt that it becomes.
	if gist := trace.Gist(fields.Prompt); gist != "" && (args[1] == "--host=claude" || args[1] == "--host=qwen") {
		trace.Note("woken", gist)
	}
	if slices.Contains(args, "--wake") {
		trace.Note("rewake", fmt.Sprint(event.String(), " => exit ", code))
	} else {
		trace.Note("hook", event.String()+" => "+trace.Gist(said.String()))
	}
	os.Exit(code)
}

func serve() {
	type message struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params jsontext.Value `json:"params"`
	}
	var calls sync.Map
	go watchStatus()
	os.Exit(tapped(func(line string) {
		var m message
		var params struct {
			Client jsontext.Value `json:"clientInfo"`
		}
		_, _ = json.Unmarshal([]byte(line), &m), json.Unmarshal([]byte(line), &struct {
			Params any `json:"params"`
		}{&params})
		switch m.Method {
		case "initialize":
			trace.Note("serve", string(params.Client))
		case "tools/call":
			calls.Store(string(m.ID), string(m.Params))
		}
	}, func(line string) {
		var m message
		_ = json.Unmarshal([]byte(line), &m)
		if params, ok := calls.LoadAndDelete(string(m.ID)); ok {
			trace.Note("call", fmt.Sprint(params, " => ", trace.Gist(line)))
		}
	}))
}

func watchStatus() {
	path := filepath.Join(os.Getenv("HOME"), ".claude", "sessions", fmt.Sprint(os.Getppid(), ".json"))
	for last := ""; ; time.Sleep(2 * time.Millisecond) {
		var file struct {
			Status string `json:"status"`
		}
		if data, _ := os.ReadFile(path); json.Unmarshal(data, &file) == nil && file.Status != last {
			last = file.Status
			trace.Note("status", last)
		}
	}
}

func codex(args []string) {
	program := must(exec.LookPath("real-codex"))
	if len(args) == 0 || args[0] != "app-server" {
		if len(args) > 0 && args[0] == "queue" {
			trace.Note("woken", trace.Gist(strings.Join(args, " ")))
		}
		log.Fatal(syscall.Exec(program, append([]string{program}, args...), os.Environ()))
	}
	front := strings.TrimPrefix(args[2], "unix://")
	args[2] += "-real"
	if err := exec.Command(program, args...).Start(); err != nil {
		log.Fatal(err)
	}
	for _, err := os.Stat(front + "-real"); err != nil; _, err = os.Stat(front + "-real") {
		time.Sleep(10 * time.Millisecond)
	}
	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", front+"-real") }}}
	log.Fatal(http.Serve(must(net.Listen("unix", front)), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, _, err := websocket.Dial(r.Context(), "ws://localhost"+r.URL.Path, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes it.
		terminal := must(websocket.Accept(w, r, nil))
		go copyNoting(r.Context(), must(server, err), terminal, "server")
		copyNoting(r.Context(), terminal, server, "terminal")
	})))
}

func copyNoting(ctx context.Context, from, to *websocket.Conn, side string) {
	from.SetReadLimit(-1)
	for kind, message, err := from.Read(ctx); err == nil; kind, message, err = from.Read(ctx) {
		if text := string(message); side == "terminal" && strings.Contains(text, `"id":"sidedoor-`) {
			trace.Note("woken", trace.Gist(text))
		} else {
			trace.Note(side, text)
		}
		_ = to.Write(ctx, kind, message)
	}
}
