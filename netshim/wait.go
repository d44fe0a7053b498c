package netshim

import (
	"errors"
	"fmt"
	"net"
)

// WaitReadable waits until a Read of c would not wait: there is data, the end of the stream or an
// error. It consumes nothing, so an idle connection needs no buffer. Close, a kill, a timeout or
// the read deadline ends the wait as it would a Read.
//
// c is a connection of this package, or wraps one and has a NetConn method, as a tls.Conn does.
// Data that a wrapper has already buffered is not seen, unless c itself is a [*TLSConn]: then the
// wait is for decrypted data, and a failure of the session is returned.
func WaitReadable(c net.Conn) error {
	if secure, ok := c.(*TLSConn); ok {
		return secure.waitReadable()
	}
	inner, err := underlying("WaitReadable", c)
	if err != nil {
		return err
	}
	return inner.opError("read", inner.opened().WaitReadable())
}

// WaitHangup waits until c's peer closes, shuts down its sending side or resets the connection. It
// consumes nothing: data sent before the hang-up can still be read. It may wait beside a Read, ends
// early as one does, and takes the same connections as [WaitReadable].
//
// A TCP close queues behind the peer's data, so it cannot arrive while the receive buffer is full.
func WaitHangup(c net.Conn) error {
	inner, err := underlying("WaitHangup", c)
	if err != nil {
		return err
	}
	if inner.protocol.IsDatagram() {
		return inner.opError("read", fmt.Errorf("a datagram socket has no hang-up to wait for: %w", errors.ErrUnsupported))
	}
	return inner.opError("read", inner.opened().WaitHangup())
}

// maxWrappers turns a cycle of wrappers into an error instead of a frozen hub.
const maxWrappers = 100

// shim is how underlying recognises our types, and those that embed them.
func (c *conn) shim() *conn { return c }

func underlying(caller string, c net.Conn) (*conn, error) {
	for range maxWrappers {
		if ours, ok := c.(interface{ shim() *conn }); ok {
			return ours.shim(), nil
		}
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			break
		}
		c = wrapper.NetConn()
	}
	return nil, fmt.Errorf("netshim: %s needs a netshim connection, or a wrapper whose NetConn method leads to one, not %T: %w",
		caller, c, errors.ErrUnsupported)
}
