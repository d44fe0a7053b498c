//go:build linux && (amd64 || arm64)

package kernel

import (
	"maps"
	"slices"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// life is all that the kernel keeps for one life of a host. Packages syscall and os/signal
// of the patch call the methods that it embeds.
type life struct {
	environment
	signals

	host    *network.Host
	process *process     // nil until it uses its disk
	owned   map[int]bool // the descriptors that it has made and not closed
	output  output
	refused []string // what it has been told is not available
}

// Process returns the caller's life, for the patched standard library.
func (k *Kernel) Process() any { return k.life() }

func (k *Kernel) life() *life { return k.lifeAt(core.Current().Site()) }

// lifeAt returns the life at site, which it makes on first use.
func (k *Kernel) lifeAt(site *core.Site) *life {
	if l := k.lives[site]; l != nil {
		return l
	}
	host := k.world.HostOfLife(site)
	l := &life{host: host, owned: map[int]bool{}}
	l.environment = k.environments.start(host)
	if !site.IsDown() { // a caller that has ended its own life has a moment left
		k.lives[site] = l
		host.AtEnd(func() { k.end(site) })
	}
	return l
}

// end forgets a life. The disk has dealt with its files, and the network has told its peers all that they will hear.
func (k *Kernel) end(site *core.Site) {
	l := k.lives[site]
	l.output.flush(l.host)
	for _, fd := range slices.Sorted(maps.Keys(l.owned)) {
		if d, ok := k.open[fd].(*endpointDescriptor); ok {
			_ = d.close() // it cannot fail
		}
		delete(k.open, fd)
	}
	delete(k.lives, site)
}

// Close is told that the run is over.
func (k *Kernel) Close() {
	for _, host := range k.world.Hosts() {
		if l := k.lives[host.Site()]; l != nil {
			l.output.flush(host)
		}
	}
}
