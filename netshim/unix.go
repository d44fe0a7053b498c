package netshim

import (
	"errors"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport"
)

// A UnixConn is a Unix domain socket: a stream ("unix"), a connection that keeps message
// boundaries ("unixpacket") or a datagram socket ("unixgram"). Its receiving methods end early as
// Read does, and its sending methods as Write does.
type UnixConn struct {
	conn
	packet transport.Packet // It is nil if the network's streams carry only bytes.
}

// DialUnix is [Dial] with typed addresses. If local is nil the socket has no name.
func DialUnix(network string, local, remote *net.UnixAddr) (*UnixConn, error) {
	return dialAs[*UnixConn](network, transport.Protocol.IsUnix, local, remote)
}

// ListenUnixgram is [ListenPacket] with a typed address. Close leaves the path behind.
func ListenUnixgram(network string, local *net.UnixAddr) (*UnixConn, error) {
	return listenAs[*UnixConn](ListenPacket, network, transport.Protocol.IsUnix, local)
}

func newUnixConn(stream transport.Stream, protocol transport.Protocol) *UnixConn {
	packet, _ := stream.(transport.Packet)
	return &UnixConn{conn{stream, protocol}, packet}
}

// CloseRead shuts down the receiving side.
func (c *UnixConn) CloseRead() error { return c.shutdown(transport.Read) }

// CloseWrite shuts down the sending side: the peer reads what was sent and then [io.EOF].
func (c *UnixConn) CloseWrite() error { return c.shutdown(transport.Write) }

// ReadFrom receives a message and says who sent it: a [*net.UnixAddr], or nil for a socket that
// has no name.
func (c *UnixConn) ReadFrom(p []byte) (int, net.Addr, error) {
	n, from, err := c.ReadFromUnix(p)
	return n, plainAddr(from), err
}

// ReadFromUnix is ReadFrom with the concrete address.
func (c *UnixConn) ReadFromUnix(p []byte) (int, *net.UnixAddr, error) {
	if c.packet == nil {
		return 0, nil, c.opError("read", errors.ErrUnsupported)
	}
	n, from, err := c.packet.ReadFrom(p)
	return n, c.sender(from), c.opError("read", err)
}

// ReadMsgUnix is ReadFromUnix that also receives control data into oob, and the message's flags.
// Descriptors that arrive this way are close-on-exec.
func (c *UnixConn) ReadMsgUnix(p, oob []byte) (n, oobn, flags int, from *net.UnixAddr, err error) {
	if c.packet == nil {
		return 0, 0, 0, nil, c.opError("read", errors.ErrUnsupported)
	}
	m, err := c.packet.ReadMessage(p, oob)
	return m.N, m.ControlN, m.Flags, c.sender(m.From), c.opError("read", err)
}

func (c *UnixConn) sender(from transport.Addr) *net.UnixAddr {
	if from.Path == "" {
		return nil
	}
	return &net.UnixAddr{Name: from.Path, Net: c.protocol.String()}
}

// WriteTo sends a datagram to a [*net.UnixAddr]. On a connected socket it fails with
// [net.ErrWriteToConnected].
func (c *UnixConn) WriteTo(p []byte, to net.Addr) (int, error) {
	addr, ok := to.(*net.UnixAddr)
	if !ok {
		return 0, c.sendError(to, syscall.EINVAL)
	}
	return c.WriteToUnix(p, addr)
}

// WriteToUnix is WriteTo with the concrete address.
func (c *UnixConn) WriteToUnix(p []byte, to *net.UnixAddr) (n int, err error) {
	if c.RemoteAddr() != nil {
		return 0, c.sendError(to, net.ErrWriteToConnected)
	}
	if err := c.checkMessage(to); err != nil {
		return 0, c.sendError(to, err)
	}
	n, err = c.packet.WriteTo(p, transport.Addr{Path: to.Name})
	return n, c.sendError(to, err)
}

// WriteMsgUnix sends a message with the control data in oob. The address must be nil if the socket
// is connected, and only then. On a stream it may send only part of p, with no error; and if p is
// empty, one zero byte carries the control data.
func (c *UnixConn) WriteMsgUnix(p, oob []byte, to *net.UnixAddr) (n, oobn int, err error) {
	if err := c.checkMessage(to); err != nil {
		return 0, 0, c.sendError(to, err)
	}
	var addr *transport.Addr
	if to != nil {
		addr = &transport.Addr{Path: to.Name}
	}
	n, oobn, err = c.packet.WriteMessage(p, oob, addr)
	return n, oobn, c.sendError(to, err)
}

func (c *UnixConn) checkMessage(to *net.UnixAddr) error {
	if c.packet == nil {
		return errors.ErrUnsupported
	}
	if err := c.checkDestination(to != nil); err != nil {
		return err
	}
	if to != nil && to.Net != c.protocol.String() {
		return syscall.EAFNOSUPPORT
	}
	return nil
}

// A UnixListener accepts "unix" or "unixpacket" connections. Close removes the path that Listen
// made. A path that already exists is never replaced: Listen fails with [syscall.EADDRINUSE].
type UnixListener struct{ listener }

// ListenUnix is [Listen] with a typed address.
func ListenUnix(network string, local *net.UnixAddr) (*UnixListener, error) {
	return listenAs[*UnixListener](Listen, network, transport.Protocol.IsUnix, local)
}

// Accept waits for the next connection, a [*UnixConn]. It ends early as [TCPListener.Accept] does.
func (l *UnixListener) Accept() (net.Conn, error) {
	c, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return c, nil
}

// AcceptUnix is Accept with the concrete result.
func (l *UnixListener) AcceptUnix() (*UnixConn, error) {
	stream, err := l.accept()
	if err != nil {
		return nil, err
	}
	return newUnixConn(stream, l.protocol), nil
}

// SetUnlinkOnClose says whether Close removes the listener's path.
func (l *UnixListener) SetUnlinkOnClose(unlink bool) { l.opened().SetUnlinkOnClose(unlink) }
