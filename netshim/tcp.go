package netshim

import (
	"errors"
	"io"
	"math"
	"net"

	"github.com/greenhub/greenhub/internal/transport"
)

// A TCPConn is a TCP connection. It starts with Nagle's algorithm off and keep-alive probes on.
type TCPConn struct{ conn }

// DialTCP is [Dial] with typed addresses. If local is nil the system chooses.
func DialTCP(network string, local, remote *net.TCPAddr) (*TCPConn, error) {
	return dialAs[*TCPConn](network, transport.Protocol.IsTCP, local, remote)
}

func newTCPConn(stream transport.Stream, protocol transport.Protocol, keepAlive net.KeepAliveConfig) *TCPConn {
	c := &TCPConn{conn{stream, protocol}}
	// A connection that refuses these is still usable, or already reset, which a Read reports.
	_ = c.SetNoDelay(true)
	if keepAlive.Enable {
		_ = c.SetKeepAliveConfig(keepAlive)
	}
	return c
}

// CloseRead shuts down the receiving side.
func (c *TCPConn) CloseRead() error { return c.shutdown(transport.Read) }

// CloseWrite shuts down the sending side: the peer reads what was sent and then [io.EOF].
func (c *TCPConn) CloseWrite() error { return c.shutdown(transport.Write) }

// SetNoDelay says whether small writes go out at once (the default) or may be merged.
func (c *TCPConn) SetNoDelay(noDelay bool) error { return c.setFlag(transport.NoDelay, noDelay) }

// SetLinger says what Close does with data that the peer has not yet acknowledged. If seconds is
// negative (the default) the system sends it in the background. If it is zero the data is dropped
// and the connection reset. Otherwise, on systems that honour it, Close waits up to that long for
// delivery. That parks only the caller, and a kill or timeout does not cut a wait short.
func (c *TCPConn) SetLinger(seconds int) error { return c.set(transport.Linger, seconds) }

func (c *TCPConn) set(option transport.Option, value int) error {
	return c.opError("set", c.opened().SetOption(option, value))
}

func (c *TCPConn) setFlag(option transport.Option, on bool) error {
	if on {
		return c.set(option, 1)
	}
	return c.set(option, 0)
}

// ReadFrom sends everything that r yields, ending early as Write does.
//
// On Linux a regular file, or an [io.LimitedReader] of one, goes by sendfile(2), and its offset
// advances by the count returned. Each system call runs under hub.Offload, so a slow disk stalls
// nobody else; no slot is held while the peer is slow. Any other r is called on the caller, so a
// reader that blocks natively stalls the hub.
func (c *TCPConn) ReadFrom(r io.Reader) (int64, error) {
	n, err := c.sendFile(r)
	if err == errors.ErrUnsupported { //nolint:errorlint // a real failure's errno may match it too
		n, err = io.Copy(&c.conn, r) // conn has no ReadFrom for Copy to call back.
	}
	return n, c.opError("readfrom", err)
}

func (c *TCPConn) sendFile(r io.Reader) (int64, error) {
	limited, ok := r.(*io.LimitedReader)
	if !ok {
		limited = &io.LimitedReader{R: r, N: math.MaxInt64}
	}
	sender, canSend := c.opened().(transport.FileSender)
	file, isFile := limited.R.(transport.File)
	if !canSend || !isFile {
		return 0, errors.ErrUnsupported
	}
	n, err := sender.SendFile(file, limited.N)
	limited.N -= n
	return n, err
}

// WriteTo gives w everything up to the end of the stream, ending early as Read does. It calls w on
// the caller, so a writer that blocks natively stalls the hub.
func (c *TCPConn) WriteTo(w io.Writer) (int64, error) {
	n, err := io.Copy(w, &c.conn)
	return n, c.opError("writeto", err)
}

// A TCPListener accepts TCP connections.
type TCPListener struct {
	listener
	keepAlive net.KeepAliveConfig
}

// ListenTCP is [Listen] with a typed address. Nil means every address and any free port.
func ListenTCP(network string, local *net.TCPAddr) (*TCPListener, error) {
	return listenAs[*TCPListener](Listen, network, transport.Protocol.IsTCP, local)
}

// Accept waits for the next connection, a [*TCPConn]. Close, a kill, a timeout or the deadline
// ends the wait. The error for a kill or timeout is not Temporary, so that accept loops end; the
// error for running out of descriptors is. The connection then stays queued, except on macOS, whose
// kernel drops it.
func (l *TCPListener) Accept() (net.Conn, error) {
	c, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return c, nil
}

// AcceptTCP is Accept with the concrete result.
func (l *TCPListener) AcceptTCP() (*TCPConn, error) {
	stream, err := l.accept()
	if err != nil {
		return nil, err
	}
	return newTCPConn(stream, l.protocol, l.keepAlive), nil
}
