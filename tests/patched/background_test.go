//go:build linux

package patched

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
)

// These tests are about the read that net/http's server makes in the background of a request.

const getRequest = "GET /test HTTP/1.1\r\nHost: test\r\n\r\n"

// exchange is a request in its handler, on a connection whose hub polls for it.
type exchange struct {
	w              http.ResponseWriter
	r              *http.Request
	client, server net.Conn
	replies        *bufio.Reader
}

type serverConnKey struct{}

// duringRequest calls handle as the handler of a request, and then after as its client.
// It does so with TLS and without. Any path but /test is answered with itself.
func duringRequest(t *testing.T, handle, after func(*testing.T, *exchange)) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			green(t, func() {
				var e exchange
				handled := make(chan struct{})
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path != "/test" {
						must(io.WriteString(w, r.Method+" "+r.URL.Path))
						return
					}
					defer close(handled)
					e.w, e.r = w, r
					e.server = r.Context().Value(serverConnKey{}).(net.Conn)
					handle(t, &e)
				}))
				server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
					return context.WithValue(ctx, serverConnKey{}, c)
				}
				defer server.Close()
				e.client = startAndDial(server, secure)
				defer e.client.Close()
				e.replies = bufio.NewReader(e.client)

				e.send("GET /first HTTP/1.1\r\nHost: test\r\n\r\n")
				equal(t, "first reply", e.reply(), "GET /first")
				e.send(getRequest)
				<-handled
				if after != nil {
					after(t, &e)
				}
			})
		})
	}
}

func startAndDial(server *httptest.Server, secure bool) net.Conn {
	address := server.Listener.Addr().String()
	if !secure {
		server.Start()
		return must(net.Dial("tcp", address))
	}
	server.StartTLS()
	return must(tls.Dial("tcp", address, server.Client().Transport.(*http.Transport).TLSClientConfig))
}

func (e *exchange) send(text string) { must(io.WriteString(e.client, text)) }

func (e *exchange) reply() string {
	response, err := http.ReadResponse(e.replies, nil)
	check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// readsInBackground reports whether a goroutine has been started for the read.
func readsInBackground() bool {
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	return strings.Contains(string(stacks), "(*connReader).backgroundRead")
}

func awaitBackgroundRead() {
	for !readsInBackground() {
		time.Sleep(moment)
	}
}

func TestQuietClientCostsNoBackgroundRead(t *testing.T) {
	duringRequest(t, func(t *testing.T, e *exchange) {
		time.Sleep(moment)
		equal(t, "reads in the background", readsInBackground(), false)
		check(e.r.Context().Err())
	}, func(t *testing.T, e *exchange) {
		e.reply()
		e.send("GET /next HTTP/1.1\r\nHost: test\r\n\r\n")
		equal(t, "next reply", e.reply(), "GET /next")
	})
}

func TestRequestEndsWithItsConnection(t *testing.T) {
	expire := func(c net.Conn) { check(c.SetReadDeadline(time.Now().Add(moment))) }
	for name, end := range map[string]func(*exchange){
		"the client closes":           func(e *exchange) { _ = e.client.Close() },
		"the client stops sending":    func(e *exchange) { check(e.client.(interface{ CloseWrite() error }).CloseWrite()) },
		"a greenlet closes":           func(e *exchange) { _ = e.server.Close() },
		"a goroutine closes":          func(e *exchange) { monkey.Go(func() { _ = e.server.Close() }) },
		"a greenlet sets a deadline":  func(e *exchange) { expire(e.server) },
		"a goroutine sets a deadline": func(e *exchange) { monkey.Go(func() { expire(e.server) }) },
		"the socket has left the hub": func(e *exchange) {
			monkey.Go(func() { _, _ = e.server.Write(make([]byte, 32<<20)) }) // it has to wait
			awaitBackgroundRead()
			_ = socketOf(e.client).Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			duringRequest(t, func(_ *testing.T, e *exchange) {
				notified := e.w.(http.CloseNotifier).CloseNotify() //nolint:staticcheck // it must keep working
				end(e)
				<-e.r.Context().Done()
				<-notified
			}, nil)
		})
	}
}

func socketOf(c net.Conn) net.Conn {
	if secure, ok := c.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return c
}

func TestRequestThatArrivesDuringAnotherIsServed(t *testing.T) {
	duringRequest(t, func(_ *testing.T, e *exchange) {
		e.send("GET /next HTTP/1.1\r\nHost: test\r\n\r\n")
		time.Sleep(moment)
		check(e.r.Context().Err())
	}, func(t *testing.T, e *exchange) {
		e.reply()
		equal(t, "next reply", e.reply(), "GET /next")
	})
}

func TestHijackerGetsEveryByte(t *testing.T) {
	for name, early := range map[string]string{"after silence": "", "after input": "early "} {
		t.Run(name, func(t *testing.T) {
			duringRequest(t, func(t *testing.T, e *exchange) {
				e.send(early)
				time.Sleep(moment)
				conn, buffered, err := http.NewResponseController(e.w).Hijack()
				check(err)
				defer conn.Close()
				e.send("late\n")
				equal(t, "line", must(buffered.ReadString('\n')), early+"late\n")
			}, nil)
		})
	}
}

// A write to a connection that is being read is no request, and a postponed read counts.
func TestHandlerThatTimedOutCanRespond(t *testing.T) {
	duringRequest(t, func(t *testing.T, e *exchange) {
		_ = greenlet.Timeout(moment, func() error {
			time.Sleep(2 * moment)
			must(io.WriteString(e.w, "too slow"))
			matches(t, http.NewResponseController(e.w).Flush(), nil)
			return nil
		})
	}, func(t *testing.T, e *exchange) { equal(t, "reply", e.reply(), "too slow") })
}

// Once the listener has closed, only the client can wake the hub. After that nothing can.
func TestWaitForAClientIsNoDeadlock(t *testing.T) {
	needPatch(t)
	var gone, never syncshim.Event
	err := hub.Run(func() error {
		l := listen(t)
		client := must(net.Dial("tcp", l.Addr().String()))
		server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			context.AfterFunc(r.Context(), gone.Set)
			check(l.Close())
			monkey.Go(func() {
				time.Sleep(20 * moment)
				check(client.Close())
			})
			_ = gone.Wait() // main reports a failure
		})}
		go func() { _ = server.Serve(l) }()
		time.Sleep(5 * moment) // so that the server waits for the request, on the hub's poller
		must(io.WriteString(client, getRequest))
		matches(t, gone.Wait(), nil)
		return never.Wait()
	}, hub.WithStrictDeadlock())
	matches(t, err, hub.ErrDeadlock)
}
