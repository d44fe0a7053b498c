// Package websockets serves gorilla/websocket and coder/websocket from greenlets. The parent
// directory runs these tests again in a patched build. Those named NeedsPatch show a native
// wait in the plain build, and none in that one.
package websockets

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/greenhub/greenhub/compat/internal/host"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

const messages = 500

// tooMuch is more than the kernel takes for a client that does not read.
var tooMuch = make([]byte, 32<<20)

// A transport is a way to reach the server.
type transport struct {
	listen host.ListenFunc
	secure bool
}

var plain = transport{listen: netshim.Listen}

// A wrapped listener hides the type of its connections, as one that limits or counts them does.
type wrapped struct{ net.Listener }

func listenWrapped(network, address string) (net.Listener, error) {
	l, err := net.Listen(network, address)
	return wrapped{l}, err
}

func (l wrapped) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return struct{ net.Conn }{c}, err
}

func eachTransport(t *testing.T, body func(*testing.T, transport)) {
	for name, listen := range map[string]host.ListenFunc{"netshim": netshim.Listen, "net": net.Listen, "wrapped": listenWrapped} {
		t.Run(name, func(t *testing.T) { body(t, transport{listen, false}) })
		t.Run(name+" with TLS", func(t *testing.T) { body(t, transport{listen, true}) })
	}
}

// connect serves one request with handler, and returns its client and its outcome.
func (tr transport) connect(t *testing.T, handler func(http.ResponseWriter, *http.Request) error) (*gorilla.Conn, <-chan error) {
	t.Helper()
	outcome := make(chan error, 1)
	srv := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { outcome <- handler(w, r) })}
	scheme, dialer := "ws://", gorilla.Dialer{HandshakeTimeout: host.WaitLimit}
	if tr.secure {
		certificate, roots := host.Certificate(), x509.NewCertPool()
		roots.AddCert(certificate.Leaf)
		srv.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
		scheme, dialer.TLSClientConfig = "wss://", &tls.Config{RootCAs: roots}
	}
	client, response, err := dialer.Dial(scheme+host.Serve(t, srv, tr.listen), nil)
	check(t, err)
	t.Cleanup(func() { client.Close() })
	check(t, errors.Join(response.Body.Close(), client.NetConn().SetDeadline(time.Now().Add(host.WaitLimit))))
	return client, outcome
}

// pingAndEcho sends a ping with each message, and wants them all answered. It does not wait
// for the answers, so the server's reader meets pings while its writer is busy.
func pingAndEcho(t *testing.T, client *gorilla.Conn) {
	t.Helper()
	pongs := 0
	client.SetPongHandler(func(string) error { pongs++; return nil })
	sent := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < messages && err == nil; i++ {
			err = errors.Join(client.WriteMessage(gorilla.PingMessage, nil), client.WriteMessage(gorilla.TextMessage, fmt.Append(nil, i)))
		}
		sent <- err
	}()
	for i := range messages {
		if _, echo, err := client.ReadMessage(); err != nil || string(echo) != fmt.Sprint(i) {
			t.Fatalf("message %d came back as %q, %v", i, echo, err)
		}
	}
	check(t, host.Await(t, sent))
	if pongs != messages {
		t.Errorf("%d of %d pings were answered", pongs, messages)
	}
	check(t, client.WriteMessage(gorilla.CloseMessage, gorilla.FormatCloseMessage(gorilla.CloseNormalClosure, "")))
	if _, _, err := client.ReadMessage(); !gorilla.IsCloseError(err, gorilla.CloseNormalClosure) {
		t.Errorf("the close was answered with %v", err)
	}
}

// leaveWaiting runs fn in a new greenlet, until that has nothing to do but wait.
func leaveWaiting(fn func()) (*greenlet.Greenlet, error) {
	return greenlet.Spawn(func() error { fn(); return nil }), greenlet.WaitIdle()
}

// needsPatch checks that wait keeps other greenlets from running, unless the build is patched.
func needsPatch(wait func()) error {
	othersRan := false
	greenlet.SpawnLater(50*time.Millisecond, func() error { othersRan = true; return nil })
	wait()
	if othersRan != monkey.Patched() {
		return fmt.Errorf("other greenlets ran: %t; patched: %t", othersRan, monkey.Patched())
	}
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
