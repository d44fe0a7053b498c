package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"

	"github.com/greenhub/greenhub/internal/http/bridge"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport/offhub"
	"github.com/greenhub/greenhub/netshim"
)

// preface begins HTTP/2 in the clear, and no request of HTTP/1.
const preface = "PRI * HTTP/2.0"

// An httpConn is a connection of an HTTP server, and its greenlet.
type httpConn struct {
	*site
	job
	accepted net.Conn // The connection beneath any TLS.
	conn     net.Conn // The connection as hooks see it.
	records  *records // It is nil unless the TLS is netshim's.
	unhold   func()   // It lets net/http shut down.
	started  bool     // The greenlet has begun, and closing the connection is up to it.
}

func (s *site) newJob(conn net.Conn) *job {
	c := &httpConn{site: s, conn: conn, unhold: s.bridge.Hold()}
	c.httpConn = true
	c.task = s.loop.parent.Hub().NewTask(c.serve)
	c.release = func() {
		c.unhold()
		switch {
		case !c.started:
			_ = conn.Close()
		case !c.task.Dead(): // The server has given up on the greenlet.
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
	c.started = true // Closing may wait, which only a living greenlet can do.
	handed := false  // It is true once net/http or a handler has taken the connection.
	defer func() {
		if !handed {
			_ = stream.Close()
			c.setState(http.StateClosed)
		}
	}()
	if c.learnAddresses(socket) != nil {
		_ = stream.Close() // This comes first, or a hook that asks for an address would wait as we did.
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
	if state != nil && !meansHTTP1(state.NegotiatedProtocol) {
		if _, bare := c.conn.(*tls.Conn); bare {
			handed = true
			c.handOver(ctx, c.conn, state)
		} else if fitForHTTP2(state) {
			handed = true
			c.handOver(ctx, stream, state) // Unlike a wrapper's NetConn, stream never leads past a tls.Conn.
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
	stopWatching := c.loop.stopping.OnReady(func() { conn.Stop(c.loop.settle(), hub.Now()) })
	defer stopWatching()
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
	socket = bridge.Adopt(c.conn)
	switch {
	case c.tls == nil:
		return socket, socket
	case c.bareTLS:
		c.conn = tls.Server(c.conn, c.tls)
		return socket, bridge.Adopt(c.conn)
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
