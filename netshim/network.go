package netshim

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport"
)

// currentNetwork returns the network on which the caller's new sockets live: its hub's own, if it
// has one, and otherwise the machine's.
func currentNetwork() transport.Network {
	if network, ok := world.Network(core.Current()).(transport.Network); ok {
		return network
	}
	return machine()
}
