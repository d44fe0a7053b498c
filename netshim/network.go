package netshim

import (
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// currentNetwork returns the network on which the caller's new sockets live: its hub's own, if it
// has one, and otherwise the machine's.
func currentNetwork() transport.Network {
	if network, ok := core.Current().Network().(transport.Network); ok {
		return network
	}
	return machine()
}
