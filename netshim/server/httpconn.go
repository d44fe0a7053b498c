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

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/detached"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/http1"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/netshim"
)

// preface begins HTTP/2 in the clear, and no request of HTTP/1.
const preface = "PRI * HTTP/2.0"

// An httpConn is a connection of an HTTP server, and its greenlet.
type httpConn struct {
	*site
	job
	conn     net.Conn // as hooks see it
	records  *records // nil unless the TLS is netshim's
	unhold   func()   // lets net/http shut down
	disowned bool     // another closes it
}

func (s *site) newJob(conn net.Conn) *job {
	c := &httpConn{site: s, conn: conn, unhold: s.bridge.Hold()}
	c.httpConn, c.task = true, s.loop.parent.Hub().NewTask(c.serve)
	c.release = func() {
		if c.unhold(); !c.disowned {
			_ = conn.Close()
		}
	}
	return &c.job
}

func (c *httpConn) setState(state http.ConnState) {
	if c.connState != nil {
		c.connState(c.conn, state)
	}
}

func (c *httpConn) serve() error {
	socket := c.wrap()
	stream := detached.Conn(c.conn)
	c.disowned = true // from here on, by this greenlet, since closing may wait
	handed := false
	defer func() {
		if !handed {
			_ = stream.Close()
			c.setState(http.StateClosed)
		}
	}()
	ctx := c.base
	if c.connContext != nil {
		ctx = c.connContext(ctx, c.conn)
	}
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, c.conn.LocalAddr())
	c.setState(http.StateNew)

	state, ok := c.handshake()
	if !ok {
		return nil
	}
	if state != nil && !slices.Contains([]string{"", "http/1.1", "http/1.0"}, state.NegotiatedProtocol) {
		if _, bare := c.conn.(*tls.Conn); bare || fitForHTTP2(state) {
			handed = true
			c.handOver(ctx, c.conn, state)
		}
		return nil
	}
	conn := &http1.Conn{Server: &c.http1, Conn: stream, Context: ctx, TLS: state, SetState: c.setState, Request: &c.request}
	if served, ok := stream.(transport.Served); ok {
		conn.Served = served
	} else {
		conn.Served, _ = transport.ServedBy(stream)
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
	if c.unhold(); c.protocols.HTTP1() {
		defer func() {
			if handed = conn.Hijacked(); !handed && conn.CutOff() {
				http1.Reset(socket)
			}
		}()
		conn.Serve()
	}
	return nil
}

// wrap adopts a connection of package net, and puts TLS on top. It returns what is beneath.
func (c *httpConn) wrap() (socket net.Conn) {
	if adopted, err := netshim.AdoptConn(c.conn); err == nil {
		c.conn = adopted
	}
	switch socket = c.conn; {
	case c.tls == nil:
	case c.bareTLS:
		c.conn = tls.Server(c.conn, c.tls)
	default:
		c.records = &records{Conn: detached.Conn(c.conn)}
		c.conn = netshim.TLSServer(c.records, c.tls)
	}
	return socket
}

// handshake returns a nil state for a connection in the clear.
func (c *httpConn) handshake() (state *tls.ConnectionState, ok bool) {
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
		if err := c.inHandshakeTime(handshake); err != nil {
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
		limit := c.http1.Config.ReadHeaderTimeout
		if limit <= 0 {
			return handshake()
		}
		_, err := core.Timeout(limit, false, handshake)
		return err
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
	await := c.bridge.Hand(ctx, conn, state, c.setState)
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
