package netshim

// Pending reports whether a client has connected and waits to be accepted. Close would reset it, so
// a server that is shutting down accepts until Pending is false. It does not wait for a client, but
// it may switch.
func (l *listener) Pending() bool { return l.socket.Pending() }

// Pending reports whether a datagram has arrived and waits to be read. It does not wait for one, but
// it may switch.
func (c *UDPConn) Pending() bool { return c.packet.Pending() }
