package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"sidedoor/internal/server"
	"sidedoor/lane"
)

// serve is what sidedoor does with no command.
func serve(d daemon) error {
	s := d.settings
	if s.Receives() && s.Name == "" {
		return fmt.Errorf("%s=1 needs a lane name, or every such session would share one inbox; set %s", lane.EnvInject, lane.EnvName)
	}
	s.Name, s.Visitor = cmp.Or(s.Name, lane.DefaultName), false
	s.Log = s.Log.With().Str("lane", string(s.Name)).Logger()
	l, err := lane.New(s)
	if err != nil {
		return err
	}

	if problem := s.InjectProblem(); problem != nil {
		s.Log.Warn().Msg(problem.Error())
	}
	switch {
	case isTerminal(os.Stdin):
		warn("waiting for an MCP host on stdin (Ctrl-C ends it); for the commands, see 'sidedoor help'")
	case s.Receives():
		s.Log.Info().Str("folder", string(s.Folder)).Stringer("allow", s.Allow).Msg("live")
	default:
		s.Log.Info().Str("folder", string(s.Folder)).Msg("send-only")
	}

	return server.Run(d.ctx, server.Options{Lane: l, Version: version(), In: os.Stdin, Out: os.Stdout, SetThreads: func(n int) { runtime.GOMAXPROCS(n) }})
}
