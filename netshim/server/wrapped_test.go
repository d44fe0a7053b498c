package server_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
)

// A wrapping listener passes each connection through wrap.
type wrapping struct {
	net.Listener
	wrap func(net.Conn) net.Conn
}

func (l wrapping) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(c), nil
}

// serveWrapped starts s behind a listener of package net, and returns its address.
func serveWrapped(s *server.HTTP, wrap func(net.Conn) net.Conn) string {
	l := wrapping{must(net.Listen("tcp", "127.0.0.1:0")), wrap}
	begin(s, l)
	return l.Addr().String()
}

// A proxied connection learns its peer from the first line, as in the PROXY protocol.
type proxied struct {
	net.Conn
	in   *bufio.Reader
	peer func() string
}

func newProxied(c net.Conn) net.Conn {
	in := bufio.NewReader(c)
	return proxied{c, in, sync.OnceValue(func() string {
		line, _ := in.ReadString('\n') // the next read fails too
		return strings.TrimSpace(line)
	})}
}

func (c proxied) RemoteAddr() net.Addr       { return &net.UnixAddr{Name: c.peer()} }
func (c proxied) LocalAddr() net.Addr        { c.peer(); return c.Conn.LocalAddr() }
func (c proxied) Read(p []byte) (int, error) { c.peer(); return c.in.Read(p) }

func TestAddressesThatBlockHoldUpNobodyElse(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		newServer := func(headerTimeout time.Duration) *server.HTTP {
			return &server.HTTP{
				HeaderTimeout: headerTimeout,
				Handler:       http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { send(w, r.RemoteAddr) }),
				Configure:     func(srv *http.Server) { srv.ConnState = func(c net.Conn, _ http.ConnState) { c.RemoteAddr() } },
			}
		}
		s := newServer(-1)
		addr := serveWrapped(s, newProxied)
		silent, c := dial(t, addr), dial(t, addr)
		send(c, "far away\n"+getRoot)
		wantEqual(t, "peer", readReply(bufio.NewReader(c)).text, "far away")
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
		expectEOF(t, silent)
		expectEOF(t, dial(t, serveWrapped(newServer(time.Millisecond), newProxied)))
	})
}

// A blocked connection's Writes wait for an event.
type blocked struct {
	net.Conn
	until *syncshim.Event
}

func (c blocked) Write(p []byte) (int, error) {
	must(0, c.until.Wait())
	return c.Conn.Write(p)
}

func TestWriteToAWrappedConnectionParks(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		addr := serveWrapped(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			wantEqual(t, "Flush gives way", givesWay(1, w.(http.Flusher).Flush), true)
		})}, func(c net.Conn) net.Conn { return struct{ net.Conn }{c} })
		c := dial(t, addr)
		send(c, getRoot)
		must(0, readReply(bufio.NewReader(c)).err)
	})
}

func TestHijackedWriteSwitchesOnlyInALongFeed(t *testing.T) {
	eachRoute(t, func(t *testing.T, via route) {
		if runtime.GOOS == "windows" && !via.wrapped {
			t.Skip("every Write switches on Windows")
		}
		addr := via.serve(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			c := hijack(w)
			defer c.Close()
			write := func() { send(c, "x") }
			wantEqual(t, "a burst gives way", givesWay(500, write), false)
			wantEqual(t, "a feed gives way", givesWay(5000, write), true)
		})})
		c := via.secure(dial(t, addr))
		send(c, getRoot)
		must(io.ReadAll(c))
	})
}

func TestHijackedWrappedConnectionDeliversWhatWasWritten(t *testing.T) {
	text := bytes.Repeat([]byte("0123456789"), 300_000)
	testkit.Run(t, func(t *testing.T) {
		for _, size := range []int{10, len(text)} {
			var unblock syncshim.Event
			addr := serveWrapped(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				c := hijack(w)
				greenlet.Spawn(func() error { // it runs once Write waits for room, or else after Close
					unblock.Set()
					return nil
				})
				must(c.Write(text[:size]))
				wantError(t, "Close", c.Close(), nil)
				wantError(t, "a second Close", c.Close(), net.ErrClosed)
			})}, func(c net.Conn) net.Conn { return blocked{c, &unblock} })
			c := dial(t, addr)
			send(c, getRoot)
			wantEqual(t, "whole", bytes.Equal(must(io.ReadAll(c)), text[:size]), true)
		}
	})
}

// A noticingClose connection sets an event when it is closed.
type noticingClose struct {
	net.Conn
	closed *syncshim.Event
}

func (c noticingClose) Close() error {
	c.closed.Set()
	return c.Conn.Close()
}

func TestHijackedWrappedConnectionGivesUpOnAStalledClient(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var closed syncshim.Event
		addr := serveWrapped(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			c := hijack(w)
			must(0, c.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
			wantError(t, "Write", flood(c), os.ErrDeadlineExceeded)
			c.Close()
		})}, func(c net.Conn) net.Conn { return noticingClose{c, &closed} })
		send(dial(t, addr), getRoot)
		until(t, "the connection to be closed", closed.IsSet)
	})
}

func TestCallbackFlushesAResponse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("every Write switches on Windows")
	}
	eachRoute(t, func(t *testing.T, via route) {
		addr := via.serve(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			emit := func(text string) {
				send(w, text)
				wantError(t, "Flush", http.NewResponseController(w).Flush(), nil)
			}
			for range 100 {
				var flushed syncshim.Event
				must(0, hub.Current().Post(func() {
					emit("callback ")
					flushed.Set()
				}))
				must(0, flushed.Wait())
				emit("handler ")
			}
		})})
		c := via.secure(dial(t, addr))
		send(c, getRoot)
		wantEqual(t, "body", readReply(bufio.NewReader(c)).text, strings.Repeat("callback handler ", 100))
	})
}

// A fussy connection is as a tls.Conn: its NetConn leads to the socket, and a Write that has timed
// out leaves it broken.
type fussy struct {
	*netshim.TLSConn
	t *testing.T
}

func (c fussy) SetWriteDeadline(deadline time.Time) error {
	if left := time.Until(deadline); left > 0 && left < 30*time.Minute {
		c.t.Errorf("a Write was given only %v", left)
	}
	return c.TLSConn.SetWriteDeadline(deadline)
}

func TestWrapperOfTLSGetsTheWholeLimitInHTTP2(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	serverTLS.NextProtos = []string{"h2"}
	testkit.Run(t, func(t *testing.T) {
		l := wrapping{listen(), func(c net.Conn) net.Conn {
			secure := netshim.TLSServer(c, serverTLS)
			must(0, secure.Handshake())
			return fussy{secure, t}
		}}
		s := serveSite(l, clientTLS, &server.HTTP{ProgressTimeout: time.Hour, Handler: http.NotFoundHandler()})
		defer s.stop(t)
		s.url = "https://" + s.addr
		wantEqual(t, "version", s.get("/").ProtoMajor, 2)
	})
}
