package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sidedoor/internal/problem"
)

// Access is how to reach NATS, in the terms of the nats command.
type Access struct {
	URL                   string
	User, Password, Token string
	Creds, NKey           string // files
	Cert, Key, CA         string // files
	TLSFirst              bool
	InboxPrefix           string
}

func (a Access) options() ([]nats.Option, error) {
	var options []nats.Option
	add := func(wanted bool, option nats.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	add(a.User != "" && a.Password != "", nats.UserInfo(a.User, a.Password))
	add(a.User != "" && a.Password == "", nats.Token(a.User))
	add(a.Token != "", nats.Token(a.Token))
	add(a.Creds != "", nats.UserCredentials(a.Creds))
	add(a.Cert != "" || a.Key != "", nats.ClientCert(a.Cert, a.Key))
	add(a.CA != "", nats.RootCAs(a.CA))
	add(a.TLSFirst, nats.TLSHandshakeFirst())
	add(a.InboxPrefix != "", nats.CustomInboxPrefix(a.InboxPrefix))
	if a.NKey == "" {
		return options, nil
	}
	nkey, err := nats.NkeyOptionFromSeed(a.NKey)
	return append(options, nkey), err
}

// connect returns once NATS has answered, and from then on reconnects by itself.
func (b *bridge) connect(ctx context.Context) error {
	options, err := b.Access.options()
	if err != nil {
		return err
	}
	options = append(options,
		nats.Name("sidedoor bridge"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250*time.Millisecond),
		nats.ReconnectBufSize(-1), // the inbox is the buffer
		nats.PingInterval(5*time.Second),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { b.Log.Warn().Err(err).Msg("waiting for NATS; mail waits too") }),
		nats.ReconnectHandler(func(*nats.Conn) { b.Log.Info().Msg("connected to NATS again") }),
		nats.ClosedHandler(func(c *nats.Conn) { b.stop(refused(c.LastError())) }),
		nats.ErrorHandler(b.onError),
	)
	persist(ctx, b.Log, func(context.Context) (err error) {
		if b.conn, err = nats.Connect(b.Access.URL, options...); err == nil {
			return nil
		} else if !unreachable(err) {
			b.stop(refused(err))
		}
		return fmt.Errorf("waiting for NATS: %w", err)
	})
	if b.conn == nil {
		return ctx.Err()
	}
	b.js, err = jetstream.NewWithAPIPrefix(b.conn, b.apiPrefix())
	return err
}

// apiPrefix begins each request to JetStream. Only one with a domain crosses a leaf node's link.
func (b *bridge) apiPrefix() string {
	if b.Domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + b.Domain + ".API."
}

// unreachable tells a server that is down from one that will never have us.
func unreachable(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	_, noName := errors.AsType[*net.DNSError](err)
	return noName || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded)
}

func refused(err error) error {
	if bad, ok := errors.AsType[*url.Error](err); ok {
		err = bad.Err // the URL may hold a password
	}
	return fmt.Errorf("cannot use NATS: %w; check --nats, the credentials and the TLS files", err)
}

var (
	errDenied = errors.New("NATS permissions forbid it")
	errNoNATS = problem.New("check that it is up, and that this machine reaches it", "NATS does not answer")
)

// onError ends a publish that NATS has refused, which otherwise just times out.
func (b *bridge) onError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if _, quoted, found := strings.Cut(err.Error(), `Publish to "`); found && errors.Is(err, nats.ErrPermissionViolation) {
		subject, _, _ := strings.Cut(quoted, `"`)
		if deny, waiting := b.denials.Load(subject); waiting {
			deny.(context.CancelCauseFunc)(errDenied)
			return
		}
		for name, a := range b.arrivals {
			if subject == b.Space.presence(name) || strings.Contains(subject+".", "."+b.Space.stream()+"."+token(string(name))+".") {
				a.deny(subject)
			}
		}
	}
	b.Log.Warn().Err(err).Msg("NATS")
}
