package portable

import (
	"context"
	"errors"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/resolver"
)

// Network is the machine's real network, through package net.
type Network struct{ resolver.System }

var _ transport.Machine = Network{}

// instantly runs a call of package net that does not wait. In a patched build it must not switch.
func instantly[T any](call func() (T, error)) (T, error) {
	native.Hide()
	defer native.Reveal()
	value, err := call()
	return value, bare(err)
}

type control = func(network, address string, c syscall.RawConn) error

// revealed undoes instantly's hiding for the user's own code, which may park.
func revealed(hook control) control {
	if hook == nil {
		return nil
	}
	return func(network, address string, c syscall.RawConn) error {
		native.Reveal()
		defer native.Hide()
		return hook(network, address, c)
	}
}

// wrap takes conn over. exposed says that others have had its descriptor, and may have set a linger.
func wrap(conn net.Conn, protocol transport.Protocol, exposed bool) transport.Stream {
	if protocol.IsTCP() || protocol == transport.Unix {
		s := newStream(conn)
		s.slowClose = exposed
		return s
	}
	return newPacket(conn, protocol)
}

// listen calls one of net.ListenConfig's methods for e. Netshim sets the options itself.
func listen[S any](e transport.Endpoint, method func(*net.ListenConfig, context.Context, string, string) (S, error)) (S, error) {
	if e.ReusePort {
		var none S
		return none, unsupported("ReusePort")
	}
	config := &net.ListenConfig{Control: revealed(e.Control), KeepAlive: -1}
	config.SetMultipathTCP(false)
	return instantly(func() (S, error) {
		return method(config, context.Background(), e.Protocol.String(), e.Local.Net(e.Protocol).String())
	})
}

// Listen implements transport.Network.
func (Network) Listen(e transport.Endpoint) (transport.Listener, error) {
	l, err := listen(e, (*net.ListenConfig).Listen)
	if err != nil {
		return nil, err
	}
	return newListener(l, e.Protocol, e.Control != nil), nil
}

// ListenPacket implements transport.Network.
func (Network) ListenPacket(e transport.Endpoint) (transport.Packet, error) {
	conn, err := listen(e, (*net.ListenConfig).ListenPacket)
	if err != nil {
		return nil, err
	}
	return newPacket(conn.(net.Conn), e.Protocol), nil
}

// Pair makes two streams from a loopback connection, since Windows has no socketpair.
func (Network) Pair(protocol transport.Protocol) (a, b transport.Stream, err error) {
	if protocol != transport.Unix {
		return nil, nil, unsupported(protocol.String() + " pairs")
	}
	ends, err := instantly(connectToSelf)
	if err != nil {
		return nil, nil, err
	}
	nameless := func(conn net.Conn) *stream {
		s := newStream(conn)
		s.local = transport.Addr{}.Net(protocol)
		s.remote = transport.Addr{}.Net(protocol)
		return s
	}
	return nameless(ends[0]), nameless(ends[1]), nil
}

func connectToSelf() (ends [2]net.Conn, err error) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return ends, err
	}
	defer l.Close()
	ends[0], err = net.Dial("tcp4", l.Addr().String())
	if err != nil {
		return ends, err
	}
	ends[1], err = l.Accept()
	if err == nil && ends[1].RemoteAddr().String() != ends[0].LocalAddr().String() {
		_ = ends[1].Close()
		err = errors.New("another program connected to the pair's port first; try again")
	}
	if err != nil {
		_ = ends[0].Close()
	}
	return ends, err
}
