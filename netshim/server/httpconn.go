package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport/offhub"
	"github.com/greenhub/greenhub/netshim"
)

// preface begins HTTP/2 in the clear, and no request of HTTP/1.
const preface = "PRI * HTTP/2.0"

// An httpConn is a connection of an HTTP server, and its greenlet.
type httpConn struct {
	*site
	job
	accepted net.Conn // beneath TLS
	conn     net.Conn // as hooks see it
	records  *records // nil unless the TLS is netshim's
	unhold   func()   // lets net/http shut down
	disowned bool     // another closes it
}

func (s *site) newJob(conn net.Conn) *job {
	c := &httpConn{site: s, conn: conn, unhold: s.bridge.Hold()}
	c.httpConn, c.task = true, s.loop.parent.Hub().NewTask(c.serve)
	c.release = func() {
		c.unhold()
		switch {
		case !c.disowned:
			_ = conn.Close()
		case !c.task.Dead(): // it has been given up
			h1.Reset(c.accepted)
		}
	}
	return &c.job
}

func (c *httpConn) setState(state http.ConnState) {
	if state == http.StateHijacked {
		c.loop.exempt(&c.job)
	}
	if c.connState != nil {
		c.connState(c.conn, state)
	}
}

func (c *httpConn) serve() error {
	socket, stream := c.wrap()
	c.disowned = true // from here on, by this greenlet, since closing may wait
	handed := false
	defer func() {
		if !handed {
			_ = stream.Close()
			c.setState(http.StateClosed)
		}
	}()
	if c.learnAddresses(socket) != nil {
		_ = stream.Close() // first, or a hook that asks for an address would wait as we did
		c.setState(http.StateNew)
		return nil
	}
	ctx := c.base
	if c.connContext != nil {
		ctx = c.connContext(ctx, c.conn)
	}
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, stream.LocalAddr())
	c.setState(http.StateNew)

	state, ok := c.handshake(ctx)
	if !ok {
		return nil
	}
	if state != nil && !slices.Contains([]string{"", "http/1.1", "http/1.0"}, state.NegotiatedProtocol) {
		if _, bare := c.conn.(*tls.Conn); bare {
			handed = true
			c.handOver(ctx, c.conn, state)
		} else if fitForHTTP2(state) {
			handed = true
			c.handOver(ctx, stream, state) // unlike a wrapper's NetConn, it never leads past a tls.Conn
		}
		return nil
	}
	conn := &h1.Conn{
		Server: &c.http1, Conn: stream, Socket: c.accepted, Served: offhub.Served(stream),
		Context: ctx, TLS: state, SetState: c.setState, Request: &c.request,
	}
	if c.records != nil {
		conn.MidRecord = c.records.partial
	}
	conn.Open()
	defer conn.Release()
	hub := core.CurrentHub()
	defer c.loop.stopping.OnReady(func() { conn.Stop(c.loop.settle(), hub.Now()) })()
	if state == nil && c.protocols.UnencryptedHTTP2() {
		if early, ok := conn.BeginsWith(preface); ok {
			handed = true
			conn.Release()
			c.handOver(ctx, prefixed{stream, io.MultiReader(bytes.NewReader(early), stream)}, nil)
			return nil
		}
	}
	c.unhold()
	if c.protocols.HTTP1() {
		defer func() {
			handed = conn.Hijacked()
			if !handed && conn.CutOff() {
				h1.Reset(c.accepted)
			}
		}()
		conn.Serve()
	}
	return nil
}

// wrap adopts a connection of package net, and puts TLS on top. It returns what is beneath TLS and
// the whole, in forms that greenlets can use.
func (c *httpConn) wrap() (socket, stream net.Conn) {
	if adopted, err := netshim.AdoptConn(c.conn); err == nil {
		c.conn = adopted
	}
	c.accepted = c.conn
	socket = offhub.Conn(c.conn)
	switch {
	case c.tls == nil:
		return socket, socket
	case c.bareTLS:
		c.conn = tls.Server(c.conn, c.tls)
		return socket, offhub.Conn(c.conn)
	}
	c.records = &records{Conn: socket}
	c.conn = netshim.TLSServer(c.records, c.tls)
	return socket, c.conn
}

// learnAddresses waits until socket knows its addresses. Behind a listener that speaks the PROXY
// protocol, those come from the client, so the wait is bounded as a handshake is.
func (c *httpConn) learnAddresses(socket net.Conn) error {
	foreign, ok := socket.(interface{ AwaitAddresses() error })
	if !ok {
		return nil
	}
	return c.inHandshakeTime(foreign.AwaitAddresses)
}

// handshake returns a nil state for a connection in the clear. TLS's callbacks see ctx's values.
func (c *httpConn) handshake(ctx context.Context) (state *tls.ConnectionState, ok bool) {
	var handshake func() error
	switch conn := c.conn.(type) {
	case *netshim.TLSConn:
		handshake = conn.Handshake
	case *tls.Conn:
		handshake = func() error {
			_, err := wait.Detach("TLS handshake", func(ctx context.Context) (struct{}, error) { return struct{}{}, conn.HandshakeContext(ctx) })
			return err
		}
	}
	if handshake != nil {
		err := core.WithContext(context.WithoutCancel(ctx), func() error { return c.inHandshakeTime(handshake) })
		if err != nil {
			c.refuseHandshake(err)
			return nil, false
		}
	}
	if secure, ok := c.conn.(interface{ ConnectionState() tls.ConnectionState }); ok {
		state = new(secure.ConnectionState())
	}
	return state, true
}

// inHandshakeTime calls handshake under the header's time limit. A shutdown ends it early,
// unless the peer has spoken.
func (c *httpConn) inHandshakeTime(handshake func() error) error {
	return core.WithCancel(func(cancel func(error)) error {
		hub := core.CurrentHub()
		silence := hub.NewTimer(nil, func() {
			if c.records == nil || !c.records.heard {
				cancel(fault.KillError(errStopped))
			}
		})
		defer silence.Stop()
		defer c.loop.stopping.OnReady(func() { silence.Reset(c.loop.settle()) })()
		return limitHandshake(c.http1.Config.ReadHeaderTimeout, handshake)
	})
}

func (c *httpConn) refuseHandshake(err error) {
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil && 'A' <= record.RecordHeader[0] && record.RecordHeader[0] <= 'Z' {
		_, _ = io.WriteString(record.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n") // the send buffer is empty
	}
	switch log := c.http1.Config.ErrorLog; {
	case fault.IsKill(err), errors.Is(err, context.Canceled):
	case log != nil:
		log.Printf("http: TLS handshake error from %v: %v", c.conn.RemoteAddr(), err)
	case !errors.Is(err, io.EOF): // a peer that leaves without a word is commonly a health check
		c.failedHandshakes.report(fmt.Errorf("server: TLS handshake with %v: %w", c.conn.RemoteAddr(), err))
	}
}

// fitForHTTP2 makes the checks of RFC 9113, section 9.2, since net/http does not see netshim's TLS.
func fitForHTTP2(s *tls.ConnectionState) bool {
	suite := tls.CipherSuiteName(s.CipherSuite)
	strong := strings.Contains(suite, "ECDHE") && (strings.Contains(suite, "GCM") || strings.Contains(suite, "CHACHA20"))
	return s.NegotiatedProtocol == "h2" && (s.Version > tls.VersionTLS12 || s.Version == tls.VersionTLS12 && strong)
}

// handOver waits while net/http serves conn. If killed, it leaves the requests under way to be answered.
func (c *httpConn) handOver(ctx context.Context, conn net.Conn, state *tls.ConnectionState) {
	await, atRest := c.bridge.Hand(ctx, conn, state, c.setState)
	c.atRest.Store(&atRest)
	if c.loop.untilStopping(await) != nil && c.loop.stopping.IsSet() {
		_, _ = core.Timeout(c.loop.settle(), false, await)
		c.unhold()
		_ = await()
	}
}

// A prefixed is a connection with what has been read from it put back.
type prefixed struct {
	net.Conn
	reader io.Reader
}

func (p prefixed) Read(b []byte) (int, error) { return p.reader.Read(b) }

func (p prefixed) CloseWrite() error { return h1.CloseWrite(p.Conn) }

// NetConn leads netshim to the socket.
func (p prefixed) NetConn() net.Conn { return p.Conn }
