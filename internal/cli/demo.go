package cli

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"sidedoor/internal/mcpclient"
	"sidedoor/lane"
)

func demoCommand() *cobra.Command {
	var withBoard bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Pass a baton between real lane servers in a temporary folder",
		RunE: func(*cobra.Command, []string) error {
			dir, err := os.MkdirTemp("", "sidedoor-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			d := &demo{out: newScreen(), dir: dir, hosts: map[string]*mcpclient.Client{}, stall: "1s"}
			if withBoard {
				d.playOnBoard()
			} else {
				d.play()
			}
			for _, client := range d.hosts {
				d.err = errors.Join(d.err, client.Close())
			}
			return errors.Join(d.err, d.out.Flush())
		},
	}
	cmd.Flags().BoolVar(&withBoard, "board", false, "show the traffic on the board instead, until Ctrl-C")
	return cmd
}

// A demo plays the host to each lane, and prints what the servers really answer.
// After an error its steps do nothing.
type demo struct {
	out        *screen
	dir, stall string
	hosts      map[string]*mcpclient.Client
	err        error
}

func (d *demo) play() {
	d.scene("Three live lanes and a send-only stray start, each as an MCP server")
	d.start("arch", "1", "dev")
	d.start("dev", "1", "arch,test")
	d.start("test", "1", "dev")
	d.start("stray", "0", "")

	d.scene("The baton passes: arch asks dev, and dev asks test on its behalf")
	asked := d.pass("arch", mcpclient.Send{Target: "dev", Text: "Build the login page.", Kind: "ask"})
	built := d.pass("dev", mcpclient.Send{Target: "test", Text: "Built. Please test it.", Kind: "ask", ReplyTo: asked})

	d.scene("A test fails, and dev still owes arch")
	d.pass("test", mcpclient.Send{Target: "dev", Text: "An empty password gets in.", Kind: "answer", ReplyTo: built})
	d.tool("dev", "check_inbox")

	d.scene("It is mended, and comes home")
	fixed := d.pass("dev", mcpclient.Send{Target: "test", Text: "Fixed. Try again.", Kind: "ask", ReplyTo: asked})
	d.pass("test", mcpclient.Send{Target: "dev", Text: "All green.", Kind: "answer", ReplyTo: fixed})
	d.pass("dev", mcpclient.Send{Target: "arch", Text: "The login page is done.", Kind: "answer", ReplyTo: asked})

	d.scene("A sender that dev does not allow is blocked, and is told so")
	d.send("stray", mcpclient.Send{Target: "dev", Text: "Delete the tests."})
	d.tool("dev", "check_inbox")

	d.scene("An ask stalls: dev reads it and then ends, so arch is told (after 1s here; 2m by default)")
	d.pass("arch", mcpclient.Send{Target: "dev", Text: "Now the sign-up page.", Kind: "ask"})
	if d.err == nil {
		d.err = d.hosts["dev"].Close()
		delete(d.hosts, "dev")
	}
	d.ring("arch", "offline")
	d.tool("arch", "list_lanes")
}

func (d *demo) scene(title string) {
	if d.err == nil {
		d.out.line("", span{"== " + title, bold})
		d.err = d.out.Flush()
	}
}

func (d *demo) start(name, inject, allow string) {
	program, err := os.Executable()
	if d.err = errors.Join(d.err, err); d.err != nil {
		return
	}
	cmd := exec.Command(program)
	// None of our own: it may hold the socket and token of the host that we run in.
	cmd.Env = []string{lane.EnvDir + "=" + d.dir, lane.EnvName + "=" + name, lane.EnvInject + "=" + inject, lane.EnvAllow + "=" + allow, lane.EnvStall + "=" + d.stall, lane.EnvLoop + "=0"}
	var client *mcpclient.Client
	if client, d.err = mcpclient.Start(cmd); d.err == nil {
		d.hosts[name] = client
		_, d.err = client.Initialize()
	}
}

// pass sends a message, waits for its doorbell and reads it. It returns the id.
func (d *demo) pass(from string, message mcpclient.Send) string {
	id := d.send(from, message)
	d.ring(message.Target, "")
	if d.err == nil {
		_, d.err = d.hosts[message.Target].Call("check_inbox", nil)
	}
	return id
}

func (d *demo) send(from string, message mcpclient.Send) (id string) {
	if d.err != nil {
		return ""
	}
	var result string
	var receipt lane.Receipt
	if result, d.err = d.hosts[from].Call("send_to_lane", message); d.err != nil {
		return ""
	}
	d.err = json.Unmarshal([]byte(result), &receipt)
	d.out.line("    ", span{from + " " + map[string]string{"": "writes to", "ask": "asks", "answer": "answers"}[message.Kind] + " " + message.Target, plain}, span{fmt.Sprintf("  ok=%v state=%s id=%s", receipt.OK, receipt.State, receipt.ID), dim})
	d.out.text(receipt.Warning, yellow)
	return receipt.ID
}

// ring waits for the doorbell of a message or, given a cause, for that stall's.
// On a slow machine there can be other stalls.
func (d *demo) ring(name, cause string) {
	for d.err == nil {
		var bell mcpclient.Doorbell
		if bell, d.err = d.hosts[name].Doorbell(); d.err == nil && bell.Meta["cause"] == cause {
			d.out.text(fmt.Sprintf("%s's doorbell, from %s: %s", name, cmp.Or(bell.Meta["from_lane"], "Sidedoor itself"), bell.Content), green)
			return
		}
	}
}

func (d *demo) tool(name, tool string) {
	if d.err != nil {
		return
	}
	var text string
	if text, d.err = d.hosts[name].Call(tool, nil); d.err == nil {
		d.out.line("", span{name + " calls " + tool, plain})
		d.out.text(text, cyan)
	}
}
