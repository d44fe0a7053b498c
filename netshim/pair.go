package netshim

import (
	"errors"
	"net"

	"github.com/greenhub/greenhub/internal/transport"
)

// SocketPair returns two nameless sockets that are connected to each other. Network is "unix",
// "unixgram" or "unixpacket"; macOS lacks the last. It never waits. To give one end to a child
// process, use its File method.
func SocketPair(network string) (*UnixConn, *UnixConn, error) {
	fail := func(err error) (*UnixConn, *UnixConn, error) {
		return nil, nil, &net.OpError{Op: "socketpair", Net: network, Err: err}
	}
	protocol, err := parseNetwork(network, transport.Protocol.IsUnix)
	if err != nil {
		return fail(err)
	}
	pairer, ok := currentNetwork().(transport.Pairer)
	if !ok {
		return fail(errors.ErrUnsupported)
	}
	a, b, err := pairer.Pair(protocol)
	if err != nil {
		return fail(err)
	}
	return newUnixConn(a, protocol), newUnixConn(b, protocol), nil
}
