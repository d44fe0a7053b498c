//go:build unix

package netshim

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/kernel"
	"github.com/greenhub/greenhub/internal/transport/portable"
	"github.com/greenhub/greenhub/poller"
)

// machine returns the real network, on the caller's back end.
func machine() transport.Machine {
	if world.Backend(core.Current()) == poller.None {
		return portable.Network{}
	}
	return kernel.Network{}
}
