// Package host runs an HTTP server in a hub, for tests whose clients are plain goroutines.
package host

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim/server"
)

// WaitLimit bounds every wait in these tests.
const WaitLimit = 30 * time.Second

// A ListenFunc is net.Listen or netshim.Listen.
type ListenFunc func(network, address string) (net.Listener, error)

// Serve runs srv on loopback until t ends, and returns its address.
func Serve(t *testing.T, srv *server.HTTP, listen ListenFunc) string {
	t.Helper()
	listener, err := listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- hub.Run(func() error { return srv.Serve(listener) }) }()
	t.Cleanup(func() {
		stopped := make(chan error, 1)
		go func() { stopped <- errors.Join(srv.Shutdown(WaitLimit/2), <-served) }()
		if err := Await(t, stopped); err != nil {
			t.Errorf("server: %v", err)
		}
	})
	return listener.Addr().String()
}

// Await receives from c, or fails t.
func Await[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(WaitLimit):
		t.Fatal("the hub seems frozen")
	}
	return value
}

// Certificate returns a self-signed certificate for 127.0.0.1, with its Leaf set.
func Certificate() tls.Certificate {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	certificate := donor.TLS.Certificates[0]
	certificate.Leaf = donor.Certificate()
	return certificate
}
