package netshim

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport"
)

var errNotPacket = errors.New("a TCP socket carries no packets; use FileConn")

// FileListener returns a listener on a duplicate of f, a listening socket that was inherited or
// came from a File method. Closing one does not close the other, and a Unix listener made this way
// leaves its path behind.
//
// The duplicates share one blocking mode, which FileListener sets to non-blocking. Do not switch it
// back, as calling Fd on a file from package net does: Accept would stall the hub.
func FileListener(f *os.File) (net.Listener, error) {
	l, err := duplicateListener(f)
	return l, fileError(f, err)
}

// FileConn is [FileListener] for a socket that is not listening. It returns a [*TCPConn],
// [*UDPConn] or [*UnixConn], whose options stay as they were.
func FileConn(f *os.File) (net.Conn, error) {
	c, err := duplicateConn(f)
	return c, fileError(f, err)
}

// FilePacketConn is [FileConn] for a UDP or Unix socket.
func FilePacketConn(f *os.File) (net.PacketConn, error) {
	c, err := FileConn(f)
	if err != nil {
		return nil, err
	}
	packet, ok := c.(net.PacketConn)
	if !ok {
		_ = c.Close()
		return nil, fileError(f, errNotPacket)
	}
	return packet, nil
}

// AdoptConn turns a *net.TCPConn, *net.UDPConn or *net.UnixConn, whose waits would stall the hub,
// into its counterpart here, which for the last two is also a [net.PacketConn]. Unread data and
// options carry over; deadlines do not. On success c is closed, and on failure it is untouched.
// A connection of this package is returned as it is. AdoptConn never waits.
func AdoptConn(c net.Conn) (net.Conn, error) {
	switch c.(type) {
	case *TCPConn, *UDPConn, *UnixConn, *TLSConn:
		return c, nil
	case *net.TCPConn, *net.UDPConn, *net.UnixConn:
	default:
		return nil, notAdoptable("AdoptConn", c)
	}
	adopted, err := duplicateConn(c.(syscall.Conn))
	if err != nil {
		return nil, &net.OpError{Op: "adopt", Err: err}
	}
	_ = c.Close() // The socket lives on in the duplicate.
	return adopted, nil
}

// AdoptListener is [AdoptConn] for a *net.TCPListener or *net.UnixListener. Waiting clients carry
// over. A Unix listener leaves its path behind unless [UnixListener.SetUnlinkOnClose] says otherwise.
func AdoptListener(l net.Listener) (net.Listener, error) {
	switch l.(type) {
	case *TCPListener, *UnixListener:
		return l, nil
	case *net.TCPListener, *net.UnixListener:
	default:
		return nil, notAdoptable("AdoptListener", l)
	}
	adopted, err := duplicateListener(l.(syscall.Conn))
	if err != nil {
		return nil, &net.OpError{Op: "adopt", Err: err}
	}
	if unix, ok := l.(*net.UnixListener); ok {
		unix.SetUnlinkOnClose(false)
	}
	_ = l.Close() // The socket lives on in the duplicate.
	return adopted, nil
}

// notAdoptable refuses wrappers, whose buffered data and behaviour would silently be lost.
func notAdoptable(caller string, got any) error {
	return fmt.Errorf("netshim: %s needs one of package net's own sockets, not %T; adopt first and wrap afterwards: %w",
		caller, got, errors.ErrUnsupported)
}

func duplicateConn(source syscall.Conn) (net.Conn, error) {
	socket, protocol, err := machine().AdoptConn(source)
	switch {
	case err != nil:
		return nil, err
	case protocol.IsTCP():
		return &TCPConn{conn{socket, protocol}}, nil
	case protocol.IsUDP():
		return newUDPConn(socket.(transport.Packet), protocol), nil
	default:
		return newUnixConn(socket, protocol), nil
	}
}

func duplicateListener(source syscall.Conn) (net.Listener, error) {
	l, protocol, err := machine().AdoptListener(source)
	if err != nil {
		return nil, err
	}
	return new(ListenConfig).wrap(l, protocol), nil
}

func fileError(f *os.File, err error) error {
	if err == nil {
		return nil
	}
	failure := &net.OpError{Op: "file", Net: "file+net", Err: err}
	if f != nil {
		failure.Addr = fileAddr(f.Name())
	}
	return failure
}

type fileAddr string

func (fileAddr) Network() string  { return "file+net" }
func (a fileAddr) String() string { return string(a) }
