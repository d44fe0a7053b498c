package netshim

import (
	"net"

	"github.com/greenhub/greenhub/internal/transport"
)

func init() { transport.StreamOf = streamOf }

func streamOf(c net.Conn) transport.Stream {
	inner, err := underlying("a server", c)
	if err != nil {
		return nil
	}
	return inner.stream
}
