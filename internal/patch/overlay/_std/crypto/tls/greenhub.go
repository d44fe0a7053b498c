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
	beingRead := c.green.readers.Load() > 0 || net.GreenReadPostponed(c.conn)
	if err := c.green.turns.BeginWrite(beingRead); err != nil {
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

// GreenDrained reports whether a Read of c would begin with a Read of its socket.
func GreenDrained(c *Conn) bool {
	if !c.isHandshakeComplete.Load() || !c.in.TryLock() {
		return false
	}
	defer c.in.Unlock()
	held := c.input.Len() + c.rawInput.Len() + c.hand.Len()
	return held == 0 && c.in.err == nil
}
