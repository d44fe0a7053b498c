package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/netshim"
)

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
		stopWatching := c.loop.stopping.OnReady(func() { silence.Reset(c.loop.settle()) })
		defer stopWatching()
		return limitHandshake(c.http1.Config.ReadHeaderTimeout, handshake)
	})
}

// refuseHandshake tells a client that spoke plain HTTP of its mistake, and reports the failure.
func (c *httpConn) refuseHandshake(err error) {
	const answer = "HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n"
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil {
		first := record.RecordHeader[0]
		beginsMethod := 'A' <= first && first <= 'Z'
		if beginsMethod {
			_, _ = io.WriteString(record.Conn, answer) // The send buffer is empty, so this does not wait.
		}
	}
	log := c.http1.Config.ErrorLog
	switch {
	case fault.IsKill(err), errors.Is(err, context.Canceled):
	case log != nil:
		log.Printf("http: TLS handshake error from %v: %v", c.conn.RemoteAddr(), err)
	case !errors.Is(err, io.EOF): // A peer that leaves without sending anything is commonly a health check.
		c.failedHandshakes.report(fmt.Errorf("server: TLS handshake with %v: %w", c.conn.RemoteAddr(), err))
	}
}

// meansHTTP1 reports whether a handshake that has negotiated protocol leaves the connection to HTTP/1.
func meansHTTP1(protocol string) bool {
	return protocol == "" || protocol == "http/1.1" || protocol == "http/1.0"
}

// fitForHTTP2 makes the checks of RFC 9113, section 9.2, since net/http does not see netshim's TLS.
func fitForHTTP2(s *tls.ConnectionState) bool {
	if s.NegotiatedProtocol != "h2" {
		return false
	}
	if s.Version != tls.VersionTLS12 {
		return s.Version > tls.VersionTLS12
	}
	suite := tls.CipherSuiteName(s.CipherSuite)
	authenticated := strings.Contains(suite, "GCM") || strings.Contains(suite, "CHACHA20")
	return strings.Contains(suite, "ECDHE") && authenticated
}
