// Package portable is the transport for systems without our poller. Package net does the waiting,
// on a plain goroutine, while the caller is parked.
//
// Those goroutines never touch a caller's buffer, so a cancelled call need not wait for the peer and
// loses nothing: what arrives late is kept for the next read, and what was being written to a stream
// counts as sent and still goes out.
package portable
