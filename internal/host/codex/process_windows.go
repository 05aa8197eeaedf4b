package codex

import (
	"errors"

	"sidedoor/internal/host"
)

type appServer struct{}

func startAppServer(*host.Command, commandLine, []string) (*appServer, error) {
	return nil, errors.New("no app server is started on Windows")
}

func (*appServer) runTerminal(c *host.Command, _ commandLine, _ func(string)) (int, error) {
	return c.Exec()
}
