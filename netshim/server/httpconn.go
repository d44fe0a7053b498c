package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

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
	stream   net.Conn // The same for greenlets. Once it is set, closing it is up to the greenlet.
	records  *records // It is nil unless the TLS is netshim's.
	unhold   func()   // It lets net/http shut down.
	handed   bool     // net/http or a handler has taken the connection.
}

func (s *site) newJob(conn net.Conn) *job {
	c := &httpConn{site: s, conn: conn, unhold: s.bridge.Hold()}
	c.httpConn = true
	c.task = s.loop.parent.Hub().NewTask(c.serve)
	c.task.BeginDozing()
	c.release = c.abandon
	return &c.job
}

// abandon closes the connection if its greenlet has not, and never will.
func (c *httpConn) abandon() {
	c.unhold()
	switch {
	case c.stream == nil:
		_ = c.conn.Close()
	case !c.task.Dead(): // The server has given up on the greenlet.
		c.Reset()
	}
}

// SetState is part of h1.Owner, as are the four below.
func (c *httpConn) SetState(state http.ConnState) {
	if state == http.StateHijacked {
		c.loop.exempt(&c.job)
	}
	if c.connState != nil {
		c.connState(c.conn, state)
	}
}

func (c *httpConn) SetRequest(t *core.Task)   { c.request.Store(t) }
func (c *httpConn) SettleTime() time.Duration { return c.loop.settle() }
func (c *httpConn) Reset()                    { h1.Reset(c.accepted) }
func (c *httpConn) MidRecord() bool           { return c.records != nil && c.records.partial() }

// serve is the greenlet. It returns each time that it dozes between requests, and is then called again.
func (c *httpConn) serve() error {
	defer func() {
		if !c.task.Dozing() {
			c.close()
		}
	}()
	resumed := c.stream != nil
	if resumed || c.open() {
		c.speaker.Load().Serve()
	}
	return nil
}

// open takes the connection as far as its first request, and reports whether that is one of HTTP/1.
func (c *httpConn) open() bool {
	socket := c.wrap()
	if c.learnAddresses(socket) != nil {
		_ = c.stream.Close() // This comes first, or a hook that asks for an address would wait as we did.
		c.SetState(http.StateNew)
		return false
	}
	ctx := c.base
	if c.connContext != nil {
		ctx = c.connContext(ctx, c.conn)
	}
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, c.stream.LocalAddr())
	c.SetState(http.StateNew)

	state, ok := c.handshake(ctx)
	if !ok {
		return false
	}
	if state != nil && !meansHTTP1(state.NegotiatedProtocol) {
		if _, bare := c.conn.(*tls.Conn); bare {
			c.handOver(ctx, c.conn, state)
		} else if fitForHTTP2(state) {
			c.handOver(ctx, c.stream, state) // Unlike a wrapper's NetConn, stream never leads past a tls.Conn.
		}
		return false
	}
	speaker := c.openHTTP1(ctx, state)
	if state == nil && c.protocols.UnencryptedHTTP2() {
		if early, ok := speaker.BeginsWith(preface); ok {
			c.speaker.Store(nil)
			speaker.Release()
			c.handOver(ctx, prefixed{c.stream, io.MultiReader(bytes.NewReader(early), c.stream)}, nil)
			return false
		}
	}
	c.unhold()
	return c.protocols.HTTP1()
}

func (c *httpConn) openHTTP1(ctx context.Context, state *tls.ConnectionState) *h1.Conn {
	speaker := &h1.Conn{
		Server: &c.http1, Conn: c.stream, Served: offhub.Served(c.stream),
		Context: ctx, TLS: state, Owner: c, MayDoze: c.onlyOurLayers(),
	}
	speaker.Open()
	c.speaker.Store(speaker)
	if c.loop.stopping.IsSet() { // The shutdown may have come too early to see speaker.
		speaker.Stop()
	}
	return speaker
}

// onlyOurLayers reports whether all from the socket up is netshim's.
func (c *httpConn) onlyOurLayers() bool {
	switch c.accepted.(type) {
	case *netshim.TCPConn, *netshim.UnixConn:
		return !c.bareTLS || c.tls == nil
	}
	return false
}

// close ends the connection, unless net/http or a handler has taken it.
func (c *httpConn) close() {
	if speaker := c.speaker.Load(); speaker != nil {
		if speaker.CutOff() && !speaker.Hijacked() {
			c.Reset()
		}
		speaker.Release()
		c.handed = speaker.Hijacked()
	}
	if c.stream != nil && !c.handed {
		_ = c.stream.Close()
		c.SetState(http.StateClosed)
	}
}

// stopConnections has the connections of HTTP/1 end once they are idle. Any goroutine may call it.
func (l *loop) stopConnections() {
	for _, j := range l.allJobs() {
		if speaker := j.speaker.Load(); speaker != nil {
			speaker.Stop()
		}
	}
}

// wrap adopts a connection of package net, and puts TLS on top. It returns what is beneath TLS, in
// a form that greenlets can use.
func (c *httpConn) wrap() (socket net.Conn) {
	if adopted, err := netshim.AdoptConn(c.conn); err == nil {
		c.conn = adopted
	}
	c.accepted = c.conn
	socket = bridge.Adopt(c.conn)
	switch {
	case c.tls == nil:
		c.stream = socket
	case c.bareTLS:
		c.conn = tls.Server(c.conn, c.tls)
		c.stream = bridge.Adopt(c.conn)
	default:
		c.records = &records{Conn: socket}
		c.conn = netshim.TLSServer(c.records, c.tls)
		c.stream = c.conn
	}
	return socket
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
	c.handed = true
	await, atRest := c.bridge.Hand(ctx, conn, state, c.SetState)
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
