package server_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// watchedListener calls accepted after each connection that it hands out.
type watchedListener struct {
	net.Listener
	accepted func()
}

func (l watchedListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err == nil {
		l.accepted()
	}
	return c, err
}

func TestLimitPausesAccepting(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		accepted := 0
		l := watchedListener{listen(), func() { accepted++ }}
		s := &server.Stream{Handler: echo, Limit: 2}
		greenlet.Spawn(func() error { return s.Serve(l) })
		addr := l.Addr().String()
		first, second, third := dial(t, addr), dial(t, addr), dial(t, addr)
		ping(t, first)
		ping(t, second)
		wantEqual(t, "accepted at the limit", accepted, 2)
		first.Close()
		ping(t, third)
	})
}

func TestLimitSpansListeners(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		running, most := 0, 0
		s := &server.Stream{Limit: 1, Handler: func(net.Conn) error {
			running++
			most = max(most, running)
			defer func() { running-- }()
			return timeshim.Sleep(time.Millisecond)
		}}
		a, _ := serve(s)
		b, _ := serve(s)
		for _, c := range []net.Conn{dial(t, a), dial(t, b), dial(t, a), dial(t, b)} {
			expectEOF(t, c)
		}
		wantEqual(t, "most handlers at once", most, 1)
	})
}

func TestServerClosesHoweverTheHandlerEnds(t *testing.T) {
	var got reports
	failure := errors.New("failure")
	testkit.Run(t, func(t *testing.T) {
		got = nil
		endings := []func() error{
			func() error { return nil },
			func() error { return io.EOF },
			func() error { return failure },
			func() error { panic(failure) },
		}
		var end func() error
		addr, _ := serve(&server.Stream{Limit: 1, Handler: func(net.Conn) error { return end() }})
		for _, end = range endings {
			expectEOF(t, dial(t, addr))
		}
		until(t, "both reports", func() bool { return len(got) == 2 })
		wantError(t, "first report", got[0], failure)
		if _, ok := errors.AsType[*hub.PanicError](got[1]); !ok {
			t.Errorf("second report is no panic: %v", got[1])
		}
	}, got.option())
}

func TestKilledServeLeavesNothing(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		before := testkit.OpenDescriptors(t)
		var serving *greenlet.Greenlet
		accepted, ended := 0, 0
		l := watchedListener{listen(), func() {
			accepted++
			if accepted == 2 {
				serving.Kill() // so the second handler is killed before it starts
			}
		}}
		s := &server.Stream{Handler: func(c net.Conn) error {
			defer func() { ended++ }()
			err := echo(c)
			return errors.Join(err, greenlet.Shield(func() error { send(c, "bye"); return nil }))
		}}
		serving = greenlet.Spawn(func() error { return s.Serve(l) })
		started := dial(t, l.Addr().String())
		ping(t, started)
		unstarted := dial(t, l.Addr().String())

		wantError(t, "Serve", serving.Join(), hub.ErrKilled)
		wantEqual(t, "handlers that ran and ended", ended, 1)
		wantEqual(t, "descriptors, of which two are the clients'", testkit.OpenDescriptors(t), before+2)
		expect(t, started, "bye")
		expectEOF(t, started)
		expectEOF(t, unstarted)
	})
}

func TestClosedListenerEndsServe(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		l := listen()
		serving := greenlet.Spawn(func() error { return (&server.Stream{Handler: echo}).Serve(l) })
		c := dial(t, l.Addr().String())
		ping(t, c)
		l.Close()
		wantError(t, "Serve", serving.Join(), net.ErrClosed)
		expectEOF(t, c)
	})
}

func TestShutdownFromAPlainGoroutineWaitsForHandlers(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := &server.Stream{Handler: echo, Limit: 1}
		addr, serving := serve(s)
		c := dial(t, addr)
		ping(t, c)
		done := make(chan error, 1)
		go func() { done <- s.Shutdown(ample) }()
		until(t, "the listener to close", func() bool {
			late, err := netshim.Dial("tcp", addr)
			if err == nil {
				late.Close()
			}
			return errors.Is(err, errno.ConnRefused)
		})
		ping(t, c)
		if !s.Stopping() || serving.Dead() || len(done) > 0 {
			t.Error("the shutdown did not wait for the handler")
		}
		c.Close()
		err, _, _ := hub.Recv(done)
		wantError(t, "Shutdown", err, nil)
		wantError(t, "Serve", serving.Join(), nil)

		l := listen()
		wantError(t, "a later Serve", s.Serve(l), nil)
		wantError(t, "closing its listener", l.Close(), net.ErrClosed)
	})
}

func TestShutdownKillsAfterGrace(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := &server.Stream{Handler: echo}
		addr, serving := serve(s)
		c := dial(t, addr)
		ping(t, c)
		wantError(t, "Shutdown", s.Shutdown(time.Millisecond), hub.ErrTimeout)
		wantError(t, "Serve", serving.Join(), nil)
		expectEOF(t, c)

		idle := &server.Stream{Handler: echo}
		serve(idle)
		wantError(t, "Shutdown with no handler and no grace", idle.Shutdown(0), nil)
	})
}

func TestHandlerMayShutItsServerDown(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := new(server.Stream)
		s.Handler = func(c net.Conn) error {
			defer send(c, "done")
			return s.Shutdown(ample)
		}
		addr, serving := serve(s)
		expect(t, dial(t, addr), "done")
		wantError(t, "Serve", serving.Join(), nil)
	})
}

func TestSilentTLSClientStallsNobody(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		s := &server.Stream{TLSConfig: serverTLS, HandshakeTimeout: time.Hour, Handler: func(c net.Conn) error {
			wantEqual(t, "handshake done", c.(*netshim.TLSConn).ConnectionState().HandshakeComplete, true)
			return echo(c)
		}}
		addr, serving := serve(s)
		silent := dial(t, addr)
		ping(t, netshim.TLSClient(dial(t, addr), clientTLS))
		serving.Kill()
		expectEOF(t, silent)
	})
}

func TestHandshakesTimeOutWithOneReport(t *testing.T) {
	serverTLS, _ := testcert.New(t)
	var got reports
	testkit.Run(t, func(t *testing.T) {
		got = nil
		addr, _ := serve(&server.Stream{TLSConfig: serverTLS, HandshakeTimeout: time.Millisecond, Limit: 1, Handler: func(net.Conn) error {
			return errors.New("ran without a handshake")
		}})
		for range 5 {
			expectEOF(t, dial(t, addr))
		}
		if len(got) != 1 || !errors.Is(got[0], hub.ErrTimeout) {
			t.Errorf("got reports %v, want one timeout", got)
		}
	}, got.option())
}

func TestDatagramRepliesDuringShutdown(t *testing.T) {
	testkit.NeedNetwork(t, "udp")
	testkit.Run(t, func(t *testing.T) {
		var release syncshim.Event
		started := 0
		d := &server.Datagram{Limit: 2, Handler: func(c net.PacketConn, data []byte, from net.Addr) error {
			started++
			must(0, release.Wait())
			_, err := c.WriteTo(data, from)
			return err
		}}
		socket := must(netshim.ListenPacket("udp", "127.0.0.1:0"))
		serving := greenlet.Spawn(func() error { return d.Serve(socket) })
		c := must(netshim.Dial("udp", socket.LocalAddr().String()))
		defer c.Close()
		for _, text := range []string{"one", "two", "over the limit"} {
			send(c, text)
		}
		until(t, "two handlers", func() bool { return started >= 2 })
		greenlet.SpawnLater(time.Millisecond, func() error { release.Set(); return nil })
		wantError(t, "Shutdown", d.Shutdown(ample), nil)
		wantError(t, "closing the socket", socket.Close(), net.ErrClosed)
		wantError(t, "Serve", serving.Join(), nil)
		wantEqual(t, "handlers started", started, 3)
		expect(t, c, "one")
		expect(t, c, "two")
		expect(t, c, "over the limit")
	})
}

func TestMisuseNamesTheCure(t *testing.T) {
	check := func(t *testing.T, err error, cure string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cure) {
			t.Errorf("got error %v, want one that says %q", err, cure)
		}
	}
	check(t, (&server.Stream{Handler: echo}).Serve(listen()), "hub.Run")
	testkit.Run(t, func(t *testing.T) {
		check(t, new(server.Stream).Serve(listen()), "Handler is nil")
		check(t, new(server.Datagram).Serve(nil), "ListenPacket")
		check(t, (&server.Stream{Handler: echo, Limit: -1}).Serve(listen()), "0 for no limit")
		check(t, (&server.Stream{Handler: echo, TLSConfig: &tls.Config{}}).Serve(listen()), "set Certificates")
		check(t, (&server.Stream{Handler: echo}).Serve(must(net.Listen("tcp", "127.0.0.1:0"))), "package netshim")
		check(t, new(server.HTTP).Serve(listen()), "Handler is nil")
		check(t, (&server.HTTP{Handler: http.NotFoundHandler(), Limit: -1}).Serve(listen()), "0 for no limit")
		for cure, l := range map[string]net.Listener{
			"set TLSConfig":   tls.NewListener(listen(), &tls.Config{}),
			"package netshim": struct{ net.Listener }{must(net.Listen("tcp", "127.0.0.1:0"))},
		} {
			c := dial(t, l.Addr().String())
			check(t, (&server.Stream{Handler: echo}).Serve(l), cure)
			expectEOF(t, c)
		}
	})
}
