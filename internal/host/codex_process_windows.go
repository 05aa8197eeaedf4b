package host

import "errors"

type appServer struct{}

func startAppServer(*Launch, codexLine, []string) (*appServer, error) {
	return nil, errors.New("no app server is started on Windows")
}

func (*appServer) runTerminal(l *Launch, _ codexLine, _ func(string)) (int, error) { return l.exec() }
