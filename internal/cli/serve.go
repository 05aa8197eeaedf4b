package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"sidedoor/internal/host"
	"sidedoor/internal/server"
	"sidedoor/lane"
)

// serve is what sidedoor does with no command.
func serve(g *globals) error {
	// A lane does one thing at a time. With more, each message would also pay
	// for waking a thread that finds nothing to do.
	runtime.GOMAXPROCS(1)
	ctx, cancel := stopSignals()
	defer cancel()
	// Otherwise a write to a closed stdout or stderr would kill the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s, err := g.settings()
	if err != nil {
		return err
	}
	if s.Live() && s.Name == "" {
		return fmt.Errorf("%s=1 needs a lane name, or every such session would share one inbox; set %s", lane.EnvInject, lane.EnvName)
	}
	s = s.Running(cmp.Or(s.Name, lane.DefaultName))

	log, flush := newLog()
	defer flush()
	log = log.With().Str("lane", string(s.Name)).Logger()
	if problem := s.InjectProblem(); problem != "" {
		log.Warn().Msg(problem)
	}
	if isTerminal(os.Stdin) {
		warn("waiting for an MCP host on stdin (Ctrl-C ends it); for the commands, see 'sidedoor help'")
	} else if s.Live() {
		log.Info().Str("folder", string(s.Folder)).Stringer("allow", s.AllowlistFor(s.Name)).Msg("live")
	} else {
		log.Info().Str("folder", string(s.Folder)).Msg("send-only")
	}

	options := server.Options{Lane: lane.New(s, log), Version: version(), In: os.Stdin, Out: os.Stdout, Log: log}
	if program := os.Getenv(host.EnvCodex); program != "" && s.Live() {
		options.Waker = host.StartCodexWaker(ctx, options.Lane, program, log)
	}
	return server.Run(ctx, options)
}
