package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/netshim"
)

// Stream serves each connection in a greenlet of its own. Set its fields before the first Serve,
// and do not copy it afterwards. It may serve several listeners at once, from one hub or many.
type Stream struct {
	// Handler serves one connection, which the server closes when Handler ends. Its panics and
	// errors go to the hub's error handler, except for a kill and a bare [io.EOF].
	Handler func(net.Conn) error

	// Limit is the most handlers that run at once, over all listeners; 0 means no limit. At the
	// limit accepting pauses, and new clients wait in the system's backlog.
	Limit int

	// TLSConfig, if set, makes Handler's connection a [*netshim.TLSConn] whose handshake is done.
	// The handshake runs in the connection's greenlet, and counts towards Limit. Failures go to the
	// hub's error handler, at most one every 10 seconds for each listener.
	TLSConfig *tls.Config

	// HandshakeTimeout bounds each TLS handshake; 0 means 10 seconds.
	HandshakeTimeout time.Duration

	service service
}

// Serve accepts connections until [Stream.Shutdown], and returns nil once their handlers have ended.
// It must be called in a greenlet, with a listener from package netshim or a wrapper of one.
// For TLS set TLSConfig: Serve fails at the first connection from a [tls.NewListener].
//
// If the caller is killed or timed out, or the listener is closed or broken, Serve kills its
// handlers, waits for them and returns the cause. It always closes l.
//
// When accepting fails for a reason that may pass, such as a lack of descriptors, Serve retries
// after 10 ms, doubling up to 1 second, and tells the hub's error handler at most every 10 seconds.
func (s *Stream) Serve(l net.Listener) error {
	if l == nil {
		return errors.New("server: Serve needs a listener, not nil; make one with netshim.Listen")
	}
	if err := cmp.Or(checkServe(s.Handler != nil, s.Limit, l), s.checkTLS()); err != nil {
		_ = l.Close()
		return err
	}
	var failedHandshakes throttle
	return s.service.newLoop(s.Limit).serve(source{
		socket: l,
		next: func() (*job, error) {
			conn, err := l.Accept()
			if err != nil {
				return nil, err
			}
			if err := checkAccepted(conn); err != nil {
				return nil, err
			}
			task := core.CurrentHub().NewTask(func() error { return s.handle(conn, &failedHandshakes) })
			return &job{task: task, release: func() { _ = conn.Close() }}, nil
		},
		stopped:  func() { _ = l.Close() },
		finished: func() {},
	})
}

// Shutdown accepts the clients that wait in the backlog, closes the listeners, and gives all clients
// grace to be served, within Limit. Then it kills the handlers that are left and waits for them. It
// returns nil if nobody was cut off, and otherwise an error that says who was and matches
// hub.ErrTimeout. A killed handler keeps its connection until it ends, so shielded work finishes.
//
// A killed handler that spends two seconds outside any shield without ending is given up, and its
// connection closed. Shutdown and Serve then return an error that says where it waits, and also
// matches hub.ErrShutdownTimeout.
//
// A listener's wrapper should pass on its Pending method. Without that, the backlog counts as empty
// once it has been silent for 50 ms, or after half a second; a short grace shortens both.
//
// Any greenlet or plain goroutine may call Shutdown; a handler that does is itself spared, and
// does not count towards Limit meanwhile. If the caller is killed or timed out, the grace ends there.
// A Stream that was shut down stays so: a later Serve serves only its backlog, with the same grace,
// and returns the error for what it had to cut off.
func (s *Stream) Shutdown(grace time.Duration) error { return s.service.shutdown(grace) }

// Stopping reports whether Shutdown has been called, so that a handler can end between requests.
func (s *Stream) Stopping() bool { return s.service.stopping.IsSet() }

// WhenStopping returns something that becomes ready once Shutdown has been called, for
// [greenlet.WaitAny] or, through [syncshim.Ready], a Select.
func (s *Stream) WhenStopping() greenlet.Waitable { return s.service.whenStopping() }

func (s *Stream) checkTLS() error {
	if s.HandshakeTimeout < 0 {
		return fmt.Errorf("server: HandshakeTimeout is %v; use a positive time, or 0 for the default", s.HandshakeTimeout)
	}
	return checkCertificate(s.TLSConfig)
}

// checkAccepted closes and rejects a connection that waits natively, which a listener's wrapper hides
// until now.
func checkAccepted(conn net.Conn) error {
	switch c := conn.(type) {
	case *tls.Conn:
		_ = c.NetConn().Close()
		return errors.New("server: a *tls.Conn would stall the hub; serve the plain listener, and set TLSConfig")
	case *net.TCPConn, *net.UnixConn:
		_ = c.Close()
		return fmt.Errorf("server: a %T would stall the hub; make the listener with package netshim", c)
	}
	return nil
}

func checkCertificate(c *tls.Config) error {
	if c == nil {
		return nil
	}
	hasCertificate := len(c.Certificates) > 0 || c.GetCertificate != nil || c.GetConfigForClient != nil
	if !hasCertificate {
		return errors.New("server: TLSConfig has no certificate; set Certificates, GetCertificate or GetConfigForClient")
	}
	return nil
}

func (s *Stream) handle(conn net.Conn, failedHandshakes *throttle) error {
	// Closing may wait, to linger or to send a TLS alert, which only a living greenlet can do.
	defer func() { _ = conn.Close() }()
	if s.TLSConfig != nil {
		secure := netshim.TLSServer(conn, s.TLSConfig)
		err := limitHandshake(cmp.Or(s.HandshakeTimeout, defaultHandshakeTimeout), secure.Handshake)
		if err != nil {
			// A peer that leaves without sending anything is commonly a health check.
			if core.Current().Cancelled() == nil && !errors.Is(err, io.EOF) {
				failedHandshakes.report(fmt.Errorf("server: TLS handshake with %v: %w", conn.RemoteAddr(), err))
			}
			return nil
		}
		conn = secure
	}
	return handlerError(conn.RemoteAddr(), s.Handler(conn))
}
