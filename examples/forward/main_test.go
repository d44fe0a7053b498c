package main

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs s until the hub ends, and returns its address.
func serve(t *testing.T, s *server.Stream) string {
	listener, err := netshim.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	greenlet.Spawn(func() error { return s.Serve(listener) })
	return listener.Addr().String()
}

// exchange sends a whole request, and only then reads the reply.
func exchange(t *testing.T, address, request string) string {
	conn, err := netshim.Dial("tcp", address)
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	check(t, err)
	check(t, conn.(*netshim.TCPConn).CloseWrite())
	reply, err := io.ReadAll(conn)
	check(t, err)
	return string(reply)
}

func TestReplyFollowsAHalfClose(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		target := serve(t, &server.Stream{Handler: func(c net.Conn) error {
			request, err := io.ReadAll(c)
			check(t, err)
			_, err = io.WriteString(c, "re: "+string(request))
			return err
		}})
		forwarder := newForwarder(target)
		request := strings.Repeat("0123456789", 50_000)
		if reply := exchange(t, serve(t, forwarder), request); reply != "re: "+request {
			t.Errorf("got a reply of %d bytes that is not the %d expected", len(reply), len(request)+4)
		}
		check(t, forwarder.Shutdown(10*time.Second)) // fails if a relay is left
	})
}

func TestRefusedTargetClosesTheClient(t *testing.T) {
	var reported error
	hubtest.Run(t, func() {
		closed, err := netshim.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		address := serve(t, newForwarder(closed.Addr().String()))
		check(t, closed.Close())
		if reply := exchange(t, address, ""); reply != "" {
			t.Errorf("got %q, want nothing", reply)
		}
	}, hub.WithErrorHandler(func(err error) { reported = err }))
	if !errors.Is(reported, errno.ConnRefused) {
		t.Errorf("reported %v, want a refused connection", reported)
	}
}
