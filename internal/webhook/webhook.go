// Package webhook turns a signed HTTP POST into a message. It answers 2xx only
// once the message is on disk, and stores nothing that is not signed. It never
// refuses a request for being busy, because GitHub sends nothing twice.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// EnvSecret names the variable that holds the shared secret.
const EnvSecret = "SIDEDOOR_WEBHOOK_SECRET"

// Sender is the lane that the messages come from.
const Sender = mailbox.Webhook

const (
	maxBody     = 25 << 20 // as at GitHub
	readTimeout = 10 * time.Second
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
	spool *spool
	store *keeper
	// large is held while a large body is in memory.
	large sync.Mutex
	// storing is held, shared, by each request that has proved itself.
	storing sync.RWMutex
}

// Serve answers on listener until ctx ends, then finishes the requests under way.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	box := store.BoxOf(o.Lane.Folder, o.To)
	h := &handler{Options: o, spool: &spool{box: box, limit: maxSpooled}, store: newKeeper(o.Lane, box)}
	server := &http.Server{Handler: h, ReadTimeout: readTimeout, WriteTimeout: 3 * readTimeout, MaxHeaderBytes: 32 << 10, ErrorLog: stdlog.New(o.Log, "", 0)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	o.Log.Info().Stringer("address", listener.Addr()).Str("to", string(o.To)).Msg("listening")
	var renewer store.Renewer // the bodies must outlast a lane that is offline for days
	for ctx.Err() == nil {
		renewer.Renew(box)
		select {
		case err := <-failed:
			return err
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(last)
	h.storing.Lock()      // what has arrived is stored, however long that takes
	return server.Close() // those still sending have been promised nothing
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, err := h.serve(w, r)
	if err == nil {
		if result.Warning != "" {
			h.Log.Warn().Msg(result.Warning)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, result) // the message is stored, whether or not the caller still listens
		return
	}
	status := statusOf(err)
	h.Log.Warn().Int("status", status).Str("peer", r.RemoteAddr).Err(err).Msg("refused a request")
	switch status {
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, err.Error(), status)
}

var (
	errMethod   = errors.New("only POST is served")
	errUnsigned = errors.New("the signature or token is wrong or missing; send X-Hub-Signature-256, or the secret as a bearer token")
	errTooLarge = fmt.Errorf("the body is over the limit of %d MiB; send a link to it", maxBody>>20)
	errSlow     = fmt.Errorf("the request took over %v to arrive, or longest of more than %d GiB at once; send it again", readTimeout, maxSpooled>>30)
	errCutShort = errors.New("the body was cut short; send it again")
	errEmpty    = errors.New("the body is empty; put the message in it")
)

func statusOf(err error) int {
	for cause, status := range map[error]int{
		errCutShort:       http.StatusBadRequest,
		errEmpty:          http.StatusBadRequest,
		errUnsigned:       http.StatusUnauthorized,
		errMethod:         http.StatusMethodNotAllowed,
		errSlow:           http.StatusRequestTimeout,
		errTooLarge:       http.StatusRequestEntityTooLarge,
		inbox.ErrTooLarge: http.StatusRequestEntityTooLarge,
		errNotText:        http.StatusUnsupportedMediaType,
		errKeyUsed:        http.StatusUnprocessableEntity,
		errNoRoom:         http.StatusInsufficientStorage,
	} {
		if errors.Is(err, cause) {
			return status
		}
	}
	return http.StatusInternalServerError
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) (result, error) {
	signature, hasToken := r.Header.Get("X-Hub-Signature-256"), h.hasToken(r)
	switch {
	case r.Method != http.MethodPost:
		return result{}, errMethod
	case !hasToken && signature == "":
		return result{}, errUnsigned
	case r.ContentLength > maxBody:
		return result{}, errTooLarge
	}
	mac, in := hmac.New(sha256.New, []byte(h.Secret)), io.Reader(http.MaxBytesReader(w, r.Body, maxBody))
	if !hasToken {
		in = io.TeeReader(in, mac)
	}
	upload, err := h.spool.receive(in)
	defer upload.close()
	switch {
	case err != nil:
		return result{}, explainUpload(err)
	case !hasToken && !hmac.Equal([]byte(signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil)))):
		return result{}, errUnsigned
	case len(upload.head) == 0:
		return result{}, errEmpty
	}

	h.storing.RLock()
	defer h.storing.RUnlock()
	if upload.rest != nil {
		h.large.Lock()
		defer h.large.Unlock()
	}
	body, err := upload.bytes()
	if err != nil {
		return result{}, explainUpload(err)
	}
	return h.store.put(r.Header, body)
}

func explainUpload(err error) error {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, ourDisk := errors.AsType[*fs.PathError](err)
	switch {
	case tooLarge:
		return errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, os.ErrClosed):
		return errSlow
	case ourDisk:
		return err
	}
	return errCutShort
}

// hasToken compares digests, so that the time taken does not tell the secret's length.
func (h *handler) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(h.Secret))
	return hmac.Equal(got[:], want[:]) && strings.EqualFold(scheme, "Bearer")
}
