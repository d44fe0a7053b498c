package transport

import "net"

// Served is what a server needs of a connection beyond net.Conn. Every connected byte stream is one.
type Served interface {
	// OnHangup calls fn once, soon after the peer closes, shuts down its sending side or resets the
	// connection, and possibly before it returns. It consumes nothing and ignores deadlines. fn may
	// run on any goroutine, or as a hub's callback, and must not block.
	//
	// A connection has one watch at a time, which stop or Close ends. A call of fn that is already
	// on its way may come after that.
	OnHangup(fn func()) (stop func())

	// BatchWrites is netshim.BatchWrites.
	BatchWrites(on bool)
}

// StreamOf returns the Stream under a connection of netshim, and nil for any other. That package
// sets it, so as to export nothing.
var StreamOf = func(net.Conn) Stream { return nil }

// ServedBy returns what carries c, which is a connection of netshim or wraps one and has a NetConn
// method. For any other, ok is false.
func ServedBy(c net.Conn) (s Served, ok bool) {
	s, ok = StreamOf(c).(Served)
	return s, ok
}
