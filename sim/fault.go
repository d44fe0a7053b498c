package sim

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/transport/memory"
)

// Link describes the path between two hosts, both ways. Unless set, the latency
// between hosts is 1 to 10 ms, within a host at most 0.1 ms, and nothing is lost.
type Link struct {
	// Each packet's latency is drawn evenly from this range.
	MinLatency, MaxLatency time.Duration

	// The chances, from 0 to 1, that a datagram is lost, arrives twice, or is
	// delayed past those that follow. Streams are always reliable.
	Loss, Duplication, Reordering float64

	// Buffer is how many bytes may be sent and not yet read. Beyond it a stream's
	// Write parks, and datagrams are lost. Zero means 64 KiB.
	Buffer int
}

func (l Link) checked() memory.Link {
	chance := func(p float64) bool { return 0 <= p && p <= 1 }
	if l.MinLatency < 0 || l.MaxLatency < l.MinLatency || l.Buffer < 0 || !chance(l.Loss) || !chance(l.Duplication) || !chance(l.Reordering) {
		panic(fmt.Sprintf("sim: bad Link %+v; it needs 0 <= MinLatency <= MaxLatency, chances from 0 to 1 and a Buffer of 0 or more", l))
	}
	return memory.Link(l)
}

// SetLink sets the path between a and b, for what is sent from now on. Like every
// function here it never switches, and panics outside a simulation.
func SetLink(a, b *Host, link Link) {
	currentWorld("SetLink").SetLink(a.machine, b.machine, link.checked())
}

// SetDefaultLink sets the paths between different hosts that [SetLink] has not.
func SetDefaultLink(link Link) { currentWorld("SetDefaultLink").SetDefaultLink(link.checked()) }

// Partition stops the traffic between a and b, including what is on its way.
// Datagrams are lost. Stream data waits for [Heal], however long that takes, since
// keep-alive is not simulated; a dial gives up after two minutes.
func Partition(a, b *Host) { currentWorld("Partition").SetCut(a.machine, b.machine, true) }

// Heal ends a partition between a and b.
func Heal(a, b *Host) { currentWorld("Heal").SetCut(a.machine, b.machine, false) }

// Isolate partitions h from every other host that exists now.
func Isolate(h *Host) {
	world := currentWorld("Isolate")
	for _, other := range world.Hosts() {
		if other != h.machine {
			world.SetCut(h.machine, other, true)
		}
	}
}

// HealAll ends every partition.
func HealAll() {
	world := currentWorld("HealAll")
	for i, a := range world.Hosts() {
		for _, b := range world.Hosts()[i:] {
			world.SetCut(a, b, false)
		}
	}
}

// ResetConnections breaks every connection between a and b. Data on its way is
// lost, and both ends get ECONNRESET.
func ResetConnections(a, b *Host) {
	currentWorld("ResetConnections").ResetConnections(a.machine, b.machine)
}
