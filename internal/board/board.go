// Package board serves one live web page of the lanes and their mail.
//
// It listens on loopback only, and answers only under a secret path. Looking
// marks nothing, and blocked text never reaches the page. Each action names
// the message that it acts on, and touches no other.
package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"sidedoor/inbox"
	"sidedoor/lane"
)

//go:embed page
var page embed.FS

// A Board is the page of one folder. The person acts on it as lane human.
type Board struct {
	human    *lane.Lane
	listener net.Listener
	secret   string
	routes   *http.ServeMux
	// acting keeps a repeated request from passing the one that it repeats.
	acting sync.Mutex
}

// Listen starts to listen, on a loopback address or, given none, on the folder's own if that is free.
func Listen(s lane.Settings, address string) (*Board, error) {
	s.Name, s.Allow, s.Visitor = lane.Human, nil, false
	human, err := lane.New(s)
	if err != nil {
		return nil, err
	}
	tcp, err := net.ResolveTCPAddr("tcp", cmp.Or(address, ownAddress(s.Folder)))
	if err != nil || !tcp.IP.IsLoopback() {
		return nil, fmt.Errorf("the board listens only on loopback, and %q is not that; give an address such as 127.0.0.1:8790, and reach it from elsewhere by ssh -L", address)
	}
	b := &Board{human: human, secret: strings.ToLower(rand.Text()), routes: http.NewServeMux()}
	if b.listener, err = net.ListenTCP("tcp", tcp); err != nil && address == "" { // as for a second board
		b.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: tcp.IP})
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	files, _ := fs.Sub(page, "page")
	b.routes.Handle("GET /", http.FileServerFS(files))
	b.routes.HandleFunc("GET /events", b.events)
	b.routes.Handle("GET /messages", view(b.messages))
	b.routes.Handle("GET /thread", view(b.thread))
	b.routes.Handle("GET /unread", view(b.unread))
	b.routes.Handle("POST /send", action(b, b.send))
	b.routes.Handle("POST /withdraw", action(b, b.withdraw))
	b.routes.Handle("POST /reassign", action(b, b.reassign))
	b.routes.Handle("POST /read", action(b, b.markRead))
	return b, nil
}

// ownAddress is the same at each start, since a browser keeps the drafts by their port.
// The port is below those that systems hand out.
func ownAddress(folder inbox.Folder) string {
	return fmt.Sprint("127.0.0.1:", 20000+crc32.ChecksumIEEE(fmt.Append(nil, os.Getuid(), folder))%10000)
}

// URL returns the address of the page. Whoever has it is let in.
func (b *Board) URL() string { return "http://" + b.listener.Addr().String() + "/" + b.secret + "/" }

// Serve serves until ctx ends.
func (b *Board) Serve(ctx context.Context) error {
	server := &http.Server{Handler: b, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(b.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff",
		"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	secret, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !b.isOwnHost(r.Host) || r.Header.Get("Origin") != "" && r.Header.Get("Origin") != "http://"+r.Host:
		http.Error(w, "The board answers only its own page.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(secret), []byte(b.secret)) != 1:
		http.Error(w, "Open the address that 'sidedoor board' printed. It is new at each start.", http.StatusForbidden)
	case !hasSlash:
		http.Redirect(w, r, "/"+secret+"/", http.StatusFound)
	default:
		http.StripPrefix("/"+secret, b.routes).ServeHTTP(w, r)
	}
}

// isOwnHost keeps out a page whose own name has been pointed at loopback.
func (b *Board) isOwnHost(host string) bool {
	own := b.listener.Addr().(*net.TCPAddr)
	return host == own.String() || host == fmt.Sprint("localhost:", own.Port)
}
