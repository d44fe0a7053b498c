package netshim

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// conn has the methods that every kind of connection shares.
type conn struct {
	stream   transport.Stream
	protocol transport.Protocol
}

func (c *conn) opened() transport.Stream {
	if c.stream == nil {
		panic("netshim: a zero connection cannot be used; get one from Dial, Accept or ListenPacket")
	}
	return c.stream
}

// Read waits for data and returns what has arrived, or [io.EOF] once the peer has finished sending.
// On a datagram socket it takes one datagram and drops what does not fit. Close, a kill, a timeout
// or the read deadline ends the wait with nothing consumed.
func (c *conn) Read(p []byte) (int, error) {
	return c.readResult(c.opened().Read(p))
}

// readResult is kept apart from Read, whose frame every parked reader's stack must hold.
//
//go:noinline
func (c *conn) readResult(n int, err error) (int, error) {
	if err == nil || err == io.EOF || err == core.ErrDozing { //nolint:errorlint // these are never wrapped
		return n, err
	}
	return n, c.opError("read", err)
}

// Write waits until the system has taken all of p; concurrent Writes do not interleave. If Close, a
// kill, a timeout or the write deadline ends the wait, the count says how much was sent.
func (c *conn) Write(p []byte) (int, error) {
	n, err := c.opened().Write(p)
	if err == nil {
		return n, nil
	}
	return n, c.opError("write", err)
}

// Close closes the connection and fails every waiting call with [net.ErrClosed]. It works in a
// cancelled greenlet, and waits only as [TCPConn.SetLinger] describes.
func (c *conn) Close() error { return c.opError("close", c.opened().Close()) }

// LocalAddr returns this end's address, even after Close. Do not modify it.
func (c *conn) LocalAddr() net.Addr { return c.opened().LocalAddr() }

// RemoteAddr returns the peer's address, even after Close, or nil if the socket is not connected.
// Do not modify it.
func (c *conn) RemoteAddr() net.Addr { return c.opened().RemoteAddr() }

// SetDeadline sets both the read and the write deadline.
func (c *conn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline sets when, by the hub's clock, reads start to fail with
// [os.ErrDeadlineExceeded], including those already waiting. A later time, or the zero time for
// never, makes them work again.
//
// What arrived in time can still be read, however busy the hub was: when a read first finds that
// the deadline has passed, all that the socket holds counts as in time. Reads take that without
// waiting, and then fail. If t has passed already, they fail at once.
func (c *conn) SetReadDeadline(t time.Time) error {
	return c.localError("set", c.opened().SetDeadline(transport.Read, t))
}

// SetWriteDeadline is SetReadDeadline for writes, none of which begins after it.
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.localError("set", c.opened().SetDeadline(transport.Write, t))
}

// SetReadBuffer sets the size of the system's receive buffer.
func (c *conn) SetReadBuffer(bytes int) error {
	return c.localError("set", c.opened().SetOption(transport.ReadBuffer, bytes))
}

// SetWriteBuffer sets the size of the system's send buffer.
func (c *conn) SetWriteBuffer(bytes int) error {
	return c.localError("set", c.opened().SetOption(transport.WriteBuffer, bytes))
}

// File returns a duplicate of the socket, which the caller closes. The two share one blocking
// mode, which each later read or write of the connection sets back to non-blocking.
func (c *conn) File() (*os.File, error) {
	f, err := c.opened().File(fileName(c.protocol, c.LocalAddr(), c.RemoteAddr()))
	return f, c.opError("file", err)
}

// SyscallConn gives access to the descriptor, which stays open during each callback. Callbacks
// must not block. The result's Read and Write wait, and end early, as the connection's own do.
//
// After SyscallConn or File, each call costs one more system call, and a TCP Read that has to wait two.
func (c *conn) SyscallConn() (syscall.RawConn, error) {
	raw, err := c.opened().Raw()
	if err != nil {
		return nil, c.localError("raw-control", err)
	}
	return rawConn{raw, c}, nil
}

func (c *conn) shutdown(dir transport.Direction) error {
	return c.opError("close", c.opened().Shutdown(dir))
}

// opError describes a failure between the two ends. Like the two below, it returns nil for a nil err.
func (c *conn) opError(op string, err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: op, Net: c.protocol.String(), Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// localError describes a failure that does not involve the peer.
func (c *conn) localError(op string, err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: op, Net: c.protocol.String(), Addr: c.LocalAddr(), Err: err}
}

// sendError describes a failure to send to a given address.
func (c *conn) sendError(to net.Addr, err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: "write", Net: c.protocol.String(), Source: c.LocalAddr(), Addr: plainAddr(to), Err: err}
}

// checkDestination checks that a datagram has exactly one destination: the peer or a given address.
func (c *conn) checkDestination(given bool) error {
	connected := c.RemoteAddr() != nil
	switch {
	case connected && given:
		return net.ErrWriteToConnected
	case !connected && !given:
		return errMissingAddress
	default:
		return nil
	}
}
