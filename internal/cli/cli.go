// Package cli holds the commands: flags in, text out. What they do is in
// package lane and its neighbours.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit codes.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitNothing  = 3
	exitDeclined = 4
)

// An exit ends a command with a code, once it has said all that it has to.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs one command, and returns the exit code.
func Main(args []string) int {
	root := newRoot()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	if _, misuse := errors.AsType[usageError](err); parsed && !misuse {
		warn(err.Error())
		return exitFailed
	}
	warn(strings.Join(strings.Fields(err.Error()), " "))
	fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	if cmd.Name() == "hook" || cmd == root && slices.Contains(args, "hook") {
		return exitFailed // to a host, 2 means "discard the user's prompt"
	}
	return exitUsage
}

func newRoot() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   "sidedoor",
		Short: "Messages between coding agents",
		Long: `Sidedoor passes messages between coding agents ("lanes") through files.
With no command it is an MCP stdio server, for a host to start.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 nothing to read or timed out, 4 declined.`,
		Example: `  sidedoor up
  sidedoor run dev -- codex
  sidedoor send arch "plan the login page"
  sidedoor lanes`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return g.daemon(serve) },
	}
	g.register(root)
	root.AddGroup(&cobra.Group{ID: "mail", Title: "Mail:"}, &cobra.Group{ID: "setup", Title: "Set-up:"},
		&cobra.Group{ID: "network", Title: "Beyond this machine:"})
	add := func(group string, commands ...*cobra.Command) {
		for _, cmd := range commands {
			cmd.GroupID = group
			if cmd.Args == nil {
				cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
			}
			root.AddCommand(cmd)
		}
	}
	add("mail", sendCommand(g), readCommand(g), cancelCommand(g), reassignCommand(g), lanesCommand(g), logCommand(g), alertsCommand(g), boardCommand(g), pruneCommand(g), forgetCommand(g))
	add("setup", upCommand(g), downCommand(g), runCommand(g), initCommand(g), configCommand(g), hookCommand(g), doctorCommand(g))
	add("network", bridgeCommand(g), webhookCommand(g))
	add("", demoCommand(), versionCommand())
	return root
}

// warn writes one line to stderr.
func warn(text string) {
	out := screenOn(os.Stderr)
	out.line("  ", span{"sidedoor: " + text, plain})
	_ = out.Flush() // there is nowhere left to report to
}

// stopSignals returns a context that ends when the process is asked to.
func stopSignals() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// untilStopped runs a command. If that is endless, a signal ends it with success, even while it is blocked on its output.
func untilStopped(endless bool, run func() error) error {
	if !endless {
		return run()
	}
	ctx, cancel := stopSignals()
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}
