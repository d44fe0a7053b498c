package tls

import (
	"net"
	"runtime"
	"sync/atomic"
)

// greenConn is the patch's part of a Conn. It takes turns apart from the socket's, so that
// the handshake does not count.
type greenConn struct {
	turns   runtime.GreenTurns
	readers atomic.Int32
}

// Write refuses a cancelled greenlet before a record is sealed, since any later error is permanent.
func (c *Conn) Write(b []byte) (int, error) {
	if err := c.green.turns.BeginWrite(c.green.readers.Load() > 0); err != nil {
		return 0, &net.OpError{Op: "write", Net: "tls", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
	}
	defer runtime.GreenAdmitWrites(runtime.GreenAdmitWrites(true))
	return c.WriteUnpatched(b)
}

// Read leaves a cancellation to the socket, since it may not need that.
func (c *Conn) Read(b []byte) (int, error) {
	c.green.readers.Add(1)
	defer c.green.readers.Add(-1)
	c.green.turns.NoteRead()
	return c.ReadUnpatched(b)
}
