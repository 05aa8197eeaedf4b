// Package webhook turns a signed HTTP POST into a message. It answers 2xx only
// once the message is on disk, and stores nothing that is not signed.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"sidedoor/inbox"
	"sidedoor/lane"
)

// EnvSecret names the variable that holds the shared secret.
const EnvSecret = "SIDEDOOR_WEBHOOK_SECRET"

// Sender is the lane that the messages come from.
const Sender inbox.Name = "webhook"

const (
	maxBody     = 5 << 20
	readTimeout = 10 * time.Second
	// maxReading bounds the bodies in memory, as each is read before it is trusted.
	maxReading = 32
	// Only signed requests count towards the rate, so strangers cannot use it up.
	perSecond, burst = 20, 200
)

// Options say where messages go, and who may send them.
type Options struct {
	Lane   *lane.Lane // acting as Sender
	To     inbox.Name
	Secret string
	Log    zerolog.Logger
}

type handler struct {
	Options
	reading chan struct{}
	limiter *rate.Limiter
	store   *store
}

// Serve answers on listener until ctx ends, then finishes the requests under way.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	h := &handler{Options: o, reading: make(chan struct{}, maxReading), limiter: rate.NewLimiter(perSecond, burst), store: newStore(o.Lane, o.To)}
	server := &http.Server{Handler: h, ReadTimeout: readTimeout, WriteTimeout: 3 * readTimeout, MaxHeaderBytes: 32 << 10, ErrorLog: stdlog.New(o.Log, "", 0)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	o.Log.Info().Stringer("address", listener.Addr()).Str("to", string(o.To)).Msg("listening")
	var renewer lane.Renewer // the bodies must outlast a lane that is offline for days
	for ctx.Err() == nil {
		renewer.Renew(o.Lane.Folder.Box(o.To))
		select {
		case err := <-failed:
			return err
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(last) != nil {
		return server.Close() // those still sending have been promised nothing
	}
	return nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, err := h.serve(w, r)
	if err == nil {
		return
	}
	h.Log.Warn().Int("status", status).Str("peer", r.RemoteAddr).Err(err).Msg("refused a request")
	switch status {
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, err.Error(), status)
}

var (
	errUnsigned = errors.New("the signature or token is wrong or missing; send X-Hub-Signature-256, or the secret as a bearer token")
	errTooLarge = fmt.Errorf("the body is over the limit of %d MiB; send a link to it", maxBody>>20)
)

func (h *handler) serve(w http.ResponseWriter, r *http.Request) (status int, err error) {
	signature, hasToken := r.Header.Get("X-Hub-Signature-256"), h.hasToken(r)
	switch {
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, errors.New("only POST is served")
	case !hasToken && signature == "":
		return http.StatusUnauthorized, errUnsigned
	case r.ContentLength > maxBody:
		return http.StatusRequestEntityTooLarge, errTooLarge
	}
	select {
	case h.reading <- struct{}{}:
		defer func() { <-h.reading }()
	case <-time.After(readTimeout / 2):
		return http.StatusServiceUnavailable, errors.New("too many requests are under way; try again")
	}

	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout, fmt.Errorf("the request took over %v to arrive; send it again", readTimeout)
	case err != nil:
		return http.StatusBadRequest, fmt.Errorf("the body was cut short: %w; send it again", err)
	case len(body) > maxBody:
		return http.StatusRequestEntityTooLarge, errTooLarge
	case !hasToken && !h.signed(body, signature):
		return http.StatusUnauthorized, errUnsigned
	case len(body) == 0:
		return http.StatusBadRequest, errors.New("the body is empty; put the message in it")
	case !h.limiter.Allow():
		return http.StatusTooManyRequests, fmt.Errorf("over %d requests a second; try again", perSecond)
	}

	result, err := h.store.put(r.Header, body)
	if err != nil {
		return http.StatusInternalServerError, err
	}
	if result.Warning != "" {
		h.Log.Warn().Msg(result.Warning)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, result) // the message is stored, whether or not the caller still listens
	return http.StatusOK, nil
}

// hasToken compares digests, so that the time taken does not tell the secret's length.
func (h *handler) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(h.Secret))
	return hmac.Equal(got[:], want[:]) && strings.EqualFold(scheme, "Bearer")
}

func (h *handler) signed(body []byte, signature string) bool {
	mac := hmac.New(sha256.New, []byte(h.Secret))
	mac.Write(body)
	return hmac.Equal([]byte(signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}
