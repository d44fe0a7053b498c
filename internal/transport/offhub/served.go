package offhub

import (
	"net"

	"github.com/greenhub/greenhub/internal/transport"
)

// MaxWrappers bounds a walk along NetConn methods, which a faulty wrapper can lead in a circle.
const MaxWrappers = 100

// Served returns what a server needs of a [Conn] or a connection of netshim, or of a wrapper whose
// NetConn method leads to one within MaxWrappers steps. For any other connection it returns nil.
func Served(c net.Conn) transport.Served {
	for range MaxWrappers + 1 {
		if served, ok := c.(transport.Served); ok {
			return served
		}
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			served, _ := transport.ServedBy(c)
			return served
		}
		c = wrapper.NetConn()
	}
	return nil
}
