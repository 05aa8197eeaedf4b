package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"sidedoor/internal/host"
	"sidedoor/internal/server"
	"sidedoor/lane"
)

// serve is what sidedoor does with no command.
func serve(d daemon) error {
	// A lane does one thing at a time. With more, each message would also pay
	// for waking a thread that finds nothing to do.
	runtime.GOMAXPROCS(1)
	s := d.settings
	if s.Receives() && s.Name == "" {
		return fmt.Errorf("%s=1 needs a lane name, or every such session would share one inbox; set %s", lane.EnvInject, lane.EnvName)
	}
	s = s.Running(cmp.Or(s.Name, lane.DefaultName))

	log := d.log.With().Str("lane", string(s.Name)).Logger()
	if problem := s.InjectProblem(); problem != "" {
		log.Warn().Msg(problem)
	}
	switch {
	case isTerminal(os.Stdin):
		warn("waiting for an MCP host on stdin (Ctrl-C ends it); for the commands, see 'sidedoor help'")
	case s.Receives():
		log.Info().Str("folder", string(s.Folder)).Stringer("allow", s.AllowlistFor(s.Name)).Msg("live")
	default:
		log.Info().Str("folder", string(s.Folder)).Msg("send-only")
	}

	options := server.Options{Lane: lane.New(s, log), Version: version(), In: os.Stdin, Out: os.Stdout, Log: log}
	if program := os.Getenv(host.EnvCodex); program != "" && s.Receives() {
		options.Waker = host.StartCodexWaker(d.ctx, options.Lane, program, log)
	}
	return server.Run(d.ctx, options)
}
