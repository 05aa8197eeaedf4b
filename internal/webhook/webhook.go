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

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/store"
	"sidedoor/lane"
)

// EnvSecret names the variable that holds the shared secret.
const EnvSecret = "SIDEDOOR_WEBHOOK_SECRET"

const (
	maxBody     = 25 << 20 // as at GitHub
	readTimeout = 10 * time.Second
)

// A refusal is an error with its HTTP status. Any other error is the server's own.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

var (
	errCutShort = refusal{http.StatusBadRequest, "the body was cut short; send it again"}
	errEmpty    = refusal{http.StatusBadRequest, "the body is empty; put the message in it"}
	errUnsigned = refusal{http.StatusUnauthorized, "the signature or token is wrong or missing; send X-Hub-Signature-256, or the secret as a bearer token"}
	errMethod   = refusal{http.StatusMethodNotAllowed, "only POST is served"}
	errSlow     = refusal{http.StatusRequestTimeout, fmt.Sprintf("the request took over %v to arrive, or longest of more than %d GiB at once; send it again", readTimeout, maxSpooled>>30)}
	errTooLarge = refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d MiB; send a link to it", maxBody>>20)}
	errNotText  = refusal{http.StatusUnsupportedMediaType, "the lane is on another machine, where only UTF-8 text can go; send a link to the body"}
	errKeyUsed  = refusal{http.StatusUnprocessableEntity, "another body was stored under this Idempotency-Key or X-GitHub-Delivery, so this one was not; send it under a new key"}
	errNoRoom   = refusal{http.StatusInsufficientStorage, fmt.Sprintf("the bodies of unread mail have reached the limit of %d files or %d GiB; read the lane's mail to make room", maxBodies.Files, maxBodies.Bytes>>30)}
)

type handler struct {
	lane   *lane.Lane // the sender
	box    store.Box  // of the target
	secret []byte
	spool  spool
	bodies bodies

	storing sync.RWMutex // held, shared, by each request that has proved itself
	large   sync.Mutex   // held while a large body is in memory
	keyed   sync.Mutex   // held while a delivery with a key is stored
	ids     storedIDs    // under keyed; nil until it is needed
}

// Serve takes mail for a lane at an address until ctx ends, then finishes the requests under way.
func Serve(ctx context.Context, s lane.Settings, address string, to inbox.Name, secret string) error {
	s.Name = mailbox.Webhook
	sender, err := lane.New(s)
	if err != nil {
		return err
	}
	box := store.BoxOf(s.Folder, to)
	if err := box.Create(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	h := &handler{lane: sender, box: box, secret: []byte(secret), spool: spool{box: box, limit: maxSpooled}}
	server := &http.Server{Handler: h, ReadTimeout: readTimeout, WriteTimeout: 3 * readTimeout, MaxHeaderBytes: 32 << 10, ErrorLog: stdlog.New(s.Log, "", 0)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	s.Log.Info().Stringer("address", listener.Addr()).Str("to", string(to)).Msg("listening")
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
			h.lane.Log.Warn().Msg(result.Warning)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, result) // the message is stored, whether or not the caller still listens
		return
	}
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	} else if errors.Is(err, inbox.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	h.lane.Log.Warn().Int("status", status).Str("peer", r.RemoteAddr).Err(err).Msg("refused a request")
	switch status {
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, err.Error(), status)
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
	mac, in := hmac.New(sha256.New, h.secret), io.Reader(http.MaxBytesReader(w, r.Body, maxBody))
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
	return h.store(r.Header, body)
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
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256(h.secret)
	return hmac.Equal(got[:], want[:]) && strings.EqualFold(scheme, "Bearer")
}
