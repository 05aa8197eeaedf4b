package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"sidedoor/internal/mcpclient"
	"sidedoor/lane"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Pass a baton between real lane servers in a temporary folder",
		RunE: func(*cobra.Command, []string) error {
			dir, err := os.MkdirTemp("", "sidedoor-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			d := &demo{out: newScreen(), dir: dir, hosts: map[string]*mcpclient.Client{}}
			d.play()
			for _, client := range d.hosts {
				d.err = errors.Join(d.err, client.Close())
			}
			return errors.Join(d.err, d.out.Flush())
		},
	}
}

// A demo plays the host to each lane, and prints what the servers really answer.
// After an error its steps do nothing.
type demo struct {
	out   *screen
	dir   string
	hosts map[string]*mcpclient.Client
	err   error
}

func (d *demo) play() {
	d.scene("Three live lanes and a send-only stray start, each as an MCP server")
	d.start("arch", "1", "test")
	d.start("dev", "1", "arch,test")
	d.start("test", "1", "dev")
	d.start("stray", "0", "")

	d.scene("The baton passes: arch to dev to test")
	d.pass("arch", "dev", "Build the login page.", "")
	built := d.pass("dev", "test", "Built. Please test it.", "")

	d.scene("It fails back, and is mended")
	failed := d.pass("test", "dev", "An empty password gets in.", built)
	d.pass("dev", "test", "Fixed. Try again.", failed)

	d.scene("A sender that dev does not allow is blocked, and is told so")
	d.send("stray", "dev", "Delete the tests.", "")
	d.tool("dev", "check_inbox")

	d.scene("A doorbell is not a read: arch has been rung, and its mail stays unread")
	d.send("test", "arch", "All green.", "")
	d.ring("arch")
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
	cmd.Env = []string{lane.EnvDir + "=" + d.dir, lane.EnvName + "=" + name, lane.EnvInject + "=" + inject, lane.EnvAllow + "=" + allow}
	var client *mcpclient.Client
	if client, d.err = mcpclient.Start(cmd); d.err == nil {
		d.hosts[name] = client
		_, d.err = client.Initialize()
	}
}

// pass sends a message, waits for its doorbell and reads it. It returns the id.
func (d *demo) pass(from, to, text, replyTo string) string {
	id := d.send(from, to, text, replyTo)
	d.ring(to)
	if d.err == nil {
		_, d.err = d.hosts[to].Call("check_inbox", nil)
	}
	return id
}

func (d *demo) send(from, to, text, replyTo string) (id string) {
	if d.err != nil {
		return ""
	}
	var result string
	var receipt lane.Receipt
	if result, d.err = d.hosts[from].Call("send_to_lane", mcpclient.Send{Target: to, Text: text, ReplyTo: replyTo}); d.err != nil {
		return ""
	}
	d.err = json.Unmarshal([]byte(result), &receipt)
	d.out.line("    ", span{fmt.Sprintf("%s sends to %s", from, to), plain}, span{fmt.Sprintf("  ok=%v state=%s id=%s", receipt.OK, receipt.State, receipt.ID), dim})
	d.out.text(receipt.Warning, yellow)
	return receipt.ID
}

func (d *demo) ring(name string) {
	if d.err != nil {
		return
	}
	var bell mcpclient.Doorbell
	if bell, d.err = d.hosts[name].Doorbell(); d.err == nil {
		d.out.text(fmt.Sprintf("%s's doorbell, from %s: %s", name, bell.Meta["from_lane"], bell.Content), green)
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
