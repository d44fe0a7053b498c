package netshim

import (
	"context"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

// Listen accepts connections at address, as [net.Listen] does, and returns a [*TCPListener] or a
// [*UnixListener]. On "tcp", a missing or unspecified host means every address of both IP versions.
// It waits only to look a name up, which a kill or timeout of the caller ends.
func Listen(network, address string) (net.Listener, error) {
	var lc ListenConfig
	return lc.Listen(context.Background(), network, address)
}

// ListenPacket is [Listen] for datagrams. It returns a [*UDPConn] or a [*UnixConn].
func ListenPacket(network, address string) (net.PacketConn, error) {
	var lc ListenConfig
	return lc.ListenPacket(context.Background(), network, address)
}

// A ListenConfig holds options for listening. The zero value is ready.
type ListenConfig struct {
	// ReusePort lets several TCP or UDP sockets that all set it share an address, typically one for
	// each hub. Linux and FreeBSD spread the traffic among them; macOS does not.
	ReusePort bool

	// KeepAlive and KeepAliveConfig apply to accepted TCP connections; see [Dialer].
	KeepAlive       time.Duration
	KeepAliveConfig net.KeepAliveConfig

	// Control, if set, is called on the caller with the new socket, before it is bound.
	Control func(network, address string, c syscall.RawConn) error
}

// Listen is the package's [Listen] with lc's options. Only the name lookup heeds ctx.
func (lc *ListenConfig) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	e, err := lc.endpoint(ctx, network, address, false)
	if err != nil {
		return nil, err
	}
	l, err := currentNetwork().Listen(e)
	if err != nil {
		return nil, listenError(e, err)
	}
	return lc.wrap(l, e.Protocol), nil
}

// ListenPacket is the package's [ListenPacket] with lc's options. Only the name lookup heeds ctx.
func (lc *ListenConfig) ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	e, err := lc.endpoint(ctx, network, address, true)
	if err != nil {
		return nil, err
	}
	packet, err := currentNetwork().ListenPacket(e)
	if err != nil {
		return nil, listenError(e, err)
	}
	if e.Protocol.IsUDP() {
		return newUDPConn(packet, e.Protocol), nil
	}
	return newUnixConn(packet, e.Protocol), nil
}

func (lc *ListenConfig) endpoint(ctx context.Context, network, address string, datagram bool) (transport.Endpoint, error) {
	e := transport.Endpoint{ReusePort: lc.ReusePort, Control: lc.Control}
	var addrs []transport.Addr
	var err error
	e.Protocol, err = parseNetwork(network, anyProtocol)
	if err == nil {
		addrs, err = resolve(ctx, transport.Query{}, e.Protocol, address)
	}
	if err != nil {
		return e, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	// Of a name's addresses, more clients can reach an IPv4 one.
	firstIPv4 := slices.IndexFunc(addrs, func(a transport.Addr) bool { return a.IP.Is4() && !a.IsWildcard() })
	e.Local = addrs[max(firstIPv4, 0)]
	switch {
	case e.Protocol.IsDatagram() == datagram:
		return e, nil
	case e.Protocol.IsUnix():
		return e, listenError(e, net.UnknownNetworkError(network))
	default:
		return e, listenError(e, &net.AddrError{Err: "unexpected address type", Addr: address})
	}
}

func (lc *ListenConfig) wrap(l transport.Listener, protocol transport.Protocol) net.Listener {
	if protocol.IsTCP() {
		return &TCPListener{listener{l, protocol}, keepAliveConfig(lc.KeepAlive, lc.KeepAliveConfig)}
	}
	return &UnixListener{listener{l, protocol}}
}

func listenError(e transport.Endpoint, err error) error {
	return &net.OpError{Op: "listen", Net: e.Protocol.String(), Addr: e.Local.Net(e.Protocol), Err: err}
}

// listenAs serves the Listen functions that take a typed address and return a concrete type.
func listenAs[Concrete, General any](
	listen func(network, address string) (General, error),
	network string, wanted func(transport.Protocol) bool, local net.Addr,
) (Concrete, error) {
	var none Concrete
	if _, err := parseNetwork(network, wanted); err != nil {
		return none, &net.OpError{Op: "listen", Net: network, Addr: plainAddr(local), Err: err}
	}
	l, err := listen(network, addressOf(local))
	if err != nil {
		return none, err
	}
	return any(l).(Concrete), nil
}
