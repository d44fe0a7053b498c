package h1

import (
	"net"

	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// Reset closes the socket beneath conn so that the peer's read fails, and so that TLS cannot
// announce an orderly end. The caller still closes conn, for the layers above the socket.
func Reset(conn net.Conn) {
	for range offhub.MaxWrappers {
		wrapper, ok := conn.(interface{ NetConn() net.Conn })
		if !ok {
			break
		}
		conn = wrapper.NetConn()
	}
	// A linger of zero makes Close send a reset. Errors are ignored, since not every socket has
	// the option and nobody is left to tell of a failure.
	if stream := transport.StreamOf(conn); stream != nil {
		_ = stream.SetOption(transport.Linger, 0)
		_ = conn.Close()
		return
	}
	if socket, ok := conn.(interface{ SetLinger(seconds int) error }); ok {
		_ = socket.SetLinger(0)
	}
	// This is not one of greenhub's sockets, so its Close may block and must run off the hub.
	_ = wait.Close("Close", conn.Close)
}
