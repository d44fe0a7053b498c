package server_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// connect returns n clients that have each sent request.
func connect(t *testing.T, addr string, n int, request string) (clients []net.Conn) {
	for range n {
		c := dial(t, addr)
		send(c, request)
		clients = append(clients, c)
	}
	return clients
}

type streamServer interface {
	Serve(net.Listener) error
	Shutdown(time.Duration) error
}

// answer is what the servers of eachServer begin their replies with.
const answer = "HTTP/1.1 200"

// eachServer runs body with servers that do work for one client at a time, on listeners with and
// without a wrapper.
func eachServer(t *testing.T, work func() error, body func(*testing.T, streamServer, net.Listener)) {
	for _, kind := range []string{"stream", "stream-wrapped", "http", "http-wrapped"} {
		t.Run(kind, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				var s streamServer = &server.Stream{Limit: 1, Handler: func(c net.Conn) error {
					_, _ = io.ReadFull(c, make([]byte, len(getRoot))) // a client may leave
					err := work()
					_, _ = io.WriteString(c, answer)
					return err
				}}
				if strings.HasPrefix(kind, "http") {
					s = &server.HTTP{Limit: 1, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { _ = work() })}
				}
				l := listen()
				if strings.HasSuffix(kind, "wrapped") {
					l = struct{ net.Listener }{l}
				}
				body(t, s, l)
			})
		})
	}
}

func begin(s streamServer, l net.Listener) *greenlet.Greenlet {
	defer func() { must(0, greenlet.Yield()) }()
	return greenlet.Spawn(func() error { return s.Serve(l) })
}

func briefWork() error { return timeshim.Sleep(time.Millisecond) }

func TestShutdownServesTheBacklog(t *testing.T) {
	eachServer(t, briefWork, func(t *testing.T, s streamServer, l net.Listener) {
		clients := connect(t, l.Addr().String(), 20, getRoot)
		serving := begin(s, l)
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
		wantError(t, "Serve", serving.Join(), nil)
		for _, c := range clients {
			expect(t, c, answer)
		}
	})
}

func TestShutdownEndsWhileClientsKeepComing(t *testing.T) {
	eachServer(t, greenlet.Yield, func(t *testing.T, s streamServer, l net.Listener) {
		clients := connect(t, l.Addr().String(), 5, getRoot)
		serving := begin(s, l)
		newcomers := greenlet.Spawn(func() error {
			for timeshim.Sleep(5*time.Millisecond) == nil {
				if c, err := netshim.Dial("tcp", l.Addr().String()); err == nil {
					c.Close()
				}
			}
			return nil
		})
		defer newcomers.Kill()
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
		wantError(t, "Serve", serving.Join(), nil)
		for _, c := range clients {
			expect(t, c, answer)
		}
	})
}

func TestShutdownCountsTheClientsThatItCutOff(t *testing.T) {
	sim.Explore(t, func() error {
		s := &server.Stream{Limit: 1, Handler: func(net.Conn) error { return timeshim.Sleep(time.Hour) }}
		addr, serving := serveSimulated(s, 4)
		err := s.Shutdown(time.Minute)
		if !errors.Is(err, hub.ErrTimeout) || !strings.Contains(err.Error(), "1 handlers and 3 waiting clients") {
			return fmt.Errorf("Shutdown of %s gave: %w", addr, err)
		}
		return serving.Join()
	}, sim.WithSeeds(20))
}

// serveSimulated starts s, and returns once n clients have connected.
func serveSimulated(s *server.Stream, n int) (addr string, serving *greenlet.Greenlet) {
	addr, serving = serve(s)
	for range n {
		must(netshim.Dial("tcp", addr))
	}
	must(0, timeshim.Sleep(time.Second))
	return addr, serving
}

func TestHandlerThatShutsDownLeavesItsRoomToTheBacklog(t *testing.T) {
	sim.Explore(t, func() error {
		s, served := &server.Stream{Limit: 1}, 0
		s.Handler = func(net.Conn) error {
			served++
			if served > 1 {
				return nil
			}
			must(0, timeshim.Sleep(time.Minute))
			return s.Shutdown(time.Minute)
		}
		_, serving := serveSimulated(s, 5)
		if err := serving.Join(); err != nil || served != 5 {
			return errors.Join(err, fmt.Errorf("served %d of 5", served))
		}
		return nil
	}, sim.WithSeeds(20))
}

func TestShutdownServesQueuedDatagrams(t *testing.T) {
	scenario := func(awaitArrival func()) error {
		served := 0
		d := &server.Datagram{Limit: 1, Handler: func(net.PacketConn, []byte, net.Addr) error {
			served++
			return briefWork()
		}}
		socket := must(netshim.ListenPacket("udp", "127.0.0.1:0"))
		c := must(netshim.Dial("udp", socket.LocalAddr().String()))
		defer c.Close()
		for range 20 {
			send(c, "job")
		}
		awaitArrival()
		serving := greenlet.Spawn(func() error { return d.Serve(socket) })
		must(0, greenlet.WaitIdle())
		if err := errors.Join(d.Shutdown(ample), serving.Join()); err != nil || served != 20 {
			return errors.Join(err, fmt.Errorf("served %d of 20", served))
		}
		return nil
	}
	passVirtualTime := func() { must(0, timeshim.Sleep(50*time.Millisecond)) }
	sim.Explore(t, func() error { return scenario(passVirtualTime) }, sim.WithSeeds(20))
	testkit.NeedNetwork(t, "udp")
	testkit.Run(t, func(t *testing.T) { wantError(t, "scenario", scenario(flushLoopback), nil) })
}

// flushLoopback returns once the datagrams sent so far have arrived, since loopback keeps their order.
func flushLoopback() {
	socket := must(netshim.ListenPacket("udp", "127.0.0.1:0"))
	defer socket.Close()
	must(socket.WriteTo([]byte("x"), socket.LocalAddr()))
	_, _, err := socket.ReadFrom(make([]byte, 1))
	must(0, err)
}

func TestServeReportsWhatAHandlersShutdownCutOff(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := new(server.HTTP)
		s.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			wantError(t, "Shutdown", s.Shutdown(time.Millisecond), nil)
			wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrKilled)
		})
		addr, serving := serveHTTP(s)
		connect(t, addr, 1, getRoot)
		wantError(t, "Serve", serving.Join(), hub.ErrTimeout)
	})
}

func TestIdleHTTP2ConnectionDoesNotCountAsCutOff(t *testing.T) {
	const (
		emptySettings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
		goAway        = "\x00\x00\x08\x07"
	)
	testkit.Run(t, func(t *testing.T) {
		var states stateCounts
		s := &server.HTTP{Handler: http.NotFoundHandler(), Configure: func(srv *http.Server) {
			states.configure(srv)
			srv.Protocols = new(http.Protocols)
			srv.Protocols.SetUnencryptedHTTP2(true)
		}}
		addr, _ := serveHTTP(s)
		c := dial(t, addr)
		send(c, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"+emptySettings)
		states.await(t, http.StateIdle, 1)
		wantError(t, "Shutdown", s.Shutdown(time.Second), nil) // the client does not close, so the grace runs out
		wantEqual(t, "got GOAWAY", strings.Contains(string(must(io.ReadAll(c))), goAway), true)
	})
}

func TestShutdownHalfClosesAnIdleHTTP2Connection(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var halfClosed syncshim.Event
		var states stateCounts
		serverTLS, clientTLS := testcert.New(t)
		serverTLS.NextProtos = []string{"h2"}
		l := wrapping{listen(), func(c net.Conn) net.Conn {
			secure := netshim.TLSServer(c, serverTLS)
			must(0, secure.Handshake())
			return noticingCloseWrite{secure, &halfClosed}
		}}
		s := serveSite(l, clientTLS, &server.HTTP{Configure: states.configure, Handler: http.NotFoundHandler()})
		s.url = "https://" + s.addr
		wantEqual(t, "version", s.get("/").ProtoMajor, 2)
		states.await(t, http.StateIdle, 2) // the first follows the preface
		wantEqual(t, "half-closed early", halfClosed.IsSet(), false)
		wantError(t, "Shutdown", s.server.Shutdown(ample), nil)
		wantEqual(t, "half-closed", halfClosed.IsSet(), true)
	})
}

// A noticingCloseWrite connection sets an event when its sending side is closed.
type noticingCloseWrite struct {
	*netshim.TLSConn
	closed *syncshim.Event
}

func (c noticingCloseWrite) CloseWrite() error {
	c.closed.Set()
	return c.TLSConn.CloseWrite()
}

func TestWaitForServeCanBeBoundedWhenAHandlerOutlastsItsKill(t *testing.T) {
	sim.Explore(t, func() error {
		var release syncshim.Event
		s := &server.HTTP{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			must(0, greenlet.Shield(release.Wait))
		})}
		addr, serving := serveHTTP(s)
		c := must(netshim.Dial("tcp", addr))
		defer c.Close()
		send(c, getRoot)
		shutdown := greenlet.SpawnLater(time.Minute, func() error {
			wantError(t, "Shutdown", s.Shutdown(time.Second), hub.ErrTimeout)
			return nil
		})
		must(greenlet.WaitAny(serving, s.WhenStopping()))
		wantError(t, "the bounded wait", greenlet.Timeout(time.Hour, serving.Join), hub.ErrTimeout)
		release.Set()
		return greenlet.JoinAll(serving, shutdown)
	}, sim.WithSeeds(3))
}
