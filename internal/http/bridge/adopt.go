package bridge

import (
	"crypto/tls"
	"net"

	"github.com/greenhub/greenhub/internal/transport/offhub"
	"github.com/greenhub/greenhub/netshim"
)

// Adopt returns c in a form that greenlets can use. netshim adopts it if it can, and otherwise
// goroutines make its calls.
func Adopt(c net.Conn) net.Conn {
	if adopted, err := netshim.AdoptConn(c); err == nil {
		return adopted
	}
	if secure, ok := c.(*tls.Conn); ok {
		return tlsConn{offhub.NewConn(c), secure}
	}
	return offhub.NewConn(c)
}

// A tlsConn keeps the state of a *tls.Conn within reach of its users.
type tlsConn struct {
	*offhub.Conn
	secure *tls.Conn
}

func (c tlsConn) ConnectionState() tls.ConnectionState { return c.secure.ConnectionState() }
