package netshim

import (
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport"
)

// rawConn gives the errors of a connection's raw calls their shape.
type rawConn struct {
	raw  syscall.RawConn
	conn *conn
}

func (r rawConn) Control(f func(fd uintptr)) error {
	requireFunc("RawConn.Control", f != nil)
	return r.conn.localError("raw-control", r.raw.Control(f))
}

func (r rawConn) Read(f func(fd uintptr) (done bool)) error {
	requireFunc("RawConn.Read", f != nil)
	return r.conn.opError("raw-read", r.raw.Read(f))
}

func (r rawConn) Write(f func(fd uintptr) (done bool)) error {
	requireFunc("RawConn.Write", f != nil)
	return r.conn.opError("raw-write", r.raw.Write(f))
}

// rawListener does the same for a listener, which has nothing to read or write.
type rawListener struct {
	raw      syscall.RawConn
	listener *listener
}

func (r rawListener) Control(f func(fd uintptr)) error {
	requireFunc("RawConn.Control", f != nil)
	return r.listener.opError("raw-control", r.raw.Control(f))
}

func (rawListener) Read(func(uintptr) bool) error  { return syscall.EINVAL }
func (rawListener) Write(func(uintptr) bool) error { return syscall.EINVAL }

// fileName names the duplicate that a File method returns.
func fileName(protocol transport.Protocol, local, remote net.Addr) string {
	return protocol.String() + ":" + addressOf(local) + "->" + addressOf(remote)
}
