// Package mcpclient plays the host to a lane server in a child process. It is
// just enough for the benchmark and the tests: one goroutine drives
// it, and nothing is read from the server until that goroutine asks.
package mcpclient

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// patience keeps a silent server from hanging its caller.
const patience = 30 * time.Second

// A Client is connected to one server process.
type Client struct {
	Cmd    *exec.Cmd
	Stdin  io.WriteCloser
	Stdout *os.File
	lines  *bufio.Scanner
	lastID int
	bells  []Doorbell // that came while a response was awaited
}

// A Doorbell is a channel notification.
type Doorbell struct {
	Content string            `json:"content"`
	Meta    map[string]string `json:"meta"`
}

// A Message is one line from the server.
type Message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params Doorbell       `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// Send holds the arguments of send_to_lane.
type Send struct {
	Target  string         `json:"target"`
	Text    string         `json:"text"`
	Meta    jsontext.Value `json:"meta,omitzero"`
	ReplyTo string         `json:"reply_to,omitzero"`
	Kind    string         `json:"kind,omitzero"`
	Any     bool           `json:"any,omitzero"`
}

// Check holds the arguments of check_inbox.
type Check struct {
	WaitSeconds float64 `json:"wait_seconds,omitzero"`
	Last        int     `json:"last,omitzero"`
}

// A ToolCall holds the parameters of tools/call.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments,omitzero"`
}

// Start starts cmd with pipes for its stdin and stdout.
func Start(cmd *exec.Cmd) (*Client, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Our own pipe, so that what the server wrote can be read after it has ended.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	c := &Client{Cmd: cmd, Stdin: stdin, Stdout: stdout, lines: bufio.NewScanner(stdout)}
	c.lines.Buffer(make([]byte, 64<<10), 16<<20)
	return c, nil
}

// Initialize shakes hands, and returns the server's result.
func (c *Client) Initialize() (jsontext.Value, error) {
	result, err := c.Request("initialize", jsontext.Value(
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"sidedoor","version":"1"}}`))
	if err != nil {
		return nil, err
	}
	return result, c.WriteLine(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// WriteLine sends one line as it is.
func (c *Client) WriteLine(line string) error {
	_, err := io.WriteString(c.Stdin, line+"\n")
	return err
}

// Encode returns a new request as a line, and its id.
func (c *Client) Encode(method string, params any) (line []byte, id string, err error) {
	c.lastID++
	line, err = json.Marshal(struct {
		Method  string `json:"method"`
		Params  any    `json:"params,omitzero"`
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
	}{method, params, "2.0", c.lastID})
	return append(line, '\n'), strconv.Itoa(c.lastID), err
}

// Begin sends a request and returns its id.
func (c *Client) Begin(method string, params any) (id string, err error) {
	line, id, err := c.Encode(method, params)
	if err == nil {
		_, err = c.Stdin.Write(line)
	}
	return id, err
}

// ReadLine returns the server's next line, good until the next read.
func (c *Client) ReadLine() ([]byte, error) {
	_ = c.Stdout.SetReadDeadline(time.Now().Add(patience)) // Windows pipes have none
	if c.lines.Scan() {
		return c.lines.Bytes(), nil
	}
	if err := c.lines.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// Read returns the server's next message.
func (c *Client) Read() (m Message, err error) {
	line, err := c.ReadLine()
	if err == nil {
		err = json.Unmarshal(line, &m)
	}
	return m, err
}

// Await returns the result for id, which must be the next response.
func (c *Client) Await(id string) (jsontext.Value, error) {
	for {
		switch m, err := c.Read(); {
		case err != nil:
			return nil, err
		case m.Method != "":
			c.bells = append(c.bells, m.Params)
		case string(m.ID) != id:
			return nil, fmt.Errorf("request %s was answered with id %s", id, m.ID)
		case m.Error != nil:
			return nil, fmt.Errorf("error %d: %s", m.Error.Code, m.Error.Message)
		default:
			return m.Result, nil
		}
	}
}

// Request sends a request and returns its result.
func (c *Client) Request(method string, params any) (jsontext.Value, error) {
	id, err := c.Begin(method, params)
	if err != nil {
		return nil, err
	}
	return c.Await(id)
}

// Call calls a tool and returns its text. A result marked isError is an error.
func (c *Client) Call(tool string, arguments any) (string, error) {
	result, err := c.Request("tools/call", ToolCall{tool, arguments})
	if err != nil {
		return "", err
	}
	return ToolText(result)
}

// ToolText returns the text of a tool's result, as Call does.
func ToolText(raw jsontext.Value) (string, error) {
	var result struct {
		Content [1]struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return "", err
	}
	if result.IsError {
		return "", errors.New(result.Content[0].Text)
	}
	return result.Content[0].Text, nil
}

// Doorbell waits for the next doorbell.
func (c *Client) Doorbell() (Doorbell, error) {
	if len(c.bells) > 0 {
		bell := c.bells[0]
		c.bells = c.bells[1:]
		return bell, nil
	}
	m, err := c.Read()
	if err == nil && m.Method == "" {
		err = fmt.Errorf("a response to %s came instead of a doorbell", m.ID)
	}
	return m.Params, err
}

// Doorbells returns all that the server has rung so far, without waiting for more.
func (c *Client) Doorbells() ([]Doorbell, error) {
	_, err := c.Request("ping", nil)
	bells := c.bells
	c.bells = nil
	return bells, err
}

// Close ends the server's input and waits for it to exit.
func (c *Client) Close() error {
	_ = c.Stdin.Close()
	defer c.Stdout.Close()
	return c.Cmd.Wait()
}
